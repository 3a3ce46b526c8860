/* Makes git work inside: the user's name, and a repository that lies outside the workspace. */
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/host.h"
#include "base/path.h"
#include "base/text.h"
#include "git/config.h"
#include "git/layout.h"
#include "plan/parts.h"

/* Whether a path that a file gave leads there, and through no link that could have been planted. */
static bool leads_to(const struct plan *plan, const char *claim, const char *path)
{
    struct resolved found;
    return claim && path_resolve(claim, &found) == 0 && equal(found.path, path) &&
           !trust_planted_link(&plan->trust, &found);
}

static bool may_show(const struct plan *plan, const char *voucher, const char *repository)
{
    /* A command that forges the voucher must not pass a whole project off as a repository. */
    bool named_as_one = ends_with(repository, ".git") || strstr(repository, ".git/") ||
                        ends_with(repository, "/.bare");
    return git_is_repository(repository) && trust_may_vouch(&plan->trust, voucher, repository) &&
           (named_as_one || !trust_written_root(&plan->trust, voucher) ||
            trust_is_recorded_repository(repository));
}

/*
 * A .git file is workspace content, and could name any folder. It counts only if a file in that
 * folder names this workspace in return.
 */
static const char *repository_behind(const struct plan *plan, const char *pointer,
                                     const char *target)
{
    const char *siblings = path_parent(target), *voucher = path_join(target, "gitdir");
    if (equal(path_name(siblings), "worktrees") &&
        leads_to(plan, git_pointer(voucher, ""), pointer))
        return may_show(plan, voucher, path_parent(siblings)) ? path_parent(siblings) : NULL;
    return leads_to(plan, git_work_tree_of(target), plan->workspace) &&
                   may_show(plan, path_join(target, "config"), target)
               ? target
               : NULL;
}

static void find_repository(const struct spec *spec, struct plan *plan)
{
    const char *dot_git = path_join(plan->workspace, ".git");
    struct stat status;
    if (plan->workspace_is_empty || lstat(dot_git, &status) < 0)
        return;
    const char *claim = S_ISREG(status.st_mode) ? git_pointer(dot_git, "gitdir: ") : NULL;
    const char *target = claim ? path_real(claim) : S_ISDIR(status.st_mode) ? dot_git : NULL;
    plan->git_folder = !target || path_within(target, plan->workspace)
                           ? target
                           : repository_behind(plan, dot_git, target);
    if (!plan->git_folder || path_within(plan->git_folder, plan->workspace))
        return;
    plan_add(plan, (struct mount){MOUNT_BIND, plan->git_folder, .is_folder = true,
                                  .writable = spec->workspace_mode == WORKSPACE_WRITE,
                                  .rank = RANK_WORKSPACE});
}

/*
 * To git, a worktree that it can't see is gone, and `git gc` would delete its index and HEAD. So
 * the jail gets an empty file where each one's .git is, and nothing else of it.
 */
static void keep_other_worktrees(struct plan *plan)
{
    enum { MOST_WORKTREES = 256 };
    strings names = {0};
    const char *folder = path_join(plan->git_folder, "worktrees");
    list_folder(AT_FDCWD, folder, &names);
    for (size_t i = 0; i < names.count && i < MOST_WORKTREES; i++) {
        const char *own = path_join(folder, names.items[i]),
                   *claim = git_pointer(path_join(own, "gitdir"), "");
        const char *pointer = claim ? path_normal("/", claim) : "";
        if (ends_with(pointer, "/.git") && plan_lacks(plan, pointer) &&
            !plan_mount_at(&plan->mounts, pointer) &&
            leads_to(plan, git_pointer(pointer, "gitdir: "), own))
            plan_add(plan, (struct mount){MOUNT_TEXT, pointer, ""});
    }
}

static void add_identity(struct buffer *config, const struct git_config *global, const char *key)
{
    const char *value = git_config_last(global, "user", key);
    if (!value)
        return;
    buffer_format(config, "\t%s = \"", key);
    for (; *value; value++)
        buffer_format(config, strchr("\"\\\n", *value) ? "\\%c" : "%c",
                      *value == '\n' ? 'n' : *value);
    buffer_add(config, "\"\n");
}

/* Of the user's settings only these two pass: the others can hold tokens, and name programs. */
void plan_git(const struct spec *spec, struct plan *plan)
{
    struct buffer config = {0};
    find_repository(spec, plan);
    if (plan->git_folder && (spec->workspace_mode != WORKSPACE_RO || spec->rw.count))
        keep_other_worktrees(plan);
    /* Other users' files all belong to nobody inside, and the jail is the protection. */
    buffer_add(&config, "[safe]\n\tdirectory = *\n");
    /* A submodule's worktree, or a hidden one, would look dead from inside. */
    buffer_add(&config, "[gc]\n\tworktreePruneExpire = never\n[user]\n");
    struct git_config global = {FOLLOW_MATCHING_INCLUDES, plan->git_folder};
    git_config_read_global(&global);
    add_identity(&config, &global, "name");
    add_identity(&config, &global, "email");
    plan_add(plan, (struct mount){MOUNT_TEXT, path_join(plan->home, ".gitconfig"),
                                  buffer_to_arena(&config)});
}
