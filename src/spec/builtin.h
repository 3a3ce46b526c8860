/* The files of profiles/ and policies/, built into the program so that it needs no install. */
#pragma once

#include <stddef.h>

struct builtin_file {
    const char *name;  /* such as "profiles/default.ini" */
    const char *bytes; /* followed by a NUL */
    size_t size;
};

extern const struct builtin_file builtin_files[]; /* ends with a NULL name */

const struct builtin_file *builtin_named(const char *name); /* or NULL */
