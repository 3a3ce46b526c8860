/* Strings, and lists of them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "base/arena.h"

#define LETTERS_AND_DIGITS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"

static inline bool equal(const char *a, const char *b)
{
    return a && b && *a == *b && strcmp(a, b) == 0;
}

static inline bool starts_with(const char *text, const char *prefix)
{
    while (*prefix && *prefix == *text)
        prefix++, text++;
    return !*prefix;
}

bool ends_with(const char *text, const char *suffix);
bool text_mentions(const char *text, const char *any_of); /* split by |, in any case */
char *lower_case(const char *text);
char *trim(char *text);
char *trim_between(char *start, char *end); /* which also ends the text there */

bool strings_contain(const strings *list, const char *text);
void strings_add_once(strings *list, const char *text);
void strings_sort(strings *list);
strings split(const char *text, const char *separators); /* without empty parts */
char *join(const strings *list, const char *separator);

const char *and_more(size_t count); /* to follow the first of so many: "", or " and 2 more" */

/* A name that is safe as a file name: letters, digits and ._-, at most 64, not led by . or -. */
bool is_plain_name(const char *name);
