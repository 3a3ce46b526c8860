/*
 * What stands in for namespaces under the landlock isolation. Of the calls that the default policy
 * allows, these could reach outside in ways that Landlock does not check. Each is refused here, or
 * sent to the broker (broker/serve.c). For a call, the first row that matches wins, and it is
 * allowed if none does.
 */
#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/fiemap.h>
#include <linux/fs.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "seccomp/emit.h"

#define ALLOW SECCOMP_RET_ALLOW
#define BROKER SECCOMP_RET_USER_NOTIF
#define FAIL(cause) (SECCOMP_RET_ERRNO | (cause))
#define PRETEND FAIL(0)
#define REFUSE FAIL(EPERM)
#define MAY_LIST SECCOMP_RET_TRACE /* stands for BROKER or ALLOW, by `all_opens` */

/* The kernel reads only the low 32 bits of these arguments. */
struct test {
    uint32_t argument, mask, value;
};

struct row {
    uint32_t call, action;
    struct test tests[2]; /* all must hold; an unused one has no mask */
};

/* clang-format off */
#define IS(argument, value) {argument, UINT32_MAX, (uint32_t)(value)}
#define HAS(argument, bits) {argument, bits, bits}
#define IOCTL_TYPE(type) {1, 0xff00, (type) << 8}

/*
 * Threat: access mode 3 asks Landlock for no right, and so opens any file or device. The next three
 * rows are how programs open /dev/shm and pseudo-terminals, which the broker stands in for.
 */
#define OPEN_ROWS(call, flags) \
    {call, FAIL(EACCES), {HAS(flags, O_ACCMODE)}}, \
    {call, BROKER, {{flags, O_ACCMODE, O_RDWR}}}, \
    {call, BROKER, {{flags, O_ACCMODE | O_EXCL, O_WRONLY}}}, \
    {call, BROKER, {IS(flags, O_NOFOLLOW | O_CLOEXEC)}}, \
    {call, MAY_LIST, {{flags, O_ACCMODE | O_PATH | O_CREAT, O_RDONLY}}}

#define ACCESS_ROWS(call, mode) {call, ALLOW, {{mode, R_OK | W_OK, 0}}}, {call, BROKER}

static const struct row host_rows[] = {
    OPEN_ROWS(SYS_openat, 2),
    {SYS_openat2, FAIL(ENOSYS)}, /* its flags are in memory */
    {SYS_linkat, BROKER, {IS(0, AT_FDCWD)}},
    {SYS_unlinkat, BROKER, {IS(0, AT_FDCWD), IS(2, 0)}},

    /* Programs such as git give up on a file that access(2) calls readable, and that is not. */
    ACCESS_ROWS(SYS_faccessat, 2), ACCESS_ROWS(SYS_faccessat2, 2),

    /* Landlock governs none of these. */
    {SYS_fchmod, BROKER}, {SYS_fchmodat, BROKER}, {NR_FCHMODAT2, BROKER},
    {SYS_fchown, BROKER}, {SYS_fchownat, BROKER}, {SYS_utimensat, BROKER},
    {SYS_setxattr, BROKER}, {SYS_lsetxattr, BROKER}, {SYS_fsetxattr, BROKER},
    {SYS_removexattr, BROKER}, {SYS_lremovexattr, BROKER}, {SYS_fremovexattr, BROKER},
    {SYS_getxattr, BROKER}, {SYS_lgetxattr, BROKER}, {SYS_listxattr, BROKER}, {SYS_llistxattr, BROKER},
    {SYS_inotify_init1, BROKER}, {SYS_inotify_add_watch, BROKER},
#ifdef __x86_64__
    OPEN_ROWS(SYS_open, 1), ACCESS_ROWS(SYS_access, 1),
    {SYS_link, BROKER}, {SYS_unlink, BROKER}, {SYS_chmod, BROKER}, {SYS_chown, BROKER}, {SYS_lchown, BROKER},
    {SYS_utime, BROKER}, {SYS_utimes, BROKER}, {SYS_futimesat, BROKER}, {SYS_inotify_init, BROKER},
#endif

    /* Threat: an ioctl such as chattr's changes a file that is open only for reading. */
    {SYS_ioctl, BROKER, {IS(1, TIOCGPTPEER)}},
    {SYS_ioctl, ALLOW, {IOCTL_TYPE('T')}},  /* terminals, and FIONREAD and its like */
    {SYS_ioctl, ALLOW, {IOCTL_TYPE(0x89)}}, /* sockets */
    {SYS_ioctl, ALLOW, {IS(1, FICLONE)}},
    {SYS_ioctl, ALLOW, {IS(1, FICLONERANGE)}},
    {SYS_ioctl, ALLOW, {IS(1, FS_IOC_FIEMAP)}},
    {SYS_ioctl, ALLOW, {IS(1, FS_IOC_GETFLAGS)}},
    {SYS_ioctl, FAIL(ENOTTY)},

    /* These reach any process of the same user. Pid 0 is the caller. */
    {SYS_prlimit64, ALLOW, {IS(0, 0)}}, {SYS_prlimit64, BROKER},
    {SYS_sched_setaffinity, ALLOW, {IS(0, 0)}}, {SYS_sched_setaffinity, BROKER},
    {SYS_sched_setparam, BROKER}, {SYS_sched_setscheduler, BROKER}, {SYS_sched_setattr, BROKER},
    {SYS_setpriority, BROKER}, {SYS_ioprio_set, BROKER},
    {SYS_prctl, PRETEND, {IS(0, PR_SET_DUMPABLE)}}, /* the broker must be able to read its arguments */

    /* System V objects and message queues are the host's. */
    {SYS_shmget, REFUSE}, {SYS_shmat, REFUSE}, {SYS_shmctl, REFUSE},
    {SYS_semget, REFUSE}, {SYS_semop, REFUSE}, {SYS_semtimedop, REFUSE}, {SYS_semctl, REFUSE},
    {SYS_msgget, REFUSE}, {SYS_msgsnd, REFUSE}, {SYS_msgrcv, REFUSE}, {SYS_msgctl, REFUSE},
    {SYS_mq_open, REFUSE}, {SYS_mq_unlink, REFUSE},

    {SYS_socket, BROKER},
    {SYS_socketpair, BROKER, {{1, 0xe, SOCK_DGRAM}}}, /* and SOCK_RAW, which means the same */
    {SYS_bind, BROKER}, {SYS_listen, BROKER}, {SYS_connect, BROKER},
    /* Threat: TCP Fast Open connects with no call to connect, or long after it. */
    {SYS_sendto, FAIL(EOPNOTSUPP), {HAS(3, MSG_FASTOPEN)}},
    {SYS_sendto, ALLOW, {IS(5, 0)}},
    {SYS_sendto, BROKER},
};

