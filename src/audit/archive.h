/* The whole of an output stream that was cut, kept as a file of the state folder. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/buffer.h"
#include "base/error.h"

enum { ARCHIVE_MOST_BYTES = 16 << 20 }; /* of one stream; what comes after is not kept */

/* Starts as {.id, .stream, .fd = -1}, with the rest zero. */
struct archive {
    const char *id, *stream; /* the run's ID, and "stdout" or "stderr" */
    int fd;
    int64_t bytes;      /* offered so far */
    struct buffer held; /* until it is known to be needed */
    struct error error; /* after which it takes nothing more */
};

/* Never fails: the first error stays in the archive. */
void archive_append(struct archive *archive, const char *bytes, size_t size);
/* From now on it is a file. Until this is called, nothing touches the disk. May be repeated. */
void archive_keep(struct archive *archive);
/* Returns whether a file was kept. */
bool archive_close(struct archive *archive);
