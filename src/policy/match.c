/*
 * Matches a command against rules. A rule that denies or asks applies if the command might match
 * it. A rule that allows applies only if the command certainly does.
 */
#include <fnmatch.h>
#include <string.h>

#include "base/path.h"
#include "base/text.h"
#include "policy/bounds.h"

#define BLANKS " \t"

enum reading { CERTAINLY, POSSIBLY };

static bool alternative_matches(const char *pattern, size_t size, const char *text)
{
    if (strcspn(pattern, "*?[\\|" BLANKS) >= size)
        return !strncmp(pattern, text, size) && !text[size];
    char copy[LONGEST_MATCH + 1];
    *(char *)mempcpy(copy, pattern, size) = '\0';
    return fnmatch(copy, text, 0) == 0;
}

/* `word` runs to the next blank. */
static bool word_matches(const char *word, const char *text)
{
    for (size_t size;; word += size + 1) {
        size = strcspn(word, "|" BLANKS);
        if (alternative_matches(word, size, text))
            return true;
        if (word[size] != '|')
            return false;
    }
}

/* The ways in which a program can be named: bare, by its path, and as ./path in the workspace. */
struct identity {
    strings certain, possible;
    strings arguments;
};

static void add_names(struct identity *identity, const char *path, bool trusted,
                      const char *workspace)
{
    if (!path)
        return;
    strings_add_once(trusted ? &identity->certain : &identity->possible, path_name(path));
    strings_add_once(&identity->certain, path);
    if (workspace && path_within(path, workspace))
        strings_add_once(&identity->certain, arena_format(".%s", path + strlen(workspace)));
}

static struct identity identify(const struct command *command)
{
    struct identity identity = {0};
    const char *called = path_name(command->path ?: command->argv.items[0]);
    add_names(&identity, command->path, command->path_is_trusted, command->workspace);
    add_names(&identity, command->real, command->real_is_trusted, command->workspace);
    strings_add_once(&identity.possible, path_name(command->argv.items[0]));
    /* git's own helpers: git-push is git push. */
    if (starts_with(called, "git-") && command->path && strstr(command->path, "/git-core/")) {
        strings_add_once(command->path_is_trusted ? &identity.certain : &identity.possible, "git");
        APPEND(&identity.arguments, called + strlen("git-"));
    } else if (starts_with(path_name(command->argv.items[0]), "git-") && command->real &&
               equal(path_name(command->real), "git"))
        APPEND(&identity.arguments, path_name(command->argv.items[0]) + strlen("git-"));
    for (size_t i = 1; i < command->argv.count; i++)
        APPEND(&identity.arguments, command->argv.items[i]);
    return identity;
}

static bool any_name_matches(const struct command_rule *rule, const strings *names)
{
    FOR_EACH(name, names)
        if ((!rule->initial || **name == rule->initial) && word_matches(rule->match, *name))
            return true;
    return false;
}

/* Marks the further positions that a rule's next word could stand at, with options skipped. */
static void skip_options(bool *reached, const strings *arguments, enum reading reading,
                         bool before_git_verb)
{
    for (size_t i = 0; i < arguments->count; i++) {
        const char *word = arguments->items[i];
        bool unknown = reading == POSSIBLY && (word[0] == '-' || word[0] == '+');
        if (!reached[i])
            continue;
        reached[i + 1] |=
            unknown || (before_git_verb && (equal(word, "--no-pager") || equal(word, "-P")));
        reached[i + 2] |= unknown || (before_git_verb && equal(word, "-C"));
    }
}

static const char *next_word(const char *word)
{
    word += strcspn(word, BLANKS);
    return word + strspn(word, BLANKS);
}

static bool arguments_match(const char *word, const strings *arguments, enum reading reading,
                            bool is_git)
{
    size_t count = arguments->count;
    bool *reached = arena_alloc(count + 2), any = true;
    reached[0] = true;
    for (bool first = true; *word && any; word = next_word(word), first = false) {
        if (strcspn(word, BLANKS) == 2 && starts_with(word, "**")) {
            for (size_t i = 0; i < count; i++)
                reached[i + 1] |= reached[i];
            continue;
        }
        skip_options(reached, arguments, reading, first && is_git);
        any = false;
        for (size_t i = count; i > 0; i--)
            any |= reached[i] = reached[i - 1] && word_matches(word, arguments->items[i - 1]);
        reached[0] = false;
    }
    return any;
}

