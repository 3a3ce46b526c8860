/* The host's paths that the jail shows: the workspace, the system, --ro and --rw. */
#include <errno.h>
#include <mntent.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/path.h"
#include "base/text.h"
#include "plan/parts.h"

static strings kernel_mounts(void)
{
    strings
        found = {0},
        types = split(
            "proc sysfs cgroup cgroup2 debugfs tracefs securityfs configfs efivarfs binfmt_misc",
            " ");
    FILE *table = setmntent("/proc/self/mounts", "re");
    APPEND(&found, table ? "/proc" : "/");
    for (const struct mntent *entry; table && (entry = getmntent(table));)
        if (strings_contain(&types, entry->mnt_type))
            APPEND(&found, arena_copy(entry->mnt_dir));
    if (table)
        endmntent(table);
    return found;
}

/* A command that could write there would raise its own limits or, as root, set sysctls. */
static const char *kernel_filesystem_at(struct plan *plan, const char *path)
{
    if (!plan->kernel_mounts.count)
        plan->kernel_mounts = kernel_mounts();
    FOR_EACH(mount, &plan->kernel_mounts)
        if (path_within(*mount, path) || path_within(path, *mount))
            return *mount;
    return NULL;
}

static int add_bind(struct plan *plan, struct mount bind, struct error *error)
{
    const struct mount *over = plan_mount_over(&plan->mounts, bind.path);
    if (equal(bind.path, "/")) {
        error_set(error, "/ cannot be shown whole");
        return with_hint(error, "name the folders that the command needs");
    }
    if (path_within(bind.path, "/proc") || path_within(bind.path, "/dev/pts") ||
        equal(bind.path, "/dev")) {
        error_set(error, "the host's %s cannot be shown", bind.path);
        return with_hint(error, "the jail has its own");
    }
    if (bind.rank == RANK_USER && over && over->kind == MOUNT_OVERLAY &&
        equal(bind.path, plan->workspace)) {
        bind.kind = MOUNT_OVERLAY; /* --ro keeps the layer in view, and stops writes to it */
        bind.optional = false;
    }
    if (bind.rank == RANK_USER && bind.kind == MOUNT_OVERLAY && bind.writable) {
        error_set(error, "%s is the workspace, whose writes go to a layer", bind.path);
        return with_hint(error, "drop the option, or change --workspace-mode");
    }
    const char *controls =
        bind.writable && bind.kind == MOUNT_BIND ? kernel_filesystem_at(plan, bind.path) : NULL;
    if (controls) {
        error_set(error, "%s controls the kernel, so %s cannot be writable", controls, bind.path);
        return with_hint(error, "use --ro");
    }
    plan_add(plan, bind);
    return 0;
}

int plan_show(struct plan *plan, const struct resolved *found, struct mount bind,
              struct error *error)
{
    const char *planted = trust_planted_link(&plan->trust, found);
    if (planted && (bind.writable || !plan_shows(plan, found->path)))
        return trust_check_links(&plan->trust, found, error);
    if (S_ISCHR(found->mode) || S_ISBLK(found->mode)) {
        error_set(error, "%s is a device, and the jail gets none of the host's", found->path);
        return with_hint(error, "drop the option");
    }
    /* A planted link could lead through others, only to have the jail show what they say. */
    FOR_EACH(link, &found->links) {
        plan_add(plan, (struct mount){MOUNT_LINK, link->path, link->text, .rank = bind.rank});
        if (link->path == planted)
            break;
    }
    bind.path = found->path;
    bind.is_folder = S_ISDIR(found->mode);
    return bind.rank == RANK_TOOLCHAIN && plan_shows(plan, bind.path) ? 0
                                                                      : add_bind(plan, bind, error);
}

static int show_path(struct plan *plan, const char *path, struct mount bind, struct error *error)
{
    struct resolved found;
    if (path_resolve(path, &found) == 0)
        return plan_show(plan, &found, bind, error);
    if (bind.optional && (errno == ENOENT || errno == ENOTDIR || errno == EACCES))
        return 0;
    /* Or the error would suggest names from the folder that a planted link leads to. */
    int cause = errno;
    if (trust_check_links(&plan->trust, &found, error) < 0)
        return -1;
    errno = cause;
    return fail_path(error, path);
}

static int show_all(struct plan *plan, const entries *list, struct mount bind, struct error *error)
{
    FOR_EACH(entry, list) {
        bool dashed = entry->value[0] == '-';
        const char *pattern = entry_path(plan, entry);
        strings paths = path_expand(pattern);
        bind.optional = dashed || bind.rank == RANK_SYSTEM;
        if (!paths.count && !bind.optional)
            APPEND(&paths, pattern);
        /* A built-in path that can't be shown is left out: the caller did not ask for it. */
        FOR_EACH(path, &paths)
            if (show_path(plan, *path, bind, entry->origin.by_user ? error : &(struct error){0}) <
                    0 &&
                entry->origin.by_user)
                return with_place(error, "%s", entry->origin.place);
    }
    return 0;
}

int plan_shown_paths(const struct spec *spec, struct plan *plan, struct error *error)
{
    struct mount workspace = {MOUNT_BIND, plan->workspace, .is_folder = true,
                              .writable = spec->workspace_mode != WORKSPACE_RO,
                              .rank = RANK_WORKSPACE};
    if (plan->workspace_is_empty)
        workspace.kind = plan->scratch ? MOUNT_PRIVATE : MOUNT_FOLDER;
    else if (spec_overlays_workspace(spec))
        workspace.kind = MOUNT_OVERLAY;
    if (add_bind(plan, workspace, error) < 0)
        return with_place(error, "the workspace");
    struct mount system = {MOUNT_BIND, .rank = RANK_SYSTEM};
    struct mount ro = {MOUNT_BIND, .rank = RANK_USER};
    struct mount rw = {MOUNT_BIND, .writable = true, .rank = RANK_USER};
    /* --ro comes last, so that it wins a path that --rw names too. */
    if (show_all(plan, &spec->system_paths, system, error) < 0 ||
        show_all(plan, &spec->rw, rw, error) < 0)
        return -1;
    return show_all(plan, &spec->ro, ro, error);
}
