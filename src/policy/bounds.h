/* The bounds that a rule puts on a command's arguments: length, characters and paths. */
#pragma once

#include "policy/rules.h"

/* Why the command's arguments break these bounds, or NULL if they don't. */
const char *bounds_breach(const struct bounds *bounds, const struct command *command);
