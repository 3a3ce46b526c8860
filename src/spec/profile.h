/* Profiles: INI files of options, which can extend one another. */
#pragma once

#include "spec/config.h"
#include "spec/spec.h"

#define DEFAULTS_LABEL "built-in default" /* as the place of a value */

/* Starts a spec from the built-in defaults, which lie under every profile. */
void profile_defaults(struct spec *spec);
/* Applies a profile, after those that it extends. */
int profile_load(struct spec *spec, const char *name_or_file, struct error *error);
int profile_apply(struct spec *spec, const struct config_file *file, struct error *error);
