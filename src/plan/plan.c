#include "plan/plan.h"

#include <errno.h>
#include <inttypes.h>
#include <sched.h>
#include <string.h>
#include <unistd.h>

#include "base/host.h"
#include "base/units.h"
#include "confine/landlock.h"
#include "plan/internal.h"
#include "spec/builtin.h"

/* Without namespaces, only the calls of the default policy are known to be contained. */
static filter within_default(const filter *policy)
{
    const struct builtin_file *compiled = builtin_named("default.bpf");
    filter ceiling = filter_from_bytes(compiled->bytes, compiled->size);
    return policy->count == ceiling.count && !memcmp(policy->items, ceiling.items, compiled->size)
               ? ceiling
               : filter_chain(policy, &ceiling);
}

static filter assemble(const struct plan *plan, const filter *policy, struct filter_options options)
{
    if (!plan_is_landlock(plan))
        return filter_assemble(policy, options);
    filter bounded = within_default(policy), first = filter_assemble(&bounded, options);
    filter last = filter_mediation(
        (struct mediation){options.notify ? SECCOMP_RET_USER_NOTIF : SECCOMP_RET_ERRNO | EPERM,
                           plan->grants->spec->host_network, plan->broker_lists});
    return filter_chain(&first, &last);
}

static bool has_fewer_cores(const struct spec *spec)
{
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof cores, &cores) == 0 &&
           spec->cpus <= (CPU_COUNT(&cores) - 1) * INT64_C(1000);
}

static void plan_filters(struct plan *plan)
{
    struct sock_filter refuse = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM);
    const filter nothing = {&refuse, 1}, *policy = &plan->grants->syscalls;
    random_bytes(&plan->launch_key, sizeof plan->launch_key);
    struct filter_options options = {.launch_key = plan->launch_key};
    plan->filter = assemble(plan, policy, options);
    options.notify = true;
    options.notify_exec = plan->grants->policies.count > 0;
    options.notify_memory = plan->grants->spec->memory != NONE;
    options.notify_cores = has_fewer_cores(plan->grants->spec);
    options.allowed_calls_wait = options.notify_exec || plan_is_landlock(plan);
    plan->notifying_filter = assemble(plan, plan->notify_all ? &nothing : policy, options);
    plan->needs_listener = plan->notify_all || options.notify_exec || plan_is_landlock(plan);
}

static int plan_files(struct plan *plan, struct error *error)
{
    if (plan->grants->spec->isolation == ISOLATION_LANDLOCK) {
        plan_private_folder(plan);
        return plan_rules(plan, error);
    }
    plan_skeleton(plan);
    plan_granted_paths(plan);
    plan_text_files(plan);
    if (plan->grants->rootfs && plan_rootfs(plan, error) < 0)
        return -1;
    plan_order_mounts(plan);
    return 0;
}

const struct plan *plan_build(const struct grants *grants, struct plan_options options,
                              struct error *error)
{
    const struct spec *spec = grants->spec;
    struct plan *plan = arena_alloc(sizeof *plan);
    *plan = (struct plan){
        .grants = grants,
        .workspace = grants->workspace,
        .cwd = grants->cwd,
        .home = grants->home,
        .notify_all = options.notify_all,
        .private_folder =
            grants->spec->isolation == ISOLATION_LANDLOCK ? options.private_folder : NULL,
        .uid_map = arena_format("%u %u 1", spec_user(spec).uid, geteuid()),
        .gid_map = arena_format("%u %u 1", spec_user(spec).gid, getegid()),
        .tmp_size = arena_format("%" PRId64, spec->tmp_size == NONE ? 0 : spec->tmp_size),
        .scratch = spec->workspace_mode == WORKSPACE_SCRATCH,
        .landlock_abi = usable_landlock_abi(),
    };
    if (plan_files(plan, error) < 0)
        return NULL;
    plan_environment(plan);
    plan_command(plan);
    plan_executables(plan);
    plan_filters(plan);
    if (spec->host_network && plan->landlock_abi < 6)
        APPEND(&plan->notices, "under --host-network the host's abstract sockets can be reached: "
                               "only Linux 6.12 and later keep them out");
    return plan;
}

const struct plan *plan_with_covers(const struct plan *plan, const covers *list,
                                    struct error *error)
{
    struct plan *covered = arena_alloc(sizeof *covered);
    covers *own = arena_alloc(sizeof *own);
    *own = *list;
    *covered = *plan;
    covered->mounts = (mounts){0};
    covered->covers = own;
    return plan_files(covered, error) < 0 ? NULL : covered;
}
