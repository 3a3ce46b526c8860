/* Classic BPF programs for seccomp: compiled from a policy, put behind the floor, and evaluated. */
#pragma once

#include <linux/filter.h>
#include <linux/seccomp.h>

#include "seccomp/policy.h"

#if defined(__x86_64__)
#define NATIVE_ARCH AUDIT_ARCH_X86_64
#elif defined(__aarch64__)
#define NATIVE_ARCH AUDIT_ARCH_AARCH64
#else
#error "tsjail supports x86-64 and arm64"
#endif

enum { NR_FCHMODAT2 = 452 }; /* newer than some headers */

typedef LIST(struct sock_filter) filter;

filter filter_from_bytes(const void *bytes, size_t size);

/* The policy alone. It is safe only behind the floor. */
int filter_compile(const struct syscall_policy *policy, filter *compiled, struct error *error);

/* What differs between runs of one policy. */
struct filter_options {
    /*
     * Between loading the filter and exec, the launcher calls recvmsg, sendmsg, execve and
     * exit_group with this random value as a sixth argument, whatever the policy says of them. With
     * 0, the policy decides those calls too.
     */
    uint64_t launch_key;
    bool notify_exec; /* each execve goes to the supervisor, for the command rules */
    bool notify_memory, notify_cores; /* the calls that ask for these go to the supervisor */
    bool allowed_calls_wait; /* for the supervisor or the broker, and so can be interrupted */
    bool notify; /* refusals go to the supervisor, which names them and answers with their errno */
};

/* The floor, which no policy can lift, and then the policy. */
filter filter_assemble(const filter *compiled, struct filter_options options);

/* One program that asks `second` about each call that `first` allows. */
filter filter_chain(const filter *first, const filter *second);

struct mediation {
    uint32_t refusal; /* the answer for calls that should be named as denied */
    bool host_network;
    bool all_opens; /* go to the broker */
};

/* The last word under the landlock isolation: see mediation.c. It answers SECCOMP_RET_USER_NOTIF
 * for the calls that the broker makes. */
filter filter_mediation(struct mediation options);

/* Whether this process is in a jail. Only a syscall filter can make it seem so. */
bool is_under_floor(void);
bool floor_refuses(const struct seccomp_data *call);

/* The SECCOMP_RET_* value that the kernel would get from this program. */
uint32_t filter_evaluate(const filter *program, const struct seccomp_data *call);
