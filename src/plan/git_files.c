/* The files that the jail gets so that git works in it. */
#include <string.h>

#include "git/config.h"
#include "plan/internal.h"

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

/* Of the user's settings only the name and address pass: others can hold tokens or name programs.
 */
static const char *global_config(const struct grants *grants)
{
    struct buffer config = {0};
    /* Inside, other users' files belong to "nobody", and git would refuse such a repository. */
    buffer_add(&config, "[safe]\n\tdirectory = *\n");
    /* A submodule's worktree, or a hidden one, would look deleted from inside. */
    buffer_add(&config, "[gc]\n\tworktreePruneExpire = never\n[user]\n");
    struct git_config global = {FOLLOW_MATCHING_INCLUDES, grants->git_folder};
    git_config_read_global(&global);
    add_identity(&config, &global, "name");
    add_identity(&config, &global, "email");
    return buffer_to_arena(&config);
}

void plan_git_files(struct plan *plan)
{
    const struct grants *grants = plan->grants;
    /* `git gc` deletes the index and HEAD of a worktree whose .git file it can't see. */
    FOR_EACH(file, &grants->other_worktrees)
        if (!plan_is_landlock(plan) && plan_lacks(plan, *file) &&
            !plan_mount_at(&plan->mounts, *file))
            plan_add(plan, (struct mount){MOUNT_TEXT, *file, ""});
    plan_add(plan, (struct mount){MOUNT_TEXT, path_join(plan->home, ".gitconfig"),
                                  global_config(grants)});
}
