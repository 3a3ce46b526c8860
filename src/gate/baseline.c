/* Finds whatever a profile allows that its baseline does not. */
#include <string.h>

#include "base/escape.h"
#include "base/mask.h"
#include "base/path.h"
#include "base/text.h"
#include "base/units.h"
#include "gate/internal.h"
#include "plan/plan.h"
#include "spec/options.h"

#define WIDER(gate, subject, ...)                                                                  \
    FOUND(gate, "baseline/widened", subject, SEVERITY_CRITICAL,                                    \
          "undo it, or waive it with a reason", __VA_ARGS__)

/* Any other option widens when it gains a value, is switched on, or grows. */
#define NARROW_WHEN_SET                                                                            \
    " hide protect redact redact-set fence escape-ci confirm-changes strip-cookies schema "
#define HARMLESS                                                                                   \
    " profile session json quiet merge-stderr dry-run stage scratch write seccomp policy "         \
    "approval-timeout no-stdin limits injection archive workspace-mode "

/* So that the same relative path is the same, wherever each profile was checked out. */
static strings values_of(const struct spec *spec, const struct option *option)
{
    entries found = option_values(spec, option);
    const char *folder = spec->config_paths.count ? path_parent(spec->config_paths.items[0]) : NULL;
    strings values = {0};
    FOR_EACH(entry, &found) {
        bool inside = folder && !equal(folder, "/") && path_within(entry->value, folder);
        if (option_is_active(spec, option))
            APPEND(&values,
                   inside ? arena_format(".%s", entry->value + strlen(folder)) : entry->value);
    }
    return values;
}

static void compare_option(struct gate *gate, const struct spec *before,
                           const struct option *option)
{
    const struct spec *after = &gate->audited.spec;
    const char *key = arena_format(" %s ", option->name);
    bool narrows = strstr(NARROW_WHEN_SET, key);
    if (strstr(HARMLESS, key))
        return;
    if (option->kind >= OPTION_DURATION && option->kind <= OPTION_THOUSANDTHS) {
        if (*(const int64_t *)((const char *)after + option->offset) >
            *(const int64_t *)((const char *)before + option->offset))
            WIDER(gate, option->name, "%s grew from %s to %s", option->name,
                  option_values(before, option).items[0].value,
                  option_values(after, option).items[0].value);
        return;
    }
    strings fewer = values_of(narrows ? after : before, option),
            more = values_of(narrows ? before : after, option);
    FOR_EACH(value, &more)
        if (!strings_contain(&fewer, *value) &&
            !(equal(option->name, "approver") && equal(*value, "deny")))
            WIDER(gate, option->name, "%s = %s was %s", option->name, *value,
                  narrows ? "removed" : "added");
}

static void compare_choice(struct gate *gate, const char *name, const char *tightest_first,
                           int before, int after)
{
    if (strstr(tightest_first, option_choice(name, after)) >
        strstr(tightest_first, option_choice(name, before)))
        WIDER(gate, name, "%s went from %s to %s", name, option_choice(name, before),
              option_choice(name, after));
}

static void compare_command(struct gate *gate, const command_policies *before, strings words,
                            strings *reported)
{
    struct verdict was = judge_words(before, words),
                   is = judge_words(&gate->audited.policies, words);
    const char *line = excerpt(shell_line(&words), 60);
    if ((is.decision >= was.decision && is.timeout <= was.timeout) ||
        strings_contain(reported, is.rule ?: ""))
        return;
    APPEND(reported, is.rule ?: "");
    if (is.decision < was.decision)
        WIDER(gate, "policy", "%s went from %s to %s", line, decision_names[was.decision],
              decision_names[is.decision]);
    else
        WIDER(gate, "policy", "%s may now run for %s", line, format_duration(is.timeout));
}

/* Each command that a rule of either side names is tried bare, and with awkward arguments. */
static void compare_commands(struct gate *gate, const command_policies *before)
{
    const command_policies *sides[] = {before, &gate->audited.policies};
    strings reported = {0},
            extras = split(arena_format("x /etc/passwd a;b %0300d %0100000d", 0, 0), " ");
    command_lines lines = {0};
    APPEND(&lines, split("some-unlisted-program", " "));
    for (size_t side = 0; side < COUNT(sides); side++)
        FOR_EACH(policy, sides[side])
            FOR_EACH(rule, &policy->rules) {
                command_lines named = commands_of(rule);
                FOR_EACH(line, &named)
                    APPEND(&lines, *line);
            }
    FOR_EACH(line, &lines) {
        compare_command(gate, before, *line, &reported);
        FOR_EACH(extra, &extras)
            compare_command(gate, before, with_word(*line, line->count, *extra), &reported);
    }
}

int check_baseline(struct gate *gate, struct error *error)
{
    static struct audited before;
    const struct spec *was = &before.spec, *is = &gate->audited.spec;
    struct analysis calls_before, calls_after;
    size_t checks = gate->checks.count;
    if (load_audited(gate->request.baseline, &before, error) < 0 ||
        load_analysis(was->seccomp, &calls_before, error) < 0 ||
        load_analysis(is->seccomp, &calls_after, error) < 0)
        return -1;
    for (const struct option *option = options; option->name; option++)
        compare_option(gate, was, option);
    compare_choice(gate, "workspace-mode", "ro scratch stage write", was->workspace_mode,
                   is->workspace_mode);
    compare_choice(gate, "limits", "cgroup auto best-effort", was->limits_mode, is->limits_mode);
    compare_choice(gate, "injection", "withhold flag off", was->injection, is->injection);
    compare_choice(gate, "archive", "none masked raw", was->archive, is->archive);
    widenings calls = policy_widenings(&calls_before, &calls_after);
    FOR_EACH(call, &calls)
        WIDER(gate, "seccomp", "%s is now allowed, with %s", call->name, call->with);
    compare_commands(gate, &before.policies);
    if (gate->checks.count == checks)
        PASSED(gate, "baseline/widened", "nothing is wider than in the baseline");
    return 0;
}
