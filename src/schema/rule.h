/* A schema after its keywords have been looked up and their arguments checked. */
#pragma once

#include "base/regex.h"
#include "schema/schema.h"
#include "schema/value.h"

enum keyword {
    TYPE,
    CONST,
    ENUM,
    MINIMUM,
    MAXIMUM,
    MIN_LENGTH,
    MAX_LENGTH,
    PATTERN,
    MIN_ITEMS,
    MAX_ITEMS,
    ITEMS,
    REQUIRED,
    PROPERTIES,
    ADDITIONAL_PROPERTIES,
    ALL_OF,
    ANY_OF,
    ONE_OF,
    NOT,
    KEYWORD_COUNT,
};

enum { INTEGER_BIT = 1 << (KIND_OBJECT + 1) };

struct clause {
    enum keyword keyword;
    const struct value *argument;
    size_t amount; /* a length, a count, or a bit for each kind */
    struct regex *regex;
    struct rule *rules; /* in the order of the argument's items, or only one */
    size_t rule_count;
};

struct rule {
    bool allows_nothing;
    const struct value *properties;
    struct clause *clauses; /* in the order of enum keyword */
    size_t count;
};

struct schema {
    struct document document;
    struct rule root;
};

const char *kind_name(enum kind kind);
/* JSON Schema writes patterns as ECMAScript does. */
struct regex *pattern_compile(struct bytes pattern, struct error *error);
