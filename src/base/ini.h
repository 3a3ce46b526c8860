/*
 * `key = value` lines, `[section]` lines and `#` comments. Not inih, whose line limit, inline `;`
 * comments and continuation lines are fixed when a distribution builds it.
 */
#pragma once

#include <stdbool.h>

#include "base/error.h"

struct ini_entry {
    const char *section; /* NULL before the first */
    const char *key;     /* lower case, with - for _; NULL on a section's own line */
    const char *value;
    int line;
    const char *uncut; /* the value with its comment, or NULL if it has none */
    bool quoted;
};

typedef LIST(struct ini_entry) ini_entries;

/* An error starts with `name`:LINE. */
int ini_parse(const char *name, const char *text, ini_entries *entries, struct error *error);
const char *ini_quoted(const char *value); /* so that it reads back the same */
/* The value of a key that takes a regular expression, in which " #" need not start a comment. */
const char *ini_pattern(const struct ini_entry *entry);
