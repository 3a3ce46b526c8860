/* Keeps the files that the host later runs read-only, or lists them for a stage to hold back. */
#include <string.h>
#include <sys/stat.h>

#include "base/host.h"
#include "base/path.h"
#include "base/text.h"
#include "plan/parts.h"
#include "trust/host_runs.h"

static bool user_made_writable(const struct plan *plan, const char *path)
{
    const struct mount *mount = plan_mount_at(&plan->mounts, path);
    return mount && mount->rank == RANK_USER && mount->writable;
}

static void protect(struct plan *plan, const struct host_path *file, enum rank rank)
{
    struct stat status;
    if (file->use != HOST_LISTS)
        APPEND(&plan->host_runs, file->path);
    if (!plan_is_writable(plan, file->path) ||
        (rank == RANK_PROTECT && user_made_writable(plan, file->path)))
        return;
    if (file->use == HOST_FOLLOWS) {
        plan_pin_link(plan, file->path);
        return;
    }
    bool sealed = file->use == HOST_RUNS && lstat(file->path, &status) == 0;
    plan_watch(plan,
               (struct watched){file->path, .is_glob = file->use == HOST_LISTS, .sealed = sealed});
    if (sealed)
        plan_cover(plan,
                   (struct mount){MOUNT_SEAL, file->path, .is_folder = S_ISDIR(status.st_mode),
                                  .optional = true, .rank = rank});
}

/* The run's own profiles, policies and programs decide what the next run may do. */
static void add_configuration(const struct plan *plan, struct host_runs *found)
{
    const char *self = path_real("/proc/self/exe");
    FOR_EACH(path, &plan->config_paths)
        host_runs_add(found, *path, HOST_RUNS);
    host_runs_add(found, self, HOST_RUNS);
    host_runs_add(found, path_join(path_parent(self), "tsjail-scope"), HOST_RUNS);
    host_runs_add(found, path_join(path_parent(self), TO_LIBEXEC "/tsjail-scope"), HOST_RUNS);
}

static void add_listed(const struct spec *spec, struct plan *plan, struct host_runs *found)
{
    FOR_EACH(entry, &spec->protect) {
        const char *pattern =
            path_normal(plan->workspace, starts_with(entry->value, "~/")
                                             ? path_join(plan->home, entry->value + 2)
                                             : with_workspace(entry->value, plan->workspace));
        strings paths = path_expand_all(pattern, &found->unreadable);
        if (strchr(entry->value, ' ') && (!paths.count || !path_exists(paths.items[0])))
            APPEND(&plan->notices,
                   arena_format("%s: there is no \"%s\" to protect: give each path on its own",
                                entry->origin.place, entry->value));
        if (strpbrk(entry->value, "*?[") && plan_is_writable(plan, pattern))
            plan_watch(plan, (struct watched){pattern, .is_glob = true});
        else if (!paths.count)
            APPEND(&paths, pattern);
        FOR_EACH(path, &paths)
            host_runs_add(found, *path, HOST_RUNS);
        if (path_within(pattern, plan->workspace))
            APPEND(&plan->protected_globs, path_relative(pattern, plan->workspace));
    }
}

static strings writable_on_host(const struct plan *plan)
{
    strings paths = {0};
    FOR_EACH(mount, &plan->mounts)
        if (mount->writable &&
            (mount->kind == MOUNT_BIND || (mount->kind == MOUNT_OVERLAY && !plan->scratch)))
            APPEND(&paths, mount->path);
    return paths;
}

void plan_protected_paths(const struct spec *spec, struct plan *plan)
{
    struct host_runs found = {plan->workspace};
    plan->writable = writable_on_host(plan);
    if (!plan->writable.count)
        return;
    add_configuration(plan, &found);
    size_t configuration = found.paths.count;
    add_listed(spec, plan, &found);
    /* A new .git would bring hooks. A stage finds those by their names. */
    if (plan_is_writable(plan, plan->workspace) && !path_exists(path_join(plan->workspace, ".git")))
        host_runs_add(&found, path_join(plan->workspace, ".git"), HOST_RUNS);
    host_runs_add_git(&found, plan->workspace);
    FOR_EACH(path, &plan->writable)
        host_runs_add_git(&found, *path);
    for (size_t i = 0; i < found.paths.count; i++)
        protect(plan, &found.paths.items[i], i < configuration ? RANK_CONFIG : RANK_PROTECT);
    plan->unreadable = found.unreadable;
    if (found.incomplete)
        APPEND(&plan->notices, HOST_RUNS_INCOMPLETE);
}
