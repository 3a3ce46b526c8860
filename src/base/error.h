/* Functions that can fail return -1 and fill an error. Only cli/ prints one. */
#pragma once

#include "base/arena.h"

struct error {
    char message[768]; /* what is wrong; empty if nothing is */
    char hint[512];    /* what to do about it */
};

void error_set(struct error *error, const char *format, ...) PRINTF_LIKE(2);
void error_set_errno(struct error *error, const char *format, ...) PRINTF_LIKE(2);
void error_hint(struct error *error, const char *format, ...) PRINTF_LIKE(2);
void error_prefix(struct error *error, const char *format, ...) PRINTF_LIKE(2);

/* Macros, so that the compiler and the analyser see the -1. */
#define fail(...) (error_set(__VA_ARGS__), -1)
#define fail_errno(...) (error_set_errno(__VA_ARGS__), -1)
#define with_hint(...) (error_hint(__VA_ARGS__), -1)
#define with_place(...) (error_prefix(__VA_ARGS__), -1)
