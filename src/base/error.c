#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/mask.h"

enum { ROOM_FOR_CAUSE = 64 };

/* Returns the format with "..." in place of each value, for use when values can't be masked. */
static const char *without_values(const char *format)
{
    char *text = arena_alloc(2 * strlen(format) + 1), *end = text;
    for (; *format; format++) {
        if (*format != '%') {
            *end++ = *format;
            continue;
        }
        end = stpcpy(end, "...");
        format += strcspn(format, "cdsux");
    }
    return text;
}

/* Half a secret would not be masked later, so a text that must be cut is masked now. */
__attribute__((format(printf, 3, 0))) static void fill(char *field, size_t size, const char *format,
                                                       va_list arguments)
{
    char *text = NULL;
    int cause = errno, length = vasprintf(&text, format, arguments);
    must_allocate(length < 0 ? NULL : text);
    snprintf(field, size, "%s",
             (size_t)length < size ? text
             : mask_is_ready()     ? excerpt(text, size - 1)
                                   : without_values(format));
    free(text);
    errno = cause;
}

#define FORMAT_INTO(field, size, format)                                                           \
    do {                                                                                           \
        va_list arguments;                                                                         \
        va_start(arguments, format);                                                               \
        fill(field, size, format, arguments);                                                      \
        va_end(arguments);                                                                         \
    } while (0)

static void append_cause(struct error *error, const char *cause)
{
    size_t used = strlen(error->message), room = sizeof error->message - used - sizeof ": ";
    snprintf(error->message + used, sizeof error->message - used, ": %s",
             strlen(cause) > room ? excerpt(cause, room) : cause);
}

void error_set(struct error *error, const char *format, ...)
{
    FORMAT_INTO(error->message, sizeof error->message, format);
    error->hint[0] = '\0';
}

void error_set_errno(struct error *error, const char *format, ...)
{
    int cause = errno;
    FORMAT_INTO(error->message, sizeof error->message - ROOM_FOR_CAUSE, format);
    append_cause(error, strerror(cause));
    error->hint[0] = '\0';
    errno = cause;
}

void error_hint(struct error *error, const char *format, ...)
{
    FORMAT_INTO(error->hint, sizeof error->hint, format);
}

void error_prefix(struct error *error, const char *format, ...)
{
    const char *cause = arena_copy(error->message);
    FORMAT_INTO(error->message, sizeof error->message - ROOM_FOR_CAUSE, format);
    append_cause(error, cause);
}
