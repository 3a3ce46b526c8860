/* Policy to BPF, through libseccomp. */
#include <errno.h>
#include <linux/audit.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/file.h"
#include "seccomp/filter.h"

enum { ROOM_FOR_FLOOR = 160 };

filter filter_from_bytes(const void *bytes, size_t size)
{
    size_t count = size / sizeof(struct sock_filter);
    return (filter){(struct sock_filter *)arena_copy_n(bytes, size), count, count};
}

static int add_call(scmp_filter_ctx context, const struct syscall_rule *rule, int number)
{
    if (!rule_is_any_of(rule))
        return seccomp_rule_add_array(context, rule->action, number,
                                      (unsigned)rule->conditions.count, rule->conditions.items);
    int status = 0;
    FOR_EACH(condition, &rule->conditions)
        if (status == 0)
            status = seccomp_rule_add_array(context, rule->action, number, 1, condition);
    return status;
}

static int add_rules(scmp_filter_ctx context, const struct syscall_policy *policy, const bool *only,
                     int *highest, struct error *error)
{
    /* libseccomp's time grows faster than the rules do, so refuse what could never fit. */
    size_t comparisons = 0;
    FOR_EACH(rule, &policy->rules)
        FOR_EACH(name, &rule->names) {
            int number = rule->applies ? syscall_number(*name) : -1;
            *highest = MAX(*highest, number);
            if (number < 0 || rule->action == policy->default_action ||
                (only && (number >= SYSCALL_NUMBERS || !only[number])))
                continue;
            if ((comparisons += rule->conditions.count) > BPF_MAXINSNS / 2)
                return fail(error, "line %d: over %d argument conditions in all", rule->line,
                            BPF_MAXINSNS / 2);
            errno = -add_call(context, rule, number);
            if (errno == EEXIST)
                return fail(error, "line %d: an earlier rule gives %s another action", rule->line,
                            *name);
            if (errno)
                return fail_errno(error, "line %d: cannot add the rule for %s", rule->line, *name);
        }
    return 0;
}

static int export_to(scmp_filter_ctx context, struct buffer *code, struct error *error)
{
    AUTO_CLOSE fd = memfd_create("filter", MFD_CLOEXEC);
    if (fd < 0 || (errno = -seccomp_export_bpf(context, fd)) || lseek(fd, 0, SEEK_SET) < 0 ||
        read_all(fd, code, (BPF_MAXINSNS - ROOM_FOR_FLOOR) * sizeof(struct sock_filter)) < 0) {
        if (errno != EFBIG)
            return fail_errno(error, "cannot compile it");
        error_set(error, "it needs more than the kernel's %d instructions", BPF_MAXINSNS);
        return with_hint(error, "use fewer argument conditions");
    }
    return 0;
}

/* A call newer than the policy must look absent, not forbidden, or libc won't fall back. */
static void add_enosys_above(struct buffer *code, int highest)
{
    const struct sock_filter stub[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JGT | BPF_K, (uint32_t)highest, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOSYS),
    };
    buffer_append(code, stub, sizeof stub);
}

/* With `only`, just the rules for those calls. */
static int compile_rules(const struct syscall_policy *policy, const bool *only, filter *compiled,
                         struct error *error)
{
    enum { BINARY_TREE = 2, KNOWS_ALL_ACTIONS = 3 };
    AUTO_BUFFER code = {0};
    int highest = -1;
    seccomp_api_set(KNOWS_ALL_ACTIONS);
    scmp_filter_ctx context = must_allocate(seccomp_init(policy->default_action));
    int status = add_rules(context, policy, only, &highest, error);
    if (highest >= 0 && policy->default_action != SCMP_ACT_ALLOW &&
        policy->default_action != SCMP_ACT_LOG)
        add_enosys_above(&code, highest);
    /* The kernel loads a tree six times faster than a list. */
    if (highest >= 0)
        seccomp_attr_set(context, SCMP_FLTATR_CTL_OPTIMIZE, BINARY_TREE);
    if (status == 0)
        status = export_to(context, &code, error);
    seccomp_release(context);
    *compiled = filter_from_bytes(code.data, code.size);
    return status < 0 ? with_place(error, "%s", policy->label) : 0;
}

static uint32_t plain_action(const filter *program, uint32_t number)
{
    return filter_evaluate(program, &(struct seccomp_data){(int)number, NATIVE_ARCH});
}

/*
 * The kernel takes about a microsecond to load an instruction, and libseccomp spends one on each
 * call. So the calls whose arguments don't matter are looked up in its program now, and written as
 * ranges, in front of a second program that has only the others.
 */
static filter as_ranges(const filter *whole, const filter *conditional, const bool *has_conditions)
{
    filter ranges = {0};
    APPEND(&ranges, (struct sock_filter)BPF_STMT(BPF_LD | BPF_W | BPF_ABS,
                                                 offsetof(struct seccomp_data, nr)));
    for (uint32_t last = 0; last < SYSCALL_NUMBERS; last++) {
        uint32_t action = plain_action(whole, last), next = last + 1;
        if (next < SYSCALL_NUMBERS && !has_conditions[last] && !has_conditions[next] &&
            plain_action(whole, next) == action)
            continue;
        APPEND(&ranges, (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JGT | BPF_K, last, 1, 0));
        APPEND(&ranges, (struct sock_filter)BPF_STMT(
                            has_conditions[last] ? BPF_JMP | BPF_JA : BPF_RET | BPF_K, action));
    }
    APPEND(&ranges, (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOSYS));
    for (size_t i = 0; i < ranges.count; i++)
        if (ranges.items[i].code == (BPF_JMP | BPF_JA))
            ranges.items[i].k = (uint32_t)(ranges.count - i - 1);
    FOR_EACH(step, conditional)
        APPEND(&ranges, *step);
    return ranges;
}

int filter_compile(const struct syscall_policy *policy, filter *compiled, struct error *error)
{
    bool has_conditions[SYSCALL_NUMBERS] = {false};
    filter conditional;
    FOR_EACH(rule, &policy->rules)
        FOR_EACH(name, &rule->names) {
            int number = rule->conditions.count ? syscall_number(*name) : -1;
            if (number >= 0 && number < SYSCALL_NUMBERS)
                has_conditions[number] = true;
        }
    if (compile_rules(policy, NULL, compiled, error) < 0 ||
        compile_rules(policy, has_conditions, &conditional, error) < 0)
        return -1;
    filter ranges = as_ranges(compiled, &conditional, has_conditions);
    if (ranges.count < compiled->count)
        *compiled = ranges;
    return 0;
}
