#include "unit.h"

#include "base/path.h"
#include "base/text.h"
#include "policy/rules.h"

#define ALLOWLIST                                                                                  \
    "default = deny\n[read]\nmatch = git status|log\ndecision = allow\n"                           \
    "[push]\nmatch = git push\ndecision = ask\n[force]\nmatch = git push ** --force\ndecision = "  \
    "deny\n"

/* A program with no slash is the system's. One with a slash lies where a command could write. */
static struct command command_of(const char *line)
{
    strings argv = split(line, " ");
    bool trusted = !strchr(argv.items[0], '/');
    const char *path = path_normal(trusted ? "/usr/bin" : "/w", argv.items[0]);
    return (struct command){argv, path, path, trusted, trusted, "/w", "/w"};
}

static command_policies policies_of(const char *first, const char *second)
{
    command_policies policies = {0};
    for (const char *const *text = (const char *[]){first, second, NULL}; *text; text++) {
        struct command_policy policy;
        struct error error;
        if (command_policy_parse("test", *text, &policy, &error) < 0)
            assert_string_equal(error.message, "");
        APPEND(&policies, policy);
    }
    return policies;
}

static const char *verdict_on(command_policies policies, struct command command)
{
    struct verdict verdict = judge_command(&policies, &command);
    return arena_format("%s %s", decision_names[verdict.decision], verdict.rule ?: "default");
}

TEST(the_strictest_matching_rule_wins_and_doubt_counts_against)
{
    static const char *const cases[][2] = {
        {"git status --short", "allow read"},
        {"git -C sub log", "allow read"},
        {"git -c core.pager=x log", "deny default"}, /* an unknown option may change the meaning */
        {"git statusx", "deny default"},
        {"git push origin", "ask push"},
        {"git -c a=b push", "ask push"},
        {"git push origin main --force", "deny force"},
        {"./git status", "deny default"},
        {"./git push --force", "deny force"},
        {"curl", "deny default"},
        {"sh -c anything", "allow default"}, /* what it starts is judged in its turn */
        {"sh script", "deny default"},
        {"ld-linux-x86-64.so.2 git status", "deny default"},
    };
    for (size_t i = 0; i < COUNT(cases); i++)
        assert_string_equal(verdict_on(policies_of(ALLOWLIST, NULL), command_of(cases[i][0])),
                            cases[i][1]);
}

TEST(a_link_under_another_name_is_judged_by_both)
{
    command_policies policies =
        policies_of("default = allow\n[no]\nmatch = curl\ndecision = deny\n", NULL);
    struct command command = command_of("./fetch");
    assert_string_equal(verdict_on(policies, command), "allow default");
    command.real = "/usr/bin/curl";
    assert_string_equal(verdict_on(policies, command), "deny no");
}

TEST(every_policy_must_agree_in_either_order)
{
    const char *lax = "default = allow\n[yes]\nmatch = curl\ndecision = allow\n";
    assert_string_equal(verdict_on(policies_of(lax, ALLOWLIST), command_of("curl")),
                        "deny default");
    assert_string_equal(verdict_on(policies_of(ALLOWLIST, lax), command_of("curl")),
                        "deny default");
}

TEST(wrappers_are_looked_through_only_where_that_is_certain)
{
    static const char *const cases[][2] = {
        {"env -u A B=1 git log", "git log"},
        {"timeout -s KILL 5 make", "make"},
        {"nice -n 5 nohup a", "nohup a"},
        {"env -S a b", ""},
        {"./env git log", ""},
        {"timeout 5", ""},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        struct command command = command_of(cases[i][0]);
        strings inner = unwrap_command(&command);
        assert_string_equal(join(&inner, " "), cases[i][1]);
    }
}

RUN_TESTS(T(the_strictest_matching_rule_wins_and_doubt_counts_against),
          T(a_link_under_another_name_is_judged_by_both),
          T(every_policy_must_agree_in_either_order),
          T(wrappers_are_looked_through_only_where_that_is_certain))