static bool rule_matches(const struct command_rule *rule, const struct identity *identity,
                         enum reading reading)
{
    if (!any_name_matches(rule, &identity->certain) &&
        (reading == CERTAINLY || !any_name_matches(rule, &identity->possible)))
        return false;
    return arguments_match(next_word(rule->match), &identity->arguments, reading,
                           strings_contain(&identity->certain, "git"));
}

strings rule_programs(const struct command_rule *rule)
{
    return split(arena_copy_n(rule->match, strcspn(rule->match, BLANKS)), "|");
}

bool rule_matches_example(const struct command_rule *rule, const strings *words)
{
    struct identity identity = {.arguments = {words->items + 1, words->count - 1}};
    APPEND(&identity.certain, words->items[0]);
    if (words->items[0][0] == '/')
        APPEND(&identity.certain, path_name(words->items[0]));
    return rule_matches(rule, &identity, rule->decision == DECISION_ALLOW ? CERTAINLY : POSSIBLY);
}

static void tighten(struct verdict *verdict, struct verdict other)
{
    int64_t timeout = verdict->timeout && (!other.timeout || verdict->timeout < other.timeout)
                          ? verdict->timeout
                          : other.timeout;
    if (other.decision > verdict->decision ||
        (other.decision == verdict->decision && !verdict->rule && other.policy))
        *verdict = other;
    verdict->timeout = timeout;
}

static struct verdict verdict_of(const struct command_policy *policy,
                                 const struct command_rule *rule, const struct command *command)
{
    const char *breach = bounds_breach(&rule->bounds, command);
    if (breach)
        return (struct verdict){DECISION_DENY, rule->name, policy->label, breach};
    return (struct verdict){rule->decision, rule->name, policy->label, rule->reason, rule->timeout};
}

static struct verdict judge_one(const struct command_policy *policy, const struct command *command,
                                const struct identity *identity, bool by_rules_alone)
{
    struct verdict verdict = {DECISION_ALLOW};
    bool covered = by_rules_alone;
    FOR_EACH(rule, &policy->rules) {
        if (!rule_matches(rule, identity, POSSIBLY))
            continue;
        bool certain = rule_matches(rule, identity, CERTAINLY);
        covered |= certain ||
                   (rule->decision == DECISION_ASK && any_name_matches(rule, &identity->certain));
        if (certain || rule->decision != DECISION_ALLOW)
            tighten(&verdict, verdict_of(policy, rule, command));
    }
    if (!covered)
        tighten(&verdict, (struct verdict){policy->fallback, NULL, policy->label,
                                           policy->fallback ? "no rule allows it" : NULL});
    const char *breach = by_rules_alone ? NULL : bounds_breach(&policy->bounds, command);
    if (breach)
        tighten(&verdict, (struct verdict){DECISION_DENY, NULL, policy->label, breach});
    return verdict;
}

static struct verdict judge_all(const command_policies *policies, const struct command *command,
                                bool by_rules_alone)
{
    struct verdict verdict = {DECISION_ALLOW};
    struct identity identity = identify(command);
    const char *name = command->real ? path_name(command->real) : "";
    /* uv asks it for its version. */
    bool loads_nothing = command->argv.count == 1 ||
                         (command->argv.count == 2 && equal(command->argv.items[1], "--version"));
    if (!loads_nothing && (!fnmatch("ld-*.so*", name, 0) || equal(name, "ld.so")))
        return (struct verdict){
            DECISION_DENY,
            .reason = "the loader would hide which program runs: start the program itself"};
    FOR_EACH(policy, policies)
        tighten(&verdict, judge_one(policy, command, &identity, by_rules_alone));
    return verdict;
}

struct verdict judge_command(const command_policies *policies, const struct command *command)
{
    return judge_all(policies, command, is_wrapper(command));
}

struct verdict judge_by_rules_alone(const command_policies *policies, const struct command *command)
{
    return judge_all(policies, command, true);
}
