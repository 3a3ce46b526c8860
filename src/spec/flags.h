/* The one command-line parser, for a run's options and for the flags of every other verb. */
#pragma once

#include "spec/spec.h"

/* A flag that a verb has of its own. Exactly one of the three targets is set. */
struct flag {
    const char *name, *argument, *help;
    bool *is_set;
    const char **value;
    strings *values;
};

/*
 * Builds a spec from a command line that ends in `-- COMMAND` or holds `-c TEXT`, or neither.
 * After an error the rest is still applied, so that --json and --audit-db govern its report.
 */
int flags_parse(struct spec *spec, const char *const *words, struct error *error);
/* The same with more flags. Each list of them ends with a NULL name. */
int flags_parse_with(struct spec *spec, const struct flag *own, const char *const *words,
                     struct error *error);
/* For a verb that takes no options of a run. `operands` gets the other words, and those after --.
 */
int flags_parse_own(const struct flag *own, const char *const *words, strings *operands,
                    struct error *error);

/* Changes a finished spec by NAME=VALUE pairs, each as if it were a flag. */
int flags_apply_pairs(struct spec *spec, const strings *pairs, struct error *error);
