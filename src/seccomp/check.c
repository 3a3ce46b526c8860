/* Finds what a policy's author probably did not mean. */
#include "base/nearest.h"
#include "base/text.h"
#include "seccomp/analyse.h"

#define DANGEROUS                                                                                  \
    "ptrace process_vm_writev perf_event_open userfaultfd kexec_load kexec_file_load init_module " \
    "finit_module delete_module open_by_handle_at pidfd_getfd modify_ldt iopl ioperm vmsplice "    \
    "reboot"

#define FIND(found, fault, line, kind, ...)                                                        \
    APPEND(found, (struct policy_finding){fault, line, kind, arena_format(__VA_ARGS__)})

static void check_name(policy_findings *found, const struct syscall_rule *rule, const char *name,
                       const strings *known)
{
    /* Other architectures' calls have negative numbers, and only unknown names are -1. */
    if (syscall_number(name) != __NR_SCMP_ERROR)
        return;
    strings newer = split("mseal statmount listmount lsm_get_self_attr lsm_set_self_attr "
                          "lsm_list_modules setxattrat getxattrat "
                          "listxattrat removexattrat open_tree_attr file_getattr file_setattr "
                          "uretprobe riscv_hwprobe",
                          " ");
    const char *similar = strings_contain(&newer, name) ? NULL : nearest(name, known);
    if (similar)
        FIND(found, true, rule->line, "typo",
             "\"%s\" is no syscall, and is skipped; did you mean %s?", name, similar);
    else
        FIND(found, !strings_contain(&newer, name) && rule->applies, rule->line, "unknown",
             "\"%s\" is unknown to this libseccomp, and is skipped", name);
}

static const struct syscall_rule *overriding(const struct syscall_policy *policy,
                                             const struct syscall_rule *rule, const char *name)
{
    FOR_EACH(other, &policy->rules)
        if (other != rule && other->applies && !other->conditions.count &&
            (other < rule || rule->conditions.count) && strings_contain(&other->names, name))
            return other;
    return NULL;
}

static void check_call(policy_findings *found, const struct analysis *analysis,
                       const struct syscall_rule *rule, const char *name)
{
    struct seccomp_data call = {syscall_number(name), NATIVE_ARCH};
    const struct syscall_rule *other = overriding(&analysis->policy, rule, name);
    if (other && other->action != rule->action)
        FIND(found, true, rule->line, "contradiction", "%s is to %s here, but to %s on line %d",
             name, action_text(rule->action), action_text(other->action), other->line);
    else if (other)
        FIND(found, false, rule->line, "dead", "%s is already settled on line %d", name,
             other->line);
    else if (action_allows(rule->action) && floor_refuses(&call))
        FIND(found, false, rule->line, "dead", "%s is refused by the floor, whatever a policy says",
             name);
}

static void check_dangers(policy_findings *found, const struct analysis *analysis)
{
    strings dangerous = split(DANGEROUS, " ");
    FOR_EACH(name, &dangerous) {
        struct seccomp_data call = {syscall_number(*name), NATIVE_ARCH};
        int line = 1;
        if (call.nr < 0 || !action_allows(filter_evaluate(&analysis->whole, &call)))
            continue;
        FOR_EACH(rule, &analysis->policy.rules)
            if (line == 1 && rule->applies && strings_contain(&rule->names, *name))
                line = rule->line;
        FIND(found, false, line, "dangerous",
             "%s is allowed, and opens much of the kernel or of other processes", *name);
    }
}

policy_findings check_policy(const struct analysis *analysis)
{
    enum { MOST_FINDINGS = 500 };
    policy_findings found = {0};
    strings known = known_syscalls(), missing = missing_for_start(&analysis->whole);
    FOR_EACH(rule, &analysis->policy.rules) {
        if (rule->applies && rule->action == analysis->policy.default_action)
            FIND(&found, false, rule->line, "dead",
                 "this rule has the default action, and is skipped");
        FOR_EACH(name, &rule->names) {
            if (found.count >= MOST_FINDINGS)
                return found;
            check_name(&found, rule, *name, &known);
            if (rule->applies && syscall_number(*name) >= 0)
                check_call(&found, analysis, rule, *name);
        }
    }
    check_dangers(&found, analysis);
    if (missing.count)
        FIND(&found, true, 1, "too-small", "no dynamically linked program can start without %s",
             join(&missing, ", "));
    return found;
}
