#include "base/units.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "base/arena.h"

struct unit {
    const char *spellings; /* each ends in a space; the first is the one printed */
    int64_t factor;
};

static const struct unit durations[] = {
    {"d day days ", 86400000},
    {"h hr hour hours ", 3600000},
    {"m min mins minute minutes ", 60000},
    {"s  sec secs second seconds ", 1000},
    {"ms msec ", 1},
    {0},
};
static const struct unit sizes[] = {
    {"T TB TiB Ti ", 1024 * GIB}, {"G GB GiB Gi ", GIB}, {"M MB MiB Mi ", MIB},
    {"K KB KiB Ki ", KIB},        {" B bytes ", 1},      {0},
};

static int64_t factor_of(const struct unit *units, const char *suffix)
{
    size_t size = strlen(suffix);
    for (; units->spellings; units++)
        for (const char *word = units->spellings; *word; word = strchr(word, ' ') + 1)
            if (strcspn(word, " ") == size && !strncasecmp(word, suffix, size))
                return units->factor;
    return 0;
}

/* Digits with an optional point: no sign, exponent or locale, unlike strtod. */
static bool parse_scaled(const char *text, const struct unit *units, int64_t *value)
{
    double digits = 0, divisor = 1;
    bool after_point = false, any = false;
    for (; isdigit((unsigned char)*text) || (*text == '.' && !after_point); text++) {
        if (*text == '.') {
            after_point = true;
            continue;
        }
        digits = digits * 10 + (*text - '0');
        divisor *= after_point ? 10 : 1;
        any = true;
    }
    int64_t factor = factor_of(units, text + strspn(text, " \t"));
    double scaled = digits * (double)factor / divisor;
    if (!any || !factor || !(scaled < 0x1p52))
        return false;
    /* Rounding must not turn a small limit into zero, which can mean "off". */
    *value = scaled > 0 && scaled < 1 ? 1 : (int64_t)(2 * scaled + 1) / 2;
    return true;
}

bool parse_duration(const char *text, int64_t *milliseconds)
{
    return parse_scaled(text, durations, milliseconds);
}

bool parse_size(const char *text, int64_t *bytes)
{
    return parse_scaled(text, sizes, bytes);
}

bool parse_count(const char *text, int64_t *count)
{
    return !strchr(text, '.') && parse_scaled(text, (const struct unit[]){{" ", 1}, {0}}, count);
}

bool parse_thousandths(const char *text, int64_t *thousandths)
{
    return parse_scaled(text, (const struct unit[]){{" ", 1000}, {0}}, thousandths);
}

static const char *format_scaled(int64_t value, const struct unit *units)
{
    if (value == NONE || value == 0)
        return value ? "none" : "0";
    while (value % units->factor)
        units++;
    return arena_format("%" PRId64 "%.*s", value / units->factor,
                        (int)strcspn(units->spellings, " "), units->spellings);
}

const char *format_duration(int64_t milliseconds)
{
    return format_scaled(milliseconds, durations);
}

const char *format_size(int64_t bytes)
{
    return format_scaled(bytes, sizes);
}

const char *format_count(int64_t count)
{
    return count == NONE ? "none" : arena_format("%" PRId64, count);
}

const char *format_thousandths(int64_t thousandths)
{
    return thousandths == NONE ? "none" : arena_format("%g", (double)thousandths / 1000);
}
