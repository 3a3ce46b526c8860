/* Grants the workspace's repository where it lies outside, as for a worktree or a submodule. */
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/host.h"
#include "base/path.h"
#include "base/text.h"
#include "git/config.h"
#include "git/layout.h"
#include "grants/internal.h"

/* Whether a path that a file gave leads there, and through no link that could have been planted. */
static bool leads_to(const struct grants *grants, const char *claim, const char *path)
{
    struct resolved found;
    return claim && path_resolve(claim, &found) == 0 && equal(found.path, path) &&
           !trust_planted_link(&grants->trust, &found);
}

static bool may_show(const struct grants *grants, const char *back_pointer, const char *repository)
{
    /* Threat: a command forges the pointer back, to pass a whole project off as a repository. */
    bool named_as_one = ends_with(repository, ".git") || strstr(repository, ".git/") ||
                        ends_with(repository, "/.bare");
    return git_is_repository(repository) &&
           trust_may_vouch(&grants->trust, back_pointer, repository) &&
           (named_as_one || !trust_written_root(&grants->trust, back_pointer) ||
            trust_is_recorded_repository(repository));
}

/*
 * A .git file is workspace content, and could name any folder. It counts only if a file in that
 * folder names this workspace in return.
 */
static const char *repository_behind(const struct grants *grants, const char *pointer,
                                     const char *target)
{
    const char *siblings = path_parent(target), *back_pointer = path_join(target, "gitdir");
    if (equal(path_name(siblings), "worktrees") &&
        leads_to(grants, git_pointer(back_pointer, ""), pointer))
        return may_show(grants, back_pointer, path_parent(siblings)) ? path_parent(siblings) : NULL;
    return leads_to(grants, git_work_tree_of(target), grants->workspace) &&
                   may_show(grants, path_join(target, "config"), target)
               ? target
               : NULL;
}

static void find_repository(struct grants *grants)
{
    const char *dot_git = path_join(grants->workspace, ".git");
    struct stat status;
    if (grants->workspace_is_empty || lstat(dot_git, &status) < 0)
        return;
    const char *claim = S_ISREG(status.st_mode) ? git_pointer(dot_git, "gitdir: ") : NULL;
    const char *target = claim ? path_real(claim) : S_ISDIR(status.st_mode) ? dot_git : NULL;
    grants->git_folder = !target || path_within(target, grants->workspace)
                             ? target
                             : repository_behind(grants, dot_git, target);
    if (!grants->git_folder || path_within(grants->git_folder, grants->workspace))
        return;
    grants_add(grants,
               (struct path_grant){GRANT_HOST, grants->git_folder, .is_folder = true,
                                   .writable = grants->spec->workspace_mode == WORKSPACE_WRITE,
                                   .rank = RANK_WORKSPACE});
}

/* Only those whose .git file points back, so that a forged entry reveals nothing of the host. */
static void find_other_worktrees(struct grants *grants)
{
    enum { MOST_WORKTREES = 256 };
    strings names = {0};
    const char *folder = path_join(grants->git_folder, "worktrees");
    list_folder(AT_FDCWD, folder, &names);
    for (size_t i = 0; i < names.count && i < MOST_WORKTREES; i++) {
        const char *own = path_join(folder, names.items[i]),
                   *claim = git_pointer(path_join(own, "gitdir"), "");
        const char *pointer = claim ? path_normal("/", claim) : "";
        if (ends_with(pointer, "/.git") && !grant_over(grants, pointer) &&
            leads_to(grants, git_pointer(pointer, "gitdir: "), own))
            APPEND(&grants->other_worktrees, pointer);
    }
}

void resolve_repository(struct grants *grants)
{
    find_repository(grants);
    if (grants->git_folder &&
        (grants->spec->workspace_mode != WORKSPACE_RO || grants->spec->rw.count))
        find_other_worktrees(grants);
}
