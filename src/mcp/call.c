/* The child process of one tool call. */
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/host.h"
#include "mcp/server.h"

static _Noreturn void become_tsjail(const strings *argv, const int fds[APPROVER_FD + 1],
                                    pid_t server)
{
    int high[APPROVER_FD + 1];
    for (int i = 0; i <= APPROVER_FD; i++)
        high[i] = fcntl(fds[i], F_DUPFD_CLOEXEC, APPROVER_FD + 1);
    for (int i = 0; i <= APPROVER_FD; i++)
        if (dup2(high[i], i) < 0)
            _exit(125);
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() == server)
        execv("/proc/self/exe", (char *const *)argv->items);
    _exit(125);
}

int call_start(struct call *call, const strings *argv, const char *input, struct error *error)
{
    int pair[2] = {-1, -1};
    pid_t server = getpid();
    AUTO_CLOSE in = memory_file(input, strlen(input));
    call->output = memory_file("", 0);
    call->errors = memory_file("", 0);
    bool ready = in >= 0 && call->output >= 0 && call->errors >= 0 &&
                 socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) == 0;
    AUTO_CLOSE theirs = pair[1];
    call->approver = pair[0];
    call->began_us = monotonic_us();
    call->pid = ready ? fork() : -1;
    if (call->pid == 0)
        become_tsjail(argv, (int[]){in, call->output, call->errors, theirs}, server);
    call->ended = call->pid < 0 ? -1 : (int)syscall(SYS_pidfd_open, call->pid, 0);
    if (call->ended >= 0)
        return 0;
    error_set_errno(error, "cannot start the call");
    if (call->pid > 0 && kill(call->pid, SIGKILL) == 0)
        waitpid(call->pid, NULL, 0);
    return -1;
}

json *call_finish(struct server *server, struct call *call)
{
    enum { MOST_BYTES = 256 << 20 };
    AUTO_BUFFER output = {0};
    AUTO_BUFFER errors = {0};
    int status = 1;
    waitpid(call->pid, &status, 0);
    read_from_start(call->output, &output, MOST_BYTES);
    read_from_start(call->errors, &errors, MOST_BYTES);
    return tool_result(server, json_get(call->request, "params"), status, &output, &errors);
}

void call_free(struct call *call)
{
    json_release(&call->request);
    close_fd(&call->ended);
    close_fd(&call->output);
    close_fd(&call->errors);
    close_fd(&call->approver);
    *call = (struct call){0};
}
