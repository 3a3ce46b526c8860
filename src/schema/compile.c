/* Turns a schema into rules, and refuses the keywords that are not supported. */
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "schema/rule.h"

enum { MOST_BYTES = 1 << 20, MOST_PATTERN = 4096, MOST_COUNT_DIGITS = 9 };

static const char *const keywords[KEYWORD_COUNT] = {
    [TYPE] = "type",
    [CONST] = "const",
    [ENUM] = "enum",
    [MINIMUM] = "minimum",
    [MAXIMUM] = "maximum",
    [MIN_LENGTH] = "minLength",
    [MAX_LENGTH] = "maxLength",
    [PATTERN] = "pattern",
    [MIN_ITEMS] = "minItems",
    [MAX_ITEMS] = "maxItems",
    [ITEMS] = "items",
    [REQUIRED] = "required",
    [PROPERTIES] = "properties",
    [ADDITIONAL_PROPERTIES] = "additionalProperties",
    [ALL_OF] = "allOf",
    [ANY_OF] = "anyOf",
    [ONE_OF] = "oneOf",
    [NOT] = "not",
};
static const char *const annotations[] = {"$schema",     "$id",     "$comment", "title",
                                          "description", "default", "examples"};
static const char *const types[] = {"null",  "boolean", "number", "string",
                                    "array", "object",  "integer"};

const char *kind_name(enum kind kind)
{
    return types[kind];
}

static size_t position(struct bytes word, const char *const *words, size_t count)
{
    size_t i = 0;
    while (i < count && !is_word(word, words[i]))
        i++;
    return i;
}

static int demand(bool met, const char *what, const struct place *place, struct error *error)
{
    if (met)
        return 0;
    error_set(error, "at %s: expected %s", shown_place(place), what);
    return with_hint(error, "write the schema as JSON Schema draft 2020-12 does");
}

static int refuse_unknown(const struct value *object, const struct place *place,
                          struct error *error)
{
    for (size_t i = 0; i < object->count; i++) {
        struct bytes key = object->items[i].key;
        if (position(key, keywords, KEYWORD_COUNT) < KEYWORD_COUNT ||
            position(key, annotations, COUNT(annotations)) < COUNT(annotations))
            continue;
        strings known = {0};
        for (size_t k = 0; k < KEYWORD_COUNT; k++)
            APPEND(&known, keywords[k]);
        error_set(error, "at %s: the keyword %s is not supported", shown_place(place),
                  shown_text(key));
        return with_hint(error, "use only %s", join(&known, ", "));
    }
    return 0;
}

static bool read_types(const struct value *argument, size_t *bits)
{
    bool listed = argument->kind == KIND_ARRAY;
    for (size_t i = 0; i < (listed ? argument->count : 1); i++) {
        const struct value *name = listed ? &argument->items[i] : argument;
        size_t type = position(name->text, types, COUNT(types));
        if (type == COUNT(types))
            return false;
        *bits |= (size_t)1 << type;
    }
    return *bits;
}

static bool read_count(const struct value *number, size_t *count)
{
    if (!is_integer(number) || number->sign < 0)
        return false;
    if (number->exponent > MOST_COUNT_DIGITS) {
        *count = SIZE_MAX; /* no document is as long as either */
        return true;
    }
    for (size_t i = 0; i < (size_t)number->exponent; i++)
        *count = *count * 10 + (i < number->text.size ? (size_t)(number->text.data[i] - '0') : 0);
    return true;
}

static bool is_string_list(const struct value *list)
{
    for (size_t i = 0; i < list->count; i++)
        if (list->items[i].kind != KIND_STRING)
            return false;
    return list->kind == KIND_ARRAY;
}

static int compile_pattern(struct clause *clause, const struct place *place, struct error *error)
{
    const struct value *source = clause->argument;
    if (source->kind != KIND_STRING || source->text.size > MOST_PATTERN)
        return demand(false, arena_format("a string of at most %d bytes", MOST_PATTERN), place,
                      error);
    clause->regex = pattern_compile(source->text, error);
    return clause->regex ? 0 : with_place(error, "at %s", shown_place(place));
}

// NOLINTBEGIN(misc-no-recursion): the reader bounds the depth
static int compile_rule(struct rule *rule, const struct value *source, const struct place *place,
                        struct error *error);

static struct rule *add_rules(struct clause *clause, size_t count)
{
    clause->rule_count = count;
    return clause->rules = must_allocate(calloc(count + 1, sizeof *clause->rules));
}

