#include "output/rules.h"

#include <string.h>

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
