/* The host's paths that the jail shows: the workspace, the system, --ro and --rw. */
#include <errno.h>
#include <mntent.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/path.h"
#include "base/text.h"
#include "plan/parts.h"

/* A command that could write there would raise its own limits or, as root, set sysctls. */
static const char *kernel_filesystem_at(const char *path)
{
    strings types = split(
        "proc sysfs cgroup cgroup2 debugfs tracefs securityfs configfs efivarfs binfmt_misc", " ");
    FILE *table = setmntent("/proc/self/mounts", "re");
    const char *found = table ? NULL : "/proc";
    for (const struct mntent *entry; !found && (entry = getmntent(table));)
        if (strings_contain(&types, entry->mnt_type) &&
            (path_within(entry->mnt_dir, path) || path_within(path, entry->mnt_dir)))
            found = arena_copy(entry->mnt_dir);
    if (table)
        endmntent(table);
    return found;
}

int check_links(const struct resolved *found, const strings *writable, struct error *error)
{
    FOR_EACH(link, &found->links)
        FOR_EACH(folder, writable)
            if (path_within(link->path, *folder) && !path_within(found->path, *folder)) {
                error_set(error, "%s is a link out of %s, which a command could have planted",
                          link->path, *folder);
                return with_hint(error, "if you mean %s, name that path", found->path);
            }
    return 0;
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
        error_set(error, "%s is the workspace, whose writes go to a layer", bind.path);
        return with_hint(error, "drop the option, or change --workspace-mode");
    }
    const char *controls =
        bind.writable && bind.kind == MOUNT_BIND ? kernel_filesystem_at(bind.path) : NULL;
    if (controls) {
        error_set(error, "%s controls the kernel, so %s cannot be writable", controls, bind.path);
        return with_hint(error, "use --ro");
    }
    APPEND(&plan->mounts, bind);
    return 0;
}

int plan_show(struct plan *plan, const struct resolved *found, struct mount bind,
              struct error *error)
{
    if (check_links(found, &plan->written_folders, error) < 0)
        return -1;
    if (S_ISCHR(found->mode) || S_ISBLK(found->mode)) {
        error_set(error, "%s is a device, and the jail gets none of the host's", found->path);
        return with_hint(error, "drop the option");
    }
    FOR_EACH(link, &found->links)
        APPEND(&plan->mounts,
               (struct mount){MOUNT_LINK, link->path, link->text, .rank = bind.rank});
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
    return bind.optional && (errno == ENOENT || errno == ENOTDIR || errno == EACCES)
               ? 0
               : fail_path(error, path);
}

bool plan_commands_write(const struct plan *plan, const char *path)
{
    FOR_EACH(folder, &plan->written_folders)
        if (path_within(path, *folder))
            return true;
    return false;
}

static int show_all(struct plan *plan, const entries *list, struct mount bind, struct error *error)
{
    FOR_EACH(entry, list) {
        bool dashed = entry->value[0] == '-';
        const char *pattern = expand_workspace(plan, entry->value + dashed);
        strings paths = path_expand(pattern);
        bind.optional = dashed || bind.rank == RANK_SYSTEM;
        if (!paths.count && !bind.optional)
            APPEND(&paths, pattern);
        FOR_EACH(path, &paths)
            if (show_path(plan, *path, bind, error) < 0)
                return with_place(error, "%s", entry->origin.place);
    }
    return 0;
}

/* The workspace counts even when it is read-only now: the last run's may not have been. */
static strings folders_that_commands_write(const struct spec *spec, const struct plan *plan)
{
    strings folders = {0};
    APPEND(&folders, plan->workspace);
    FOR_EACH(entry, &spec->rw) {
        strings paths =
            path_expand(expand_workspace(plan, entry->value + (entry->value[0] == '-')));
        FOR_EACH(path, &paths)
            APPEND(&folders, path_real(*path));
    }
    return folders;
}

int plan_shown_paths(const struct spec *spec, struct plan *plan, struct error *error)
{
    plan->written_folders = folders_that_commands_write(spec, plan);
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
