/* Makes git work inside: the user's name, and a repository that lies outside the workspace. */
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/host.h"
#include "base/path.h"
#include "base/text.h"
#include "plan/gitconfig.h"
#include "plan/parts.h"

/* The real path that a one-line file names, after `prefix`; NULL if it names none. */
static const char *pointed_to(const char *file, const char *prefix)
{
    char text[PATH_MAX];
    if (read_file_at(AT_FDCWD, file, text, sizeof text) <= 0 || !starts_with(text, prefix))
        return NULL;
    return path_real(path_join(path_parent(file), trim(text + strlen(prefix))));
}

const char *git_work_tree_of(const char *git_folder)
{
    const char *tree =
        git_config_value(path_join(git_folder, "config"), "core.worktree", NULL, NULL);
    return tree ? path_real(path_join(git_folder, tree)) : NULL;
}

/*
 * A .git file is workspace content, and could name any folder. It counts only if that folder,
 * which the command could not write to, names this workspace in return.
 */
static const char *repository_behind(const char *pointer, const char *target)
{
    const char *siblings = path_parent(target);
    if (equal(path_name(siblings), "worktrees") &&
        equal(pointed_to(path_join(target, "gitdir"), ""), pointer))
        return path_parent(siblings);
    return equal(git_work_tree_of(target), path_parent(pointer)) ? target : NULL;
}

static void find_repository(const struct spec *spec, struct plan *plan)
{
    const char *dot_git = path_join(plan->workspace, ".git");
    struct stat status;
    if (plan->workspace_is_empty || lstat(dot_git, &status) < 0)
        return;
    const char *target = S_ISREG(status.st_mode) ? pointed_to(dot_git, "gitdir: ") : NULL;
    plan->git_folder = S_ISDIR(status.st_mode) ? dot_git
                       : target && !plan_commands_write(plan, target)
                           ? repository_behind(dot_git, target)
                           : NULL;
    if (!plan->git_folder && target && path_within(target, plan->workspace))
        plan->git_folder = target;
    if (!plan->git_folder || path_within(plan->git_folder, plan->workspace))
        return;
    if (!path_exists(path_join(plan->git_folder, "objects")) ||
        !path_exists(path_join(plan->git_folder, "HEAD"))) {
        plan->git_folder = NULL;
        return;
    }
    APPEND(&plan->mounts, (struct mount){MOUNT_BIND, plan->git_folder, .is_folder = true,
                                         .writable = spec->workspace_mode == WORKSPACE_WRITE,
                                         .rank = RANK_WORKSPACE});
}

static void add_identity(struct buffer *config, const struct plan *plan, const char *key)
{
    const char *name = arena_format("user.%s", key);
    const char *value = git_config_value(path_join(path_parent(config_folder()), "git/config"),
                                         name, plan->git_folder, NULL);
    value = git_config_value(path_join(caller_home(), ".gitconfig"), name, plan->git_folder, value);
    if (!value)
        return;
    buffer_format(config, "\t%s = \"", key);
    for (; *value; value++)
        buffer_format(config, strchr("\"\\", *value) ? "\\%c" : "%c", *value);
    buffer_add(config, "\"\n");
}

/* Of the user's settings only these two pass: the others can hold tokens, and name programs. */
void plan_git(const struct spec *spec, struct plan *plan)
{
    struct buffer config = {0};
    find_repository(spec, plan);
    /* Other users' files all belong to nobody inside, and the jail is the protection. */
    buffer_add(&config, "[safe]\n\tdirectory = *\n[user]\n");
    add_identity(&config, plan, "name");
    add_identity(&config, plan, "email");
    APPEND(&plan->mounts, (struct mount){MOUNT_TEXT, path_join(plan->home, ".gitconfig"),
                                         buffer_to_arena(&config)});
}
