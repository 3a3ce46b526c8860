/* Syscalls that the filter sends here: refusals, to be named, and programs, to be judged. */
#include <errno.h>
#include <sys/syscall.h>

#include "run/parts.h"

/* Returns the errno to fail it with, or LET_IT_RUN. */
static int decide(struct run *run, const struct seccomp_notif *request)
{
    uint32_t action = filter_evaluate(&run->plan.filter, &request->data);
    bool starts_program = request->data.nr == SYS_execve || request->data.nr == SYS_execveat;
    if (action_allows(action))
        return starts_program && run->permission.policies.count ? judge_exec(run, request)
                                                                : LET_IT_RUN;
    struct denial *denial =
        result_add_denial(&run->result, "syscall", syscall_name(request->data.nr));
    denial->by_floor = floor_refuses(&request->data);
    return (action & SECCOMP_RET_ACTION_FULL) == SECCOMP_RET_ERRNO
               ? (int)(action & SECCOMP_RET_DATA)
               : EPERM;
}

void answer_notification(struct run *run)
{
    struct seccomp_notif request = {0};
    if (ioctl(run->listener, SECCOMP_IOCTL_NOTIF_RECV, &request) < 0)
        return;
    if (run->observe_call)
        run->observe_call(run->observer, &request.data);
    int cause = decide(run, &request);
    struct seccomp_notif_resp response = {.id = request.id, .error = -cause};
    if (cause == LET_IT_RUN)
        response = (struct seccomp_notif_resp){.id = request.id,
                                               .flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE};
    /* A call that a signal interrupted is made again, and then needs its approval still. */
    if (ioctl(run->listener, SECCOMP_IOCTL_NOTIF_SEND, &response) == 0 &&
        run->permission.grant_in_use)
        *run->permission.grant_in_use = "";
    run->permission.grant_in_use = NULL;
}
