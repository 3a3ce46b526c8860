/* Runs one of the caller's own programs, outside any jail. */
#pragma once

#include <stdint.h>

#include "base/buffer.h"

struct host_program {
    const char *const *argv;
    const char *input;     /* or NULL for none */
    struct buffer *output; /* or NULL to send it to our stderr */
    size_t most_output;
    int64_t deadline_us;                     /* on the monotonic clock */
    const char *file, *search_path, *folder; /* NULL for argv[0], and for our own PATH and folder */
};

enum { NO_INTERRUPT = -1 };

/*
 * Returns its wait status, or -1 and errno. It is killed, with ETIMEDOUT, at the deadline or once
 * the descriptor `interrupt` turns readable.
 */
int run_on_host(const struct host_program *program, int interrupt);

/* The words of a script's #! line: an interpreter, and at most one argument. */
strings read_shebang(const char *path);
