/*
 * A run's commit may since have been tagged, or built on in another branch. Removing its objects
 * would then break the repository. So they stay if a later file of that repository does, and
 * git gc removes those that nothing needs.
 */
#include <sys/param.h>

#include "changes/content.h"
#include "undo/internal.h"

/* Also those of submodules and of LFS. */
bool is_in_git_objects(const char *path)
{
    const char *inside = strstr(path, ".git/");
    return is_in_git(path) && inside && !strstr(inside, "/refs/") &&
           (strstr(inside, "/objects/") || ends_with(inside, "/objects"));
}

static int64_t latest_untouched(const struct snapshot *now, const struct node *node,
                                const char *path, const struct map *touched)
{
    int64_t latest = 0;
    if (!node || is_in_git_objects(path))
        return 0;
    if (!S_ISDIR(node->version.mode))
        return map_get(touched, path, strlen(path)) ? 0 : node->version.changed_ns;
    for (uint32_t i = node->first; i < node->first + node->count; i++) {
        const char *child = child_path(path, now->names + now->nodes[i].name);
        int64_t time = latest_untouched(now, &now->nodes[i], child, touched);
        latest = MAX(latest, time);
    }
    return latest;
}

size_t spare_git_objects(const struct undo_store *store, edits *wanted, const struct map *by_path)
{
    const char *repository = NULL;
    int64_t latest = 0;
    size_t spared = 0;
    FOR_EACH(edit, wanted) {
        struct version now = version_now(store, edit->path);
        if (edit->after.mode || !S_ISREG(now.mode) || !is_in_git_objects(edit->path))
            continue;
        if (!repository || !is_under(edit->path, repository)) {
            const char *end = strstr(edit->path, ".git/") + strlen(".git");
            repository = arena_copy_n(edit->path, (size_t)(end - edit->path));
            latest = latest_untouched(&store->now, snapshot_find(&store->now, repository),
                                      repository, by_path);
        }
        if (latest >= edit->before.changed_ns) {
            edit->after = now;
            spared++;
        }
    }
    return spared;
}
