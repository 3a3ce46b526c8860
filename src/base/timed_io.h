/*
 * Reads and writes on the caller's own descriptors, which come back within a few milliseconds.
 * O_NONBLOCK won't do: it would change them for every other process that shares them.
 */
#pragma once

#include <sys/types.h>

/* Either fails with EINTR if it got nothing done in time. */
ssize_t timed_read(int fd, void *bytes, size_t size);
ssize_t timed_write(int fd, const void *bytes, size_t size);