static int compile_each(struct clause *clause, const struct place *place, struct error *error)
{
    struct rule *rules = add_rules(clause, clause->argument->count);
    for (size_t i = 0; i < clause->rule_count; i++) {
        const struct value *item = &clause->argument->items[i];
        if (compile_rule(&rules[i], item, &(struct place){place, item->key, i}, error) < 0)
            return -1;
    }
    return 0;
}

static int compile_clause(struct clause *clause, const struct place *place, struct error *error)
{
    const struct value *argument = clause->argument;
    switch (clause->keyword) {
    case TYPE:
        return demand(
            read_types(argument, &clause->amount),
            "null, boolean, number, integer, string, array or object in quotes, or a list of them",
            place, error);
    case ENUM:
        return demand(argument->kind == KIND_ARRAY, "a list", place, error);
    case MINIMUM:
    case MAXIMUM:
        return demand(argument->kind == KIND_NUMBER, "a number", place, error);
    case MIN_LENGTH:
    case MAX_LENGTH:
    case MIN_ITEMS:
    case MAX_ITEMS:
        return demand(read_count(argument, &clause->amount), "a whole number, 0 or more", place,
                      error);
    case PATTERN:
        return compile_pattern(clause, place, error);
    case REQUIRED:
        return demand(is_string_list(argument), "a list of strings", place, error);
    case ITEMS:
    case ADDITIONAL_PROPERTIES:
    case NOT:
        return compile_rule(add_rules(clause, 1), argument, place, error);
    case PROPERTIES:
        if (demand(argument->kind == KIND_OBJECT, "an object of schemas", place, error) < 0)
            return -1;
        return compile_each(clause, place, error);
    case ALL_OF:
    case ANY_OF:
    case ONE_OF:
        if (demand(argument->kind == KIND_ARRAY && argument->count, "a list of one or more schemas",
                   place, error) < 0)
            return -1;
        return compile_each(clause, place, error);
    default:
        return 0;
    }
}

static int compile_rule(struct rule *rule, const struct value *source, const struct place *place,
                        struct error *error)
{
    if (source->kind == KIND_BOOLEAN) {
        rule->allows_nothing = !source->sign;
        return 0;
    }
    if (demand(source->kind == KIND_OBJECT, "a schema: an object, true or false", place, error) <
            0 ||
        refuse_unknown(source, place, error) < 0)
        return -1;
    rule->clauses = must_allocate(calloc(source->count + 1, sizeof *rule->clauses));
    for (enum keyword keyword = 0; keyword < KEYWORD_COUNT; keyword++) {
        struct bytes name = {keywords[keyword], strlen(keywords[keyword])};
        const struct value *argument = find_member(source, name);
        if (!argument)
            continue;
        if (keyword == PROPERTIES)
            rule->properties = argument;
        struct clause *clause = &rule->clauses[rule->count++];
        *clause = (struct clause){keyword, argument};
        if (compile_clause(clause, &(struct place){place, name}, error) < 0)
            return -1;
    }
    return 0;
}

static void free_rule(struct rule *rule)
{
    for (size_t i = 0; i < rule->count; i++) {
        for (size_t k = 0; k < rule->clauses[i].rule_count; k++)
            free_rule(&rule->clauses[i].rules[k]);
        free(rule->clauses[i].rules);
    }
    free(rule->clauses);
}
// NOLINTEND(misc-no-recursion)

static int compile_text(struct schema *schema, const char *text, struct error *error)
{
    size_t size = strlen(text);
    if (size > MOST_BYTES) {
        error_set(error, "larger than %d MiB", MOST_BYTES >> 20);
        return with_hint(error, "use a smaller schema");
    }
    if (document_read(&schema->document, text, size, error) < 0)
        return with_hint(error, "give a file that holds one JSON Schema");
    return compile_rule(&schema->root, &schema->document.root, NULL, error);
}

int schema_parse(const char *label, const char *text, struct schema **schema, struct error *error)
{
    *schema = must_allocate(calloc(1, sizeof **schema));
    if (compile_text(*schema, text, error) == 0)
        return 0;
    schema_free(*schema);
    *schema = NULL;
    return with_place(error, "%s", label);
}

void schema_free(struct schema *schema)
{
    if (!schema)
        return;
    free_rule(&schema->root);
    document_free(&schema->document);
    free(schema);
}
