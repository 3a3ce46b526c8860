#include "unit.h"

#include <errno.h>
#include <sched.h>
#include <sys/syscall.h>

#include "base/text.h"
#include "seccomp/filter.h"

#define ALLOW SECCOMP_RET_ALLOW
#define ERRNO(number) (SECCOMP_RET_ERRNO | (number))

static filter build(const char *default_action, const char *rules, struct filter_options options)
{
    struct syscall_policy policy;
    struct error error = {0};
    filter compiled = {0};
    char *text =
        arena_format("{'defaultAction': 'SCMP_ACT_%s', 'defaultErrnoRet': 13, 'syscalls': [%s]}",
                     default_action, rules);
    for (char *quote; (quote = strchr(text, '\''));)
        *quote = '"';
    if (syscall_policy_parse("test", text, &policy, &error) == 0)
        filter_compile(&policy, &compiled, &error);
    assert_string_equal(error.message, "");
    return filter_assemble(&compiled, options);
}

#define CALL(program, number, ...)                                                                 \
    filter_evaluate(&(program), &(struct seccomp_data){number, NATIVE_ARCH, 0, {__VA_ARGS__}})

TEST(the_floor_holds_under_a_policy_that_allows_all)
{
    filter all = build("ALLOW", "", (struct filter_options){0});
    assert_int_equal(CALL(all, SYS_mount, 0), ERRNO(EPERM));
    assert_int_equal(CALL(all, SYS_io_uring_register, 0), ERRNO(EPERM));
    assert_int_equal(CALL(all, SYS_setns, 0), ERRNO(EPERM));
    assert_int_equal(CALL(all, SYS_clone, CLONE_NEWUSER), ERRNO(EPERM));
    assert_int_equal(CALL(all, SYS_clone, CLONE_VM), ALLOW);
    assert_int_equal(CALL(all, SYS_clone3, 0), ERRNO(ENOSYS));
    assert_int_equal(CALL(all, 400, 0), ERRNO(ENOSYS));
    assert_int_equal(CALL(all, SYS_openat2, 0), ALLOW);
    assert_int_equal(filter_evaluate(&all, &(struct seccomp_data){0}), SECCOMP_RET_KILL_PROCESS);
}

TEST(the_launch_key_passes_its_calls_and_no_other)
{
    const uint64_t key = 0x1122334455667788;
    filter none = build("ERRNO", "", (struct filter_options){.launch_key = key});
    const int calls[] = {SYS_recvmsg, SYS_sendmsg, SYS_execve, SYS_exit_group};
    for (size_t i = 0; i < COUNT(calls); i++) {
        assert_int_equal(CALL(none, calls[i], 0, 0, 0, 0, 0, key), ALLOW);
        assert_int_equal(CALL(none, calls[i], 0, 0, 0, 0, 0, (uint32_t)key), ERRNO(EACCES));
    }
    assert_int_equal(CALL(none, SYS_openat, 0, 0, 0, 0, 0, key), ERRNO(EACCES));
}

TEST(rules_mean_what_they_mean_to_runc)
{
    filter rules =
        build("ERRNO",
              "{'name': 'read', 'action': 'SCMP_ACT_ERRNO'},"
              "{'names': ['nonsense', 'write'], 'action': 'SCMP_ACT_ALLOW', 'args': ["
              " {'index': 0, 'value': 1, 'op': 'SCMP_CMP_EQ'},"
              " {'index': 1, 'value': 12, 'valueTwo': 4, 'op': 'SCMP_CMP_MASKED_EQ'}]},"
              "{'names': ['close'], 'action': 'SCMP_ACT_ALLOW', 'args': ["
              " {'index': 0, 'value': 1, 'op': 'SCMP_CMP_EQ'},"
              " {'index': 0, 'value': 18446744073709551615, 'op': 'SCMP_CMP_EQ'}]},"
              "{'names': ['dup'], 'action': 'SCMP_ACT_ALLOW', 'includes': {'caps': ['CAP_KILL']}},"
              "{'names': ['kill'], 'action': 'SCMP_ACT_ALLOW', 'excludes': {'caps': ['CAP_KILL']}},"
              "{'names': ['dup3'], 'action': 'SCMP_ACT_ALLOW', 'excludes': {'minKernel': '4.8'}},"
              "{'names': ['statx'], 'action': 'SCMP_ACT_ALLOW', 'includes': {'arches': ['amd64', "
              "'arm64']}}",
              (struct filter_options){0});
    assert_int_equal(CALL(rules, SYS_read, 0), ERRNO(EPERM));
    assert_int_equal(CALL(rules, SYS_write, 1, 5), ALLOW);
    assert_int_equal(CALL(rules, SYS_write, 1, 12), ERRNO(EACCES));
    assert_int_equal(CALL(rules, SYS_close, UINT64_MAX), ALLOW);
    assert_int_equal(CALL(rules, SYS_close, 2), ERRNO(EACCES));
    assert_int_equal(CALL(rules, SYS_dup, 0), ERRNO(EACCES));
    assert_int_equal(CALL(rules, SYS_kill, 0), ALLOW);
    assert_int_equal(CALL(rules, SYS_dup3, 0), ERRNO(EACCES));
    assert_int_equal(CALL(rules, SYS_statx, 0), ALLOW);
    assert_int_equal(CALL(rules, SYS_openat2, 0), ERRNO(ENOSYS));
}

TEST(a_long_policy_allows_exactly_what_it_names)
{
    strings names = {0};
    for (int number = 0; number < 260; number++)
        if (number % 20 && number != SYS_kill)
            APPEND(&names, arena_format("'%s'", syscall_name(number)));
    filter all = build("ALLOW", "", (struct filter_options){0});
    filter some = build("ERRNO",
                        arena_format("{'names': [%s], 'action': 'SCMP_ACT_ALLOW'}, {'name': "
                                     "'kill', 'action': 'SCMP_ACT_ALLOW',"
                                     "'args': [{'index': 1, 'value': 9, 'op': 'SCMP_CMP_EQ'}]}",
                                     join(&names, ",")),
                        (struct filter_options){0});
    for (int number = 0; number < SYSCALL_NUMBERS; number++) {
        bool named = strings_contain(&names, arena_format("'%s'", syscall_name(number))) &&
                     syscall_number(syscall_name(number)) >= 0;
        assert_int_equal(CALL(some, number, 0) == ALLOW, named && CALL(all, number, 0) == ALLOW);
    }
    assert_int_equal(CALL(some, SYS_kill, 0, 9), ALLOW);
    assert_true(some.count < 200);
}

RUN_TESTS(T(a_long_policy_allows_exactly_what_it_names),
          T(the_floor_holds_under_a_policy_that_allows_all),
          T(the_launch_key_passes_its_calls_and_no_other), T(rules_mean_what_they_mean_to_runc))
