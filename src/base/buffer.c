#include "base/buffer.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

char *buffer_reserve(struct buffer *buffer, size_t more)
{
    size_t needed = buffer->size + more + 1;
    if (!buffer->data || needed > buffer->capacity) {
        buffer->capacity = needed + needed / 2 + 64;
        buffer->data = must_allocate(realloc(buffer->data, buffer->capacity));
    }
    return buffer->data + buffer->size;
}

void buffer_resize(struct buffer *buffer, size_t size)
{
    buffer->size = size;
    if (buffer->data)
        buffer->data[size] = '\0';
}

void buffer_append(struct buffer *buffer, const void *bytes, size_t size)
{
    if (!size)
        return;
    memcpy(buffer_reserve(buffer, size), bytes, size);
    buffer_resize(buffer, buffer->size + size);
}

void buffer_add(struct buffer *buffer, const char *text)
{
    buffer_append(buffer, text, strlen(text));
}

__attribute__((format(printf, 2, 0))) static void
add_formatted(struct buffer *buffer, const char *format, va_list arguments)
{
    enum { USUAL_MOST = 120 };
    va_list again;
    va_copy(again, arguments);
    int size = vsnprintf(buffer_reserve(buffer, USUAL_MOST), USUAL_MOST + 1, format, arguments);
    if (size < 0)
        abort();
    if (size > USUAL_MOST)
        vsnprintf(buffer_reserve(buffer, (size_t)size), (size_t)size + 1, format, again);
    va_end(again);
    buffer_resize(buffer, buffer->size + (size_t)size);
}

char *arena_format(const char *format, ...)
{
    struct buffer text = {0};
    va_list arguments;
    va_start(arguments, format);
    add_formatted(&text, format, arguments);
    va_end(arguments);
    return buffer_to_arena(&text);
}

void buffer_format(struct buffer *buffer, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    add_formatted(buffer, format, arguments);
    va_end(arguments);
}

void buffer_drop_front(struct buffer *buffer, size_t size)
{
    if (!size)
        return;
    memmove(buffer->data, buffer->data + size, buffer->size - size);
    buffer_resize(buffer, buffer->size - size);
}

const char *buffer_text(const struct buffer *buffer)
{
    return buffer->size ? buffer->data : "";
}

char *buffer_to_arena(struct buffer *buffer)
{
    char *copy = arena_copy_n(buffer->data, buffer->size);
    buffer_free(buffer);
    return copy;
}

void buffer_free(struct buffer *buffer)
{
    free(buffer->data);
    *buffer = (struct buffer){0};
}
