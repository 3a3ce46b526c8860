#include "output/rules.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/param.h>

#include "base/ini.h"
#include "base/text.h"

int rules_add(struct rules *rules, struct rule rule, const strings *triggers, struct error *error)
{
    unsigned index = (unsigned)rules->list.count;
    if (index == MOST_RULES) {
        error_set(error, "there are over %d masking and scanning rules", MOST_RULES);
        return with_hint(error, "join some patterns with |");
    }
    rule.replacement = rule.replacement ?: arena_format("[REDACTED:%s]", rule.name);
    APPEND(&rules->list, rule);
    FOR_EACH(text, triggers)
        APPEND(&rules->triggers, (struct trigger){*text, strlen(*text), index});
    if (!triggers->count) {
        rules->always.words[index / 64] |= UINT64_C(1) << index % 64;
        rules->any_always = true;
    }
    return 0;
}

int rules_add_pattern(struct rules *rules, const char *pattern, struct error *error)
{
    struct rule rule = {"pattern", .patterns = {pattern}, .whole_match = true};
    rule.compiled[PART_PATTERN] = regex_compile(pattern, REGEX_UTF8, error);
    return rule.compiled[PART_PATTERN] ? rules_add(rules, rule, &(strings){0}, error) : -1;
}

struct regex *rule_regex(struct rule *rule, enum rule_part part)
{
    struct error error;
    if (!rule->compiled[part])
        rule->compiled[part] =
            must_allocate(regex_compile(rule->patterns[part], REGEX_BYTES, &error));
    return rule->compiled[part];
}

static int read_key(struct rule *rule, strings *triggers, const struct ini_entry *entry,
                    bool verify, struct error *error)
{
    static const char *const parts[] = {"pattern", "opens", "inside", "closes"};
    for (size_t part = 0; part < COUNT(parts); part++)
        if (equal(entry->key, parts[part])) {
            rule->patterns[part] = entry->value;
            return verify &&
                           !(rule->compiled[part] = regex_compile(entry->value, REGEX_BYTES, error))
                       ? -1
                       : 0;
        }
    if (equal(entry->key, "trigger")) {
        strings more = split(entry->value, ",");
        FOR_EACH(text, &more)
            if (*trim((char *)*text))
                APPEND(triggers, trim((char *)*text));
    } else if (equal(entry->key, "rewrite")) {
        rule->kind = RULE_REWRITE;
        rule->replacement = escaped(entry->value);
    } else if (equal(entry->key, "finding")) {
        rule->kind = RULE_FLAG;
        rule->name = entry->value;
    } else {
        error_set(error, "unknown key \"%s\"", entry->key);
        return with_hint(error,
                         "a rule has trigger, pattern, opens, inside, closes, rewrite and finding");
    }
    return 0;
}

static int check_rule(const struct rule *rule, struct error *error)
{
    const char *const *has = rule->patterns;
    if (!is_plain_name(rule->name))
        return fail(error, "a rule's name may hold only letters, digits and ._-");
    if (!has[PART_PATTERN] || !has[PART_OPENS] != !has[PART_INSIDE] ||
        !has[PART_OPENS] != !has[PART_CLOSES])
        return fail(error, "[%s] needs a pattern, and all or none of opens, inside and closes",
                    rule->name);
    return 0;
}

int rules_add_file(struct rules *rules, const char *label, const char *text, bool verify,
                   struct error *error)
{
    ini_entries lines = {0};
    if (ini_parse(label, text, &lines, error) < 0)
        return -1;
    for (size_t at = 0; at < lines.count;) {
        const struct ini_entry *heading = &lines.items[at++];
        struct rule rule = {heading->section};
        strings triggers = {0};
        if (heading->key)
            return fail(error, "%s:%d: a rule starts with [its-name]", label, heading->line);
        for (; at < lines.count && lines.items[at].key; at++)
            if (read_key(&rule, &triggers, &lines.items[at], verify, error) < 0)
                return with_place(error, "%s:%d", label, lines.items[at].line);
        if (check_rule(&rule, error) < 0 || rules_add(rules, rule, &triggers, error) < 0)
            return with_place(error, "%s:%d", label, heading->line);
    }
    return 0;
}

static int initial_of(const char *text)
{
    return *text & (INITIALS - 1);
}

static int compare_triggers(const void *a, const void *b)
{
    const char *first = ((const struct trigger *)a)->text,
               *second = ((const struct trigger *)b)->text;
    return initial_of(first) != initial_of(second) ? initial_of(first) - initial_of(second)
                                                   : strcasecmp(first, second);
}

/* A short trigger would let anything through in the rest of its bucket, so those keep together. */
static unsigned bucket_for(const struct rules *rules, const struct trigger *trigger)
{
    enum { FOR_SHORT = SIEVE_DEPTH - 1 };
    if (trigger->size <= FOR_SHORT)
        return trigger->size < FOR_SHORT ? 0 : 1 + (initial_of(trigger->text) > INITIALS / 2);
    size_t place = (size_t)(trigger - rules->triggers.items);
    return (unsigned)(FOR_SHORT + place * (SIEVE_BUCKETS - FOR_SHORT) / rules->triggers.count);
}

void rules_index(struct rules *rules)
{
    rules->sieve = (struct sieve){0};
    memset(rules->first_with_initial, 0, sizeof rules->first_with_initial);
    if (rules->triggers.count)
        qsort(rules->triggers.items, rules->triggers.count, sizeof(struct trigger),
              compare_triggers);
    FOR_EACH(trigger, &rules->triggers) {
        sieve_announce(&rules->sieve, trigger->text, trigger->size);
        rules->first_with_initial[initial_of(trigger->text) + 1]++;
    }
    for (size_t initial = 0; initial < INITIALS; initial++)
        rules->first_with_initial[initial + 1] += rules->first_with_initial[initial];
    FOR_EACH(trigger, &rules->triggers)
        sieve_add(&rules->sieve, trigger->text, trigger->size, bucket_for(rules, trigger));
}

static bool stands_at(const struct trigger *trigger, const char *text, size_t left)
{
    size_t same = 0;
    while (same < trigger->size && same < left && !((text[same] ^ trigger->text[same]) & ~0x20))
        same++;
    return same == trigger->size && !strncasecmp(text, trigger->text, same);
}

size_t rules_find_trigger(const struct rules *rules, const char *text, size_t size, size_t from,
                          struct rule_set *hit)
{
    for (; (from = sieve_find(&rules->sieve, text, size, from)) < size; from++) {
        const size_t *range = &rules->first_with_initial[initial_of(text + from)];
        bool found = false;
        for (size_t i = range[0]; i < range[1]; i++) {
            const struct trigger *trigger = &rules->triggers.items[i];
            if (!stands_at(trigger, text + from, size - from))
                continue;
            hit->words[trigger->rule / 64] |= UINT64_C(1) << trigger->rule % 64;
            found = true;
        }
        if (found)
            return from;
    }
    return size;
}
