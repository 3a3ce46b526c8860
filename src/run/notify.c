/* Syscalls that the filter refuses come here, to be named in the result before they fail. */
#include <errno.h>
#include <sys/ioctl.h>

#include "run/parts.h"

static int errno_for(const struct run *run, const struct seccomp_data *call)
{
    uint32_t action = filter_evaluate(&run->plan.filter, call);
    return (action & SECCOMP_RET_ACTION_FULL) == SECCOMP_RET_ERRNO
               ? (int)(action & SECCOMP_RET_DATA)
               : EPERM;
}

void answer_notification(struct run *run)
{
    struct seccomp_notif request = {0};
    if (ioctl(run->listener, SECCOMP_IOCTL_NOTIF_RECV, &request) < 0)
        return;
    struct seccomp_notif_resp response = {.id = request.id,
                                          .error = -errno_for(run, &request.data)};
    result_add_denial(&run->result, "syscall", syscall_name(request.data.nr));
    ioctl(run->listener, SECCOMP_IOCTL_NOTIF_SEND, &response);
}
