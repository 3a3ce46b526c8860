/* Durations, sizes and counts as people write them. Parsers return false on anything else. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define NONE INT64_MAX /* a limit that is lifted */
#define KIB INT64_C(1024)
#define MIB (1024 * KIB)
#define GIB (1024 * MIB)

/* A time in microseconds, so many milliseconds later. */
static inline int64_t time_after(int64_t time_us, int64_t milliseconds)
{
    return milliseconds == NONE ? NONE : time_us + milliseconds * 1000;
}

bool parse_duration(const char *text, int64_t *milliseconds);
bool parse_size(const char *text, int64_t *bytes);
bool parse_count(const char *text, int64_t *count);
bool parse_thousandths(const char *text, int64_t *thousandths);

const char *format_duration(int64_t milliseconds);
const char *format_size(int64_t bytes); /* exact, so that it parses back */
const char *format_count(int64_t count);
const char *format_thousandths(int64_t thousandths);
