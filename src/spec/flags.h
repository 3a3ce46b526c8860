#pragma once

#include "spec/spec.h"

/*
 * Builds a spec from a command line that ends in `-- COMMAND` or holds `-c TEXT`, or neither.
 * After an error the rest is still applied, so that --json and --audit-db govern its report.
 */
int flags_parse(struct spec *spec, const char *const *words, struct error *error);

/* Changes a finished spec by NAME=VALUE pairs, each as if it were a flag. */
int flags_apply_pairs(struct spec *spec, const strings *pairs, struct error *error);
