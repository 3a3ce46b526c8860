/* Writes the policy that a learning run found. */
#include <inttypes.h>

#include "base/buffer.h"
#include "base/text.h"
#include "seccomp/analyse.h"

/* A run may or may not make these, depending on signals, contention and the clock's source. */
#define TIMING_CALLS                                                                               \
    "exit exit_group restart_syscall rt_sigreturn rt_sigprocmask futex sched_yield madvise "       \
    "mremap munmap brk clock_gettime gettimeofday clock_nanosleep nanosleep getpid gettid "        \
    "tgkill write"

static const char *const operator_names[] = {"", "NE", "LT", "LE", "EQ", "GE", "GT", "MASKED_EQ"};

static void add_conditional_rule(struct buffer *out, const char *name,
                                 const struct syscall_rule *rule)
{
    buffer_format(out, ",\n    {\"names\": [\"%s\"], \"action\": \"%s\", \"args\": [", name,
                  action_allows(rule->action) ? "SCMP_ACT_ALLOW" : "SCMP_ACT_ERRNO");
    FOR_EACH(test, &rule->conditions)
        buffer_format(out,
                      "%s\n      {\"index\": %u, \"value\": %" PRIu64 ", \"valueTwo\": %" PRIu64
                      ", \"op\": \"SCMP_CMP_%s\"}",
                      test == rule->conditions.items ? "" : ",", test->arg, test->datum_a,
                      test->datum_b, operator_names[test->op]);
    buffer_add(out, "]}");
}

/* Returns whether the call is allowed only on conditions, which it then adds. */
static bool add_conditions(struct buffer *out, const struct syscall_policy *base, const char *name)
{
    bool conditional = false;
    FOR_EACH(rule, &base->rules)
        if (rule->applies && action_allows(rule->action) && !rule->conditions.count &&
            strings_contain(&rule->names, name))
            return false;
    FOR_EACH(rule, &base->rules)
        if (rule->applies && action_allows(rule->action) && strings_contain(&rule->names, name)) {
            add_conditional_rule(out, name, rule);
            conditional = true;
        }
    return conditional;
}

const char *least_policy(const struct analysis *base, strings names)
{
    AUTO_BUFFER conditional = {0};
    strings timing = split(TIMING_CALLS, " "), plain = {0};
    FOR_EACH(name, &timing)
        if (action_allows(filter_evaluate(
                &base->whole, &(struct seccomp_data){syscall_number(*name), NATIVE_ARCH})))
            strings_add_once(&names, *name);
    strings_sort(&names);
    FOR_EACH(name, &names)
        if (syscall_number(*name) >= 0 && !add_conditions(&conditional, &base->policy, *name))
            APPEND(&plain, arena_format("\"%s\"", *name));
    return arena_format(
        "{\n  \"defaultAction\": \"SCMP_ACT_ERRNO\",\n  \"syscalls\": [\n"
        "    {\"action\": \"SCMP_ACT_ALLOW\", \"names\": [\n      %s\n    ]}%s\n  ]\n}\n",
        join(&plain, ",\n      "), buffer_text(&conditional));
}
