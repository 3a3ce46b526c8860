/*
 * Under --write, keeps the files that the host later runs read-only. A path that is absent can't
 * be mounted over without leaving a placeholder, so it is watched, and reported after the run.
 */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "plan/gitconfig.h"
#include "plan/parts.h"

enum { MOST_GIT_FOLDERS = 256, MOST_MODULE_DEPTH = 8 };

void plan_watch(struct plan *plan, const char *path, bool hidden)
{
    struct watched watched = {path, .hidden = hidden};
    watched.existed = lstat(path, &watched.status) == 0;
    APPEND(&plan->watched, watched);
}

bool watched_has_changed(const struct watched *watched)
{
    struct stat now;
    if (lstat(watched->path, &now) < 0)
        return watched->existed && !watched->hidden;
    return !watched->existed || now.st_ino != watched->status.st_ino ||
           (!watched->hidden &&
            memcmp(&now.st_ctim, &watched->status.st_ctim, sizeof now.st_ctim) != 0);
}

static bool user_made_writable(const struct plan *plan, const char *path)
{
    FOR_EACH(mount, &plan->mounts)
        if (mount->rank == RANK_USER && mount->writable && equal(mount->path, path))
            return true;
    return false;
}

static void protect(struct plan *plan, const char *path)
{
    struct resolved found;
    if (user_made_writable(plan, path))
        return;
    plan_watch(plan, path, false);
    int status = path_resolve(path, &found);
    if (status < 0 && errno == EACCES)
        APPEND(&plan->unreadable, path);
    if (status == 0 && plan_is_writable(plan, found.path) && !equal(found.path, plan->workspace))
        plan_cover(plan, (struct mount){MOUNT_SEAL, found.path, .is_folder = S_ISDIR(found.mode),
                                        .optional = true, .rank = RANK_PROTECT});
}

static void protect_git_folder(struct plan *plan, const char *folder, int *budget);

/* Not by HEAD, which a command can rename. */
static bool is_git_folder(const char *path)
{
    struct stat config;
    return (lstat(path_join(path, "config"), &config) == 0 && !S_ISDIR(config.st_mode)) ||
           path_exists(path_join(path, "commondir"));
}

/* A submodule's name may hold slashes, so its folder can lie deeper. */
static void protect_children(struct plan *plan, const char *parent, int depth, int *budget)
{
    strings names = {0};
    if (list_folder(AT_FDCWD, parent, &names) < 0 && errno == EACCES)
        APPEND(&plan->unreadable, parent);
    FOR_EACH(name, &names) {
        const char *child = path_join(parent, *name);
        if (--*budget < 0)
            return;
        if (is_git_folder(child))
            protect_git_folder(plan, child, budget);
        else if (depth < MOST_MODULE_DEPTH)
            protect_children(plan, child, depth + 1, budget);
    }
}

static void protect_git_folder(struct plan *plan, const char *folder, int *budget)
{
    strings names = split("hooks config config.worktree commondir gitdir", " ");
    FOR_EACH(name, &names)
        protect(plan, path_join(folder, *name));
    const char *tree = git_work_tree_of(folder);
    const char *hooks =
        git_config_value(path_join(folder, "config"), "core.hooksPath", folder, NULL);
    if (tree && !equal(tree, plan->workspace) && plan_is_writable(plan, tree))
        protect(plan, path_join(tree, ".git"));
    if (hooks)
        protect(plan, path_join(tree ?: plan->workspace, hooks));
    protect_children(plan, path_join(folder, "worktrees"), MOST_MODULE_DEPTH, budget);
    protect_children(plan, path_join(folder, "modules"), 0, budget);
}

void plan_protected_paths(const struct spec *spec, struct plan *plan)
{
    const char *dot_git = path_join(plan->workspace, ".git");
    int budget = MOST_GIT_FOLDERS;
    if (spec->workspace_mode != WORKSPACE_WRITE)
        return;
    FOR_EACH(entry, &spec->protect) {
        strings paths = path_expand(path_join(plan->workspace, entry->value));
        FOR_EACH(path, &paths)
            protect(plan, *path);
    }
    if (!equal(plan->git_folder, dot_git))
        protect(plan, dot_git);
    if (plan->git_folder)
        protect_git_folder(plan, plan->git_folder, &budget);
    if (budget < 0)
        APPEND(&plan->notices, arena_format("only the first %d submodules and worktrees have their "
                                            "hooks protected: --stage NAME has no such limit",
                                            MOST_GIT_FOLDERS));
}
