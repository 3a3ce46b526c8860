#include "plan/plan.h"

#include <inttypes.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/host.h"
#include "base/path.h"
#include "base/units.h"
#include "plan/parts.h"

int usable_landlock_abi(void)
{
    enum { ASK_VERSION = 1 };
    long abi = syscall(SYS_landlock_create_ruleset, NULL, 0, ASK_VERSION);
    /* The first version forbids every rename between folders, which breaks ordinary work. */
    return abi >= 2 ? (int)abi : 0;
}

static void plan_host_network(struct plan *plan)
{
    static const char *const files[] = {"/etc/resolv.conf", "/etc/hosts"};
    struct resolved found;
    for (size_t i = 0; plan->host_network && i < COUNT(files); i++)
        if (path_resolve(files[i], &found) == 0)
            plan_show(plan, &found, (struct mount){MOUNT_BIND, .rank = RANK_SYSTEM},
                      &(struct error){0});
    if (plan->host_network && plan->landlock_abi < 6)
        APPEND(&plan->notices, "under --host-network the host's abstract sockets can be reached: "
                               "only Linux 6.12 and later keep them out");
}

static int plan_files(const struct spec *spec, struct plan *plan, struct error *error)
{
    plan_skeleton(plan);
    if (plan_shown_paths(spec, plan, error) < 0)
        return -1;
    plan_host_network(plan);
    plan_toolchains(spec, plan);
    plan_git(spec, plan);
    plan_protected_paths(spec, plan);
    if (plan_hidden_paths(spec, plan, error) < 0)
        return -1;
    plan_order_mounts(plan);
    return 0;
}

int plan_begin(const struct spec *spec, struct plan *plan, struct error *error)
{
    *plan = (struct plan){
        .user = caller_name(),
        .uid_map = arena_format("%u %u 1", geteuid(), geteuid()),
        .gid_map = arena_format("%u %u 1", getegid(), getegid()),
        .tmp_size = arena_format("%" PRId64, spec->tmp_size == NONE ? 0 : spec->tmp_size),
        .scratch = spec->workspace_mode == WORKSPACE_SCRATCH,
        .host_network = spec->host_network,
        .landlock_abi = usable_landlock_abi(),
    };
    FOR_EACH(notice, &spec->notices)
        APPEND(&plan->notices, *notice);
    return plan_workspace(spec, plan, error);
}

int plan_build(const struct spec *spec, const strings *files_read, struct plan *plan,
               struct error *error)
{
    FOR_EACH(path, files_read)
        APPEND(&plan->config_paths, *path);
    FOR_EACH(path, &spec->config_paths)
        APPEND(&plan->config_paths, *path);
    if (plan_descriptors(spec, plan, error) < 0 || plan_syscalls(spec, plan, error) < 0)
        return -1;

    path_remember_folders(true); /* the jail refuses a folder that has since become a link */
    int status = plan_files(spec, plan, error);
    if (status == 0) {
        plan_environment(spec, plan);
        plan_command(spec, plan);
    }
    path_remember_folders(false);
    return status;
}