#define OPTION(level, name, action) {SYS_setsockopt, action, {IS(1, level), IS(2, name)}}

/* Not under --host-network. */
static const struct row network_rows[] = {
    /* Fast Open again. */
    {SYS_sendmsg, FAIL(EOPNOTSUPP), {HAS(2, MSG_FASTOPEN)}},
    {SYS_sendmmsg, FAIL(EOPNOTSUPP), {HAS(3, MSG_FASTOPEN)}},
    OPTION(IPPROTO_TCP, TCP_FASTOPEN_CONNECT, FAIL(EOPNOTSUPP)),

    /* Threat: a socket shares a port with a server of the host's, and takes its traffic. */
    OPTION(SOL_SOCKET, SO_REUSEPORT, PRETEND),
    OPTION(SOL_SOCKET, SO_REUSEADDR, BROKER),

    /* Threat: a source route or a multicast group sends packets to other machines. */
    OPTION(IPPROTO_IP, IP_TOS, ALLOW), OPTION(IPPROTO_IP, IP_TTL, ALLOW),
    OPTION(IPPROTO_IP, IP_PKTINFO, ALLOW), OPTION(IPPROTO_IP, IP_RECVERR, ALLOW),
    OPTION(IPPROTO_IP, IP_MTU_DISCOVER, ALLOW), OPTION(IPPROTO_IP, IP_BIND_ADDRESS_NO_PORT, ALLOW),
    {SYS_setsockopt, FAIL(ENOPROTOOPT), {IS(1, IPPROTO_IP)}},
    OPTION(IPPROTO_IPV6, IPV6_V6ONLY, ALLOW), OPTION(IPPROTO_IPV6, IPV6_TCLASS, ALLOW),
    OPTION(IPPROTO_IPV6, IPV6_UNICAST_HOPS, ALLOW), OPTION(IPPROTO_IPV6, IPV6_MULTICAST_HOPS, ALLOW),
    OPTION(IPPROTO_IPV6, IPV6_RECVPKTINFO, ALLOW), OPTION(IPPROTO_IPV6, IPV6_RECVERR, ALLOW),
    {SYS_setsockopt, FAIL(ENOPROTOOPT), {IS(1, IPPROTO_IPV6)}},
};
/* clang-format on */

/* Points the jump at `place` just past the program's present end, for when its test fails. */
static void land_here(filter *program, size_t place)
{
    assert(program->count - place - 1 <= UINT8_MAX);
    program->items[place].jf = (uint8_t)(program->count - place - 1);
}

static void emit_row(filter *program, const struct row *row, struct mediation options)
{
    size_t jumps[COUNT(row->tests)], count = 0;
    for (; count < COUNT(row->tests) && row->tests[count].mask; count++) {
        const struct test *test = &row->tests[count];
        load(program, LOW_HALF(test->argument));
        if (test->mask != UINT32_MAX)
            APPEND(program, (struct sock_filter)BPF_STMT(BPF_ALU | BPF_AND | BPF_K, test->mask));
        jumps[count] = program->count;
        skip(program, BPF_JEQ, test->value, 0, 0);
    }
    answer(program, row->action == REFUSE     ? options.refusal
                    : row->action == MAY_LIST ? (options.all_opens ? BROKER : ALLOW)
                                              : row->action);
    while (count--)
        land_here(program, jumps[count]);
}

static void emit_rows(filter *program, const struct row *row, size_t count,
                      struct mediation options)
{
    for (const struct row *end = row + count; row < end;) {
        size_t jump = program->count;
        uint32_t call = row->call;
        skip(program, BPF_JEQ, call, 0, 0);
        while (row < end && row->call == call)
            emit_row(program, row++, options);
        if (row[-1].tests[0].mask)
            answer(program, ALLOW);
        land_here(program, jump);
    }
}

filter filter_mediation(struct mediation options)
{
    filter program = {0};
    load(&program, NUMBER);
    emit_rows(&program, host_rows, COUNT(host_rows), options);
    if (!options.host_network)
        emit_rows(&program, network_rows, COUNT(network_rows), options);
    answer(&program, ALLOW);
    return program;
}
