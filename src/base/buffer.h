/* Growing bytes, always followed by a NUL. A caller that appends outside data must bound it. */
#pragma once

#include "base/arena.h"

struct buffer {
    char *data; /* NULL until the first append */
    size_t size, capacity;
};

char *buffer_reserve(struct buffer *buffer, size_t more); /* room at the end; size is unchanged */
void buffer_append(struct buffer *buffer, const void *bytes, size_t size);
void buffer_add(struct buffer *buffer, const char *text);
void buffer_format(struct buffer *buffer, const char *format, ...) PRINTF_LIKE(2);
void buffer_resize(struct buffer *buffer, size_t size); /* within what is reserved */
void buffer_drop_front(struct buffer *buffer, size_t size);
const char *buffer_text(const struct buffer *buffer);
char *buffer_to_arena(struct buffer *buffer); /* also frees it */
void buffer_free(struct buffer *buffer);

#define AUTO_BUFFER __attribute__((cleanup(buffer_free))) struct buffer
