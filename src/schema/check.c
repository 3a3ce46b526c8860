/* Checks a JSON value against a compiled schema. */
#include <sys/param.h>
#include <time.h>

#include "base/utf8.h"
#include "schema/rule.h"

enum { MOST_STEPS = 50000000, BYTES_A_STEP = 16, MOST_MATCHED = 64 << 10, PATTERN_SECONDS = 2 };

struct check {
    int64_t steps_left;
    clock_t deadline;
    int trials;   /* inside anyOf, oneOf or not, where a mismatch is no error */
    bool gave_up; /* final, so that "not" cannot turn it into a pass */
    struct error *error;
};

/* A macro, so that the words are put together only for a mismatch that is reported. */
#define expect(check, met, place, ...)                                                             \
    ((met) ||                                                                                      \
     ((check)->trials || (check)->gave_up ? false                                                  \
                                          : report(check, place, arena_format(__VA_ARGS__))))

static bool report(struct check *check, const struct place *place, const char *expected)
{
    error_set(check->error, "at %s: expected %s", shown_place(place), expected);
    error_hint(check->error,
               "make the command print what the schema describes, or change the schema");
    return false;
}

static bool give_up(struct check *check, const struct place *place, const char *cause)
{
    if (!check->gave_up) {
        error_set(check->error, "it could not be checked at %s: %s", shown_place(place), cause);
        error_hint(check->error, "print less, or simplify the schema");
    }
    check->gave_up = true;
    return false;
}

static bool spend(struct check *check, size_t bytes, const struct place *place)
{
    check->steps_left -= 1 + (int64_t)(bytes / BYTES_A_STEP);
    return check->steps_left < 0 ? give_up(check, place, "the schema takes too many steps")
                                 : !check->gave_up;
}

static bool has_type(const struct value *value, size_t bits)
{
    return bits & ((size_t)1 << value->kind) || (bits & INTEGER_BIT && is_integer(value));
}

static size_t count_characters(struct bytes text)
{
    size_t count = 0;
    for (size_t i = 0; i < text.size; i++)
        count += !utf8_is_continuation(text.data[i]);
    return count;
}

static bool matches(struct check *check, struct regex *regex, struct bytes text,
                    const struct place *place)
{
    if (text.size > MOST_MATCHED)
        return give_up(check, place, "a pattern takes strings of at most 64 KiB");
    enum regex_outcome outcome = regex_find(regex, text.data, text.size, 0, NULL);
    if (outcome == REGEX_GAVE_UP || clock() > check->deadline)
        return give_up(check, place, "the pattern takes too many steps");
    return outcome == REGEX_MATCH;
}

static bool has_required(struct check *check, const struct value *names, const struct value *object,
                         const struct place *place)
{
    for (size_t i = 0; i < names->count; i++) {
        struct bytes name = names->items[i].text;
        if (!spend(check, name.size, place) ||
            !expect(check, find_member(object, name), place, "the required property %s",
                    shown_text(name)))
            return false;
    }
    return true;
}

// NOLINTBEGIN(misc-no-recursion): the reader bounds the depth
static bool same(struct check *check, const struct value *a, const struct value *b,
                 const struct place *place)
{
    if (!spend(check, MIN(a->text.size, b->text.size), place) || a->kind != b->kind ||
        a->sign != b->sign || a->exponent != b->exponent || a->count != b->count ||
        compare_bytes(a->text, b->text))
        return false;
    for (size_t i = 0; i < a->count; i++)
        if (!spend(check, a->items[i].key.size, place) ||
            compare_keys(&a->items[i], &b->items[i]) ||
            !same(check, &a->items[i], &b->items[i], place))
            return false;
    return true;
}

static bool is_among(struct check *check, const struct value *list, const struct value *value,
                     const struct place *place)
{
    for (size_t i = 0; i < list->count && !check->gave_up; i++)
        if (same(check, &list->items[i], value, place))
            return true;
    return false;
}

static bool fits(struct check *check, const struct rule *rule, const struct value *value,
                 const struct place *place);

/* NULL where the clause says nothing about the item. */
static const struct rule *rule_for(const struct rule *rule, const struct clause *clause,
                                   const struct value *item)
{
    if (clause->keyword == ITEMS)
        return clause->rules;
    const struct value *named = find_member(rule->properties, item->key);
    if (clause->keyword == ADDITIONAL_PROPERTIES)
        return named ? NULL : clause->rules;
    return named ? &clause->rules[named - rule->properties->items] : NULL;
}

static bool items_fit(struct check *check, const struct rule *rule, const struct clause *clause,
                      const struct value *list, const struct place *place)
{
    for (size_t i = 0; i < list->count; i++) {
        const struct value *item = &list->items[i];
        const struct rule *inner = rule_for(rule, clause, item);
        if (!spend(check, item->key.size, place) ||
            (inner && !fits(check, inner, item, &(struct place){place, item->key, i})))
            return false;
    }
    return true;
}

