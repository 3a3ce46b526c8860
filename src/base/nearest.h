/* Guesses what a mistyped name was meant to be. */
#pragma once

#include "base/error.h"

/* The candidate that `typed` is most likely a slip for, or NULL. */
const char *nearest(const char *typed, const strings *candidates);

/* Sets the hint: that candidate, if there is one. `typed` may be NULL. */
void error_suggest(struct error *error, const char *typed, const strings *names,
                   const char *otherwise);
#define with_suggestion(...) (error_suggest(__VA_ARGS__), -1)
