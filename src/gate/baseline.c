/* Finds whatever a profile allows that its baseline does not. */
#include <string.h>

#include "base/escape.h"
#include "base/mask.h"
#include "base/path.h"
#include "base/text.h"
#include "base/units.h"
#include "gate/internal.h"
#include "grants/compare.h"

#define WIDER(gate, subject, ...)                                                                  \
    FOUND(gate, "baseline/widened", subject, SEVERITY_CRITICAL,                                    \
          "undo it, or waive it with a reason", __VA_ARGS__)

/* The same relative path counts as the same, wherever each profile was checked out. */
static struct grants grants_of(const struct spec *spec)
{
    return (struct grants){spec, spec->config_paths.count ? path_parent(spec->config_paths.items[0])
                                                          : NULL};
}

/* Policies are left out here, since the gate compares what they say and not their names. */
static void compare_options(struct gate *gate, const struct spec *before)
{
    struct grants was = grants_of(before), is = grants_of(&gate->audited.spec);
    excesses found = grants_beyond(&is, &was);
    FOR_EACH(excess, &found)
        if (excess->option->wider != WIDER_IF_CHANGED)
            WIDER(gate, excess->option->name, "%s", excess->what);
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
    compare_options(gate, was);
    widenings calls = policy_widenings(&calls_before, &calls_after);
    FOR_EACH(call, &calls)
        WIDER(gate, "seccomp", "%s is now allowed, with %s", call->name, call->with);
    compare_commands(gate, &before.policies);
    if (gate->checks.count == checks)
        PASSED(gate, "baseline/widened", "nothing is wider than in the baseline");
    return 0;
}
