/* A mount for each granted path, and the extra ones that keep a command from moving them aside. */
#include "base/text.h"
#include "plan/internal.h"

/*
 * Threat: `mv .git old` carries the protected files off, and makes room for a new .git. A mount
 * point can't be renamed, so each writable folder on the way is mounted on itself.
 */
static void pin_parents(struct plan *plan, const char *path)
{
    for (path = path_parent(path); !equal(path, "/"); path = path_parent(path)) {
        const struct mount *there = plan_mount_at(&plan->mounts, path);
        if (grants_write_through(plan->grants, path) && (!there || there->rank <= RANK_SYSTEM))
            plan_add(plan, (struct mount){MOUNT_BIND, path, .is_folder = true, .writable = true,
                                          .rank = RANK_PROTECT});
    }
}

/* So that the command can change it, as with `git config`. */
static bool can_be_rewritten(const struct plan *plan, const struct path_grant *grant)
{
    const struct path_grant *around =
        grant->stand_in ? grant_over(plan->grants, path_parent(grant->path)) : NULL;
    return around && plan->scratch && around->kind == GRANT_LAYERED && around->writable;
}

/* Returns false if the path is to be read-only, as without --undo. */
static bool plan_cover(struct plan *plan, const struct path_grant *grant)
{
    const struct cover *cover = NULL;
    FOR_EACH(other, plan->covers)
        if (equal(other->path, grant->path))
            cover = other;
    if (!cover || !cover->copy)
        return !cover;
    plan_add(plan, (struct mount){MOUNT_BIND, cover->mount_point ?: cover->path, cover->copy,
                                  .is_folder = true, .writable = true, .optional = true,
                                  .rank = grant->rank});
    if (cover->not_copied)
        plan_add(plan, (struct mount){MOUNT_BIND, cover->not_copied, cover->not_copied,
                                      .is_folder = true, .optional = true, .rank = grant->rank});
    if (cover->mount_point)
        plan_add(plan, (struct mount){
                           MOUNT_REDIRECT, cover->path,
                           path_join(path_relative(cover->mount_point, path_parent(cover->path)),
                                     "config"),
                           .optional = true, .is_link = true, .rank = grant->rank});
    return true;
}

void plan_granted_paths(struct plan *plan)
{
    static const enum mount_kind kinds[] = {[GRANT_HOST] = MOUNT_BIND,
                                            [GRANT_LAYERED] = MOUNT_OVERLAY,
                                            [GRANT_PROTECTED] = MOUNT_READ_ONLY,
                                            [GRANT_HIDDEN] = MOUNT_HIDE};
    const struct grants *grants = plan->grants;
    if (grants->workspace_is_empty)
        plan_add(plan, (struct mount){plan->scratch ? MOUNT_PRIVATE : MOUNT_FOLDER,
                                      grants->workspace, .is_folder = true,
                                      .writable = plan->scratch, .rank = RANK_WORKSPACE});
    FOR_EACH(link, &grants->links)
        plan_add(plan, (struct mount){MOUNT_LINK, link->path, link->target, .rank = link->rank});
    FOR_EACH(grant, &grants->paths) {
        if (plan->covers && grant->is_coverable && plan_cover(plan, grant))
            continue;
        bool rewrites = can_be_rewritten(plan, grant);
        plan_add(plan,
                 (struct mount){rewrites ? MOUNT_REWRITE : kinds[grant->kind], grant->path,
                                grant->stand_in, grant->is_folder, grant->writable || rewrites,
                                .optional = grant->optional, .is_link = grant->is_link,
                                .rank = grant->rank, .is_socket = grant->is_socket});
    }
    FOR_EACH(cache, &grants->caches)
        plan_add(plan, (struct mount){MOUNT_BIND, cache->path, cache->source, .is_folder = true,
                                      .writable = true, .rank = RANK_SYSTEM});
    for (size_t i = 0, count = plan->mounts.count; i < count; i++)
        if (plan->mounts.items[i].rank >= RANK_WORKSPACE)
            pin_parents(plan, plan->mounts.items[i].path);
}
