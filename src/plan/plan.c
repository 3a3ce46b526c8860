#include "plan/plan.h"

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

#include "base/host.h"
#include "base/units.h"
#include "confine/landlock.h"
#include "plan/internal.h"

static void plan_filters(struct plan *plan, bool notify_all)
{
    struct sock_filter refuse = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM);
    const filter nothing = {&refuse, 1}, *policy = &plan->grants->syscalls;
    random_bytes(&plan->launch_key, sizeof plan->launch_key);
    struct filter_options options = {.launch_key = plan->launch_key};
    plan->filter = filter_assemble(policy, options);
    options.notify = true;
    options.notify_exec = plan->grants->policies.count > 0;
    plan->notifying_filter = filter_assemble(notify_all ? &nothing : policy, options);
    plan->needs_listener = notify_all || options.notify_exec;
}

const struct plan *plan_build(const struct grants *grants, bool notify_all)
{
    const struct spec *spec = grants->spec;
    struct plan *plan = arena_alloc(sizeof *plan);
    *plan = (struct plan){
        .grants = grants,
        .uid_map = arena_format("%u %u 1", geteuid(), geteuid()),
        .gid_map = arena_format("%u %u 1", getegid(), getegid()),
        .tmp_size = arena_format("%" PRId64, spec->tmp_size == NONE ? 0 : spec->tmp_size),
        .scratch = spec->workspace_mode == WORKSPACE_SCRATCH,
        .landlock_abi = usable_landlock_abi(),
    };
    plan_skeleton(plan);
    plan_granted_paths(plan);
    plan_git_files(plan);
    plan_order_mounts(plan);
    plan_environment(plan);
    plan_command(plan);
    plan_executables(plan);
    plan_filters(plan, notify_all);
    if (spec->host_network && plan->landlock_abi < 6)
        APPEND(&plan->notices, "under --host-network the host's abstract sockets can be reached: "
                               "only Linux 6.12 and later keep them out");
    return plan;
}
