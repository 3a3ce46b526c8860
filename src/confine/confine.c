#include "confine/confine.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <sys/capability.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/host.h"
#include "confine/landlock.h"
#include "confine/memory.h"
#include "spec/builtin.h"

static bool is_confined;

#ifdef TSJAIL_SANITIZED
/* The leak check at exit makes syscalls that no filter here allows. */
__attribute__((visibility("default"))) int __lsan_is_turned_off(void);
int __lsan_is_turned_off(void)
{
    return is_confined;
}
#endif

int confine_syscalls(const char *policy)
{
    const struct builtin_file *compiled = builtin_named(policy);
    struct sock_fprog code = {(unsigned short)(compiled->size / sizeof *code.filter),
                              (struct sock_filter *)compiled->bytes};
    is_confined = true;
    return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0
               ? -1
               : (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &code);
}

int confine_capabilities(void)
{
    cap_t none = must_allocate(cap_init());
    int status = cap_set_proc(none);
    cap_free(none);
    return status;
}

/* Root keeps what lets it handle other users' files, and can't make a device or load a module. */
static int keep_file_capabilities(void)
{
    cap_t held = must_allocate(cap_get_proc());
    for (cap_value_t value = 0; value < cap_max_bits(); value++)
        for (cap_flag_t set = CAP_EFFECTIVE; set <= CAP_INHERITABLE; set++)
            if (value > CAP_FSETID && value != CAP_LEASE)
                cap_set_flag(held, set, 1, &value, CAP_CLEAR);
    int status = cap_set_proc(held);
    cap_free(held);
    return status;
}

int confine_to_files(const char *policy, const strings *writable)
{
    return keep_file_capabilities() < 0 || (writable->count && landlock_only_write(writable) < 0)
               ? -1
               : confine_syscalls(policy);
}

static int isolate_helper(pid_t parent, int socket, const int *kept, size_t count)
{
    LIST(int) fds = {0};
    for (size_t i = 0; i <= count; i++)
        APPEND(&fds, i < count ? kept[i] : socket);
    for (int fd = 0; fd < 3; fd++) {
        size_t i = 0;
        while (i < count && kept[i] != fd)
            i++;
        if (i == count)
            close(fd);
    }
    /* Threat: a core dump writes a file for it. A limit of 1 stops those that are piped as well. */
    if (setrlimit(RLIMIT_CORE, &(struct rlimit){1, 1}) < 0 && prctl(PR_SET_DUMPABLE, 0) < 0)
        return -1;
    return close_all_except(fds.items, fds.count) < 0 || unmap_shared_memory() < 0 ||
                   prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 || getppid() != parent
               ? -1
               : 0;
}

pid_t fork_helper(int *socket, const int *kept, size_t count)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        return -1;
    signal(SIGCHLD, SIG_DFL); /* if it were ignored, end_helper could hit a reused pid */
    pid_t parent = getpid(), pid = fork();
    *socket = ends[pid == 0];
    close_fd(&ends[pid != 0]);
    if (pid < 0)
        close_fd(socket);
    if (pid == 0 && isolate_helper(parent, *socket, kept, count) < 0)
        _exit(1);
    return pid;
}

void end_helper(pid_t *pid)
{
    if (*pid > 0 && kill(*pid, SIGKILL) == 0)
        waitpid(*pid, NULL, 0);
    *pid = 0;
}

void end_child(pid_t pid, int patience_ms)
{
    AUTO_CLOSE ended = (int)syscall(SYS_pidfd_open, pid, 0);
    kill(pid, SIGCONT);
    if (ended >= 0 && !wait_until(ended, POLLIN, monotonic_us() + patience_ms * INT64_C(1000), -1))
        kill(pid, SIGKILL);
    waitpid(pid, NULL, 0);
}

int run_confined(const struct confined_task *task, strings *answer)
{
    AUTO_CLOSE socket = -1;
    AUTO_CLOSE file = memory_file("", 0);
    struct confined_task own = *task;
    APPEND(&own.kept_fds, file);
    pid_t pid = file < 0 ? -1 : fork_helper(&socket, own.kept_fds.items, own.kept_fds.count);
    if (pid == 0) {
        if (confine_to_files(task->policy, &task->writable) < 0)
            _exit(1);
        strings words = task->run(task->context);
        _exit(write_words(file, &words) < 0 || write(socket, "", 1) < 0);
    }
    if (pid < 0)
        return -1;
    /* The byte says that the answer is whole. */
    bool answered = read(socket, &(char){0}, 1) == 1;
    end_helper(&pid);
    errno = ECHILD;
    return answered ? read_words(file, answer) : -1;
}