static size_t count_fitting(struct check *check, const struct clause *clause, size_t enough,
                            const struct value *value, const struct place *place)
{
    size_t count = 0;
    check->trials++;
    for (size_t i = 0; i < clause->rule_count && count < enough && !check->gave_up; i++)
        count += fits(check, &clause->rules[i], value, place);
    check->trials--;
    return count;
}

static bool combination_fits(struct check *check, const struct clause *clause,
                             const struct value *value, const struct place *place)
{
    if (clause->keyword == ALL_OF) {
        for (size_t i = 0; i < clause->rule_count; i++)
            if (!fits(check, &clause->rules[i], value, place))
                return false;
        return true;
    }
    size_t count = count_fitting(check, clause, clause->keyword == ONE_OF ? 2 : 1, value, place);
    if (clause->keyword == NOT)
        return expect(check, !count, place, "a value that does not fit the schema under \"not\"");
    if (clause->keyword == ANY_OF)
        return expect(check, count, place, "a value that fits a schema under \"anyOf\"");
    return expect(check, count == 1, place,
                  "a value that fits exactly one schema under \"oneOf\", but it fits %s",
                  count ? "several" : "none");
}

static bool applies(enum keyword keyword, enum kind kind)
{
    /* KIND_NULL, the default, stands for every kind. */
    static const enum kind only[KEYWORD_COUNT] = {
        [MINIMUM] = KIND_NUMBER,
        [MAXIMUM] = KIND_NUMBER,
        [MIN_LENGTH] = KIND_STRING,
        [MAX_LENGTH] = KIND_STRING,
        [PATTERN] = KIND_STRING,
        [MIN_ITEMS] = KIND_ARRAY,
        [MAX_ITEMS] = KIND_ARRAY,
        [ITEMS] = KIND_ARRAY,
        [REQUIRED] = KIND_OBJECT,
        [PROPERTIES] = KIND_OBJECT,
        [ADDITIONAL_PROPERTIES] = KIND_OBJECT,
    };
    return only[keyword] == KIND_NULL || only[keyword] == kind;
}

static bool within_bound(const struct clause *clause, const struct value *value)
{
    if (value->kind == KIND_NUMBER) {
        int order = compare_numbers(value, clause->argument);
        return clause->keyword == MINIMUM ? order >= 0 : order <= 0;
    }
    size_t size = value->kind == KIND_ARRAY ? value->count : count_characters(value->text);
    bool lower = clause->keyword == MIN_LENGTH || clause->keyword == MIN_ITEMS;
    return lower ? size >= clause->amount : size <= clause->amount;
}

static bool clause_fits(struct check *check, const struct rule *rule, const struct clause *clause,
                        const struct value *value, const struct place *place)
{
    static const char *const bounds[KEYWORD_COUNT] = {
        [MINIMUM] = "a number of at least",        [MAXIMUM] = "a number of at most",
        [MIN_LENGTH] = "a length of at least",     [MAX_LENGTH] = "a length of at most",
        [MIN_ITEMS] = "an item count of at least", [MAX_ITEMS] = "an item count of at most",
    };
    const struct value *argument = clause->argument;
    const char *bound = bounds[clause->keyword];
    if (bound)
        return spend(check, value->text.size, place) &&
               expect(check, within_bound(clause, value), place, "%s %s", bound,
                      shown_value(argument));
    switch (clause->keyword) {
    case TYPE:
        return expect(check, has_type(value, clause->amount), place, "type %s, found %s",
                      shown_value(argument), kind_name(value->kind));
    case CONST:
        return expect(check, same(check, argument, value, place), place, "the constant %s",
                      shown_value(argument));
    case ENUM:
        return expect(check, is_among(check, argument, value, place), place, "one of %s",
                      shown_value(argument));
    case PATTERN:
        return expect(check, matches(check, clause->regex, value->text, place), place,
                      "a match for the pattern %s", shown_value(argument));
    case REQUIRED:
        return has_required(check, argument, value, place);
    case ITEMS:
    case PROPERTIES:
    case ADDITIONAL_PROPERTIES:
        return items_fit(check, rule, clause, value, place);
    default:
        return combination_fits(check, clause, value, place);
    }
}

static bool fits(struct check *check, const struct rule *rule, const struct value *value,
                 const struct place *place)
{
    if (!spend(check, 0, place))
        return false;
    for (size_t i = 0; i < rule->count; i++) {
        const struct clause *clause = &rule->clauses[i];
        if (applies(clause->keyword, value->kind) &&
            !clause_fits(check, rule, clause, value, place))
            return false;
    }
    return !check->gave_up && expect(check, !rule->allows_nothing, place, "no value here");
}
// NOLINTEND(misc-no-recursion)

int schema_check(const struct schema *schema, const char *bytes, size_t size, struct error *error)
{
    __attribute__((cleanup(document_free))) struct document document;
    if (document_read(&document, bytes, size, error) < 0)
        return with_hint(error, "make the command print one JSON value, and all else on stderr");
    struct check check = {MOST_STEPS, clock() + PATTERN_SECONDS * CLOCKS_PER_SEC, .error = error};
    return fits(&check, &schema->root, &document.root, NULL) ? 0 : -1;
}
