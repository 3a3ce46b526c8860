#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#define FORMAT_INTO(field, format)                                                                 \
    do {                                                                                           \
        va_list arguments;                                                                         \
        va_start(arguments, format);                                                               \
        vsnprintf(field, sizeof(field), format, arguments);                                        \
        va_end(arguments);                                                                         \
    } while (0)

static void append_cause(struct error *error, const char *cause)
{
    size_t used = strlen(error->message);
    snprintf(error->message + used, sizeof error->message - used, ": %s", cause);
}

void error_set(struct error *error, const char *format, ...)
{
    FORMAT_INTO(error->message, format);
    error->hint[0] = '\0';
}

void error_set_errno(struct error *error, const char *format, ...)
{
    int cause = errno;
    FORMAT_INTO(error->message, format);
    append_cause(error, strerror(cause));
    error->hint[0] = '\0';
    errno = cause;
}

void error_hint(struct error *error, const char *format, ...)
{
    FORMAT_INTO(error->hint, format);
}

void error_prefix(struct error *error, const char *format, ...)
{
    const char *cause = arena_copy(error->message);
    FORMAT_INTO(error->message, format);
    append_cause(error, cause);
}
