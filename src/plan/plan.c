#include "plan/plan.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/host.h"
#include "base/path.h"
#include "base/text.h"
#include "base/units.h"
#include "plan/parts.h"

static int check_kept_fd(int fd, struct error *error)
{
    struct stat status;
    /* tsjail's own descriptors are all close-on-exec, so one that is was not the caller's. */
    if (fcntl(fd, F_GETFD) != 0 || fstat(fd, &status) < 0) {
        error_set(error, "descriptor %d is not open", fd);
        return with_hint(error, "open it in the caller, as in %d<file", fd);
    }
    if (S_ISDIR(status.st_mode)) {
        error_set(error, "descriptor %d is a folder, which would lead out of the jail", fd);
        return with_hint(error, "show the folder with --ro or --rw");
    }
    if (isatty(fd)) {
        error_set(error, "descriptor %d is a terminal, which is never handed over", fd);
        return with_hint(error, "pass a pipe or a file");
    }
    return 0;
}

static int plan_descriptors(const struct spec *spec, struct plan *plan, struct error *error)
{
    if (spec->result_fd != NONE && fcntl((int)spec->result_fd, F_SETFD, FD_CLOEXEC) < 0)
        return fail(error, "--result-fd: descriptor %d is not open", (int)spec->result_fd);
    FOR_EACH(entry, &spec->keep_fds) {
        int64_t fd = -1;
        parse_count(entry->value, &fd);
        if (check_kept_fd((int)fd, error) < 0)
            return with_place(error, "%s", entry->origin.place);
        APPEND(&plan->kept_fds, (int)fd);
    }
    return 0;
}

strings plan_places_for(const struct plan *plan, const char *program)
{
    strings places = {0};
    if (strchr(program, '/')) {
        APPEND(&places, program);
    } else if (*program) {
        strings folders = split(plan_variable(plan, "PATH"), ":");
        FOR_EACH(folder, &folders)
            APPEND(&places, path_join(*folder, program));
    }
    return places;
}

static const char *find_shell(const struct plan *plan)
{
    strings places = plan_places_for(plan, "bash");
    APPEND(&places, "/bin/bash");
    FOR_EACH(place, &places)
        if (access(*place, X_OK) == 0 && plan_shows(plan, path_real(*place)))
            return *place;
    return "/bin/sh";
}

static void plan_command(const struct spec *spec, struct plan *plan)
{
    if (spec->script) {
        APPEND(&plan->programs, find_shell(plan));
        APPEND(&plan->argv, path_name(plan->programs.items[0]));
        APPEND(&plan->argv, "-c");
        APPEND(&plan->argv, spec->script);
    } else if (spec->argv.count) {
        plan->argv = spec->argv;
        plan->programs = plan_places_for(plan, spec->argv.items[0]);
    }
}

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
    if (plan_workspace(spec, plan, error) < 0)
        return -1;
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

int plan_build(const struct spec *spec, const strings *files_read, struct plan *plan,
               struct error *error)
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
