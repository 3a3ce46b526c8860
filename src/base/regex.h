/* PCRE2, with a bound on the work that one match may do. */
#pragma once

#include <stdbool.h>

#include "base/error.h"

struct regex; /* lives as long as the process */

struct span {
    size_t start, end;
};

struct regex_match {
    struct span whole, first_group; /* the whole again, if no group took part */
};

enum regex_outcome { REGEX_GAVE_UP = -1, REGEX_NO_MATCH, REGEX_MATCH };
enum { REGEX_BYTES = 0, REGEX_UTF8 = 1, REGEX_DOLLAR_AT_END_ONLY = 2 };

struct regex *regex_compile(const char *pattern, unsigned flags, struct error *error);
bool regex_is_valid(const char *pattern);
/* `match` may be NULL. */
enum regex_outcome regex_find(struct regex *regex, const char *text, size_t size, size_t from,
                              struct regex_match *match);
/* Where a match starts that more text could complete or lengthen; `size` if none does. */
size_t regex_open_match(struct regex *regex, const char *text, size_t size);
