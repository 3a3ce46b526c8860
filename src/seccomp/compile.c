/* Policy to BPF, through libseccomp. */
#include <errno.h>
#include <string.h>
#include <sys/param.h>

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
    AUTO_CLOSE fd = memory_file("", 0);
    if (fd < 0 || (errno = -seccomp_export_bpf(context, fd)) ||
        read_from_start(fd, code, (BPF_MAXINSNS - ROOM_FOR_FLOOR) * sizeof(struct sock_filter)) <
            0) {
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

struct range {
    uint32_t last;
    size_t ending; /* which of the program's endings its calls go to */
};

static size_t ending_for(filter *endings, struct sock_filter wanted)
{
    FOR_EACH(ending, endings)
        if (ending->code == wanted.code && ending->k == wanted.k)
            return (size_t)(ending - endings->items);
    APPEND(endings, wanted);
    return endings->count - 1;
}

/*
 * The kernel takes about a microsecond to load an instruction, and libseccomp spends one on each
 * call. So the calls whose arguments don't matter are looked up in its program now, and written as
 * ranges, in front of a second program that has only the others. Empty if there are too many.
 */
static filter as_ranges(const filter *whole, const filter *conditional, const bool *has_conditions)
{
    const struct sock_filter to_conditional = BPF_STMT(BPF_JMP | BPF_JA, 0);
    LIST(struct range) ranges = {0};
    filter endings = {0}, program = {0};
    APPEND(&endings, (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOSYS));
    for (uint32_t call = 0; call < SYSCALL_NUMBERS; call++) {
        struct sock_filter plain = BPF_STMT(BPF_RET | BPF_K, plain_action(whole, call));
        size_t ending = ending_for(&endings, has_conditions[call] ? to_conditional : plain);
        if (!ranges.count || ranges.items[ranges.count - 1].ending != ending)
            APPEND(&ranges, (struct range){.ending = ending});
        ranges.items[ranges.count - 1].last = call;
    }
    if (ranges.count + endings.count > UINT8_MAX) /* the longest conditional jump */
        return program;

    APPEND(&program, (struct sock_filter)BPF_STMT(BPF_LD | BPF_W | BPF_ABS,
                                                  offsetof(struct seccomp_data, nr)));
    for (size_t i = 0; i < ranges.count; i++)
        APPEND(&program, (struct sock_filter)BPF_JUMP(
                             BPF_JMP | BPF_JGT | BPF_K, ranges.items[i].last, 0,
                             (uint8_t)(ranges.count - i - 1 + ranges.items[i].ending)));
    for (size_t i = 0; i < endings.count; i++) {
        if (endings.items[i].code == to_conditional.code)
            endings.items[i].k = (uint32_t)(endings.count - i - 1);
        APPEND(&program, endings.items[i]);
    }
    FOR_EACH(step, conditional)
        APPEND(&program, *step);
    return program;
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
    if (ranges.count && ranges.count < compiled->count)
        *compiled = ranges;
    return 0;
}
