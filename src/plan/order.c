/* Turns the mounts that were asked for into plain steps: parents first, and each once. */
#include <stdlib.h>
#include <string.h>

#include "base/path.h"
#include "base/text.h"
#include "plan/parts.h"

static bool is_mounted(const struct mount *mount)
{
    return mount->kind != MOUNT_FOLDER && mount->kind != MOUNT_LINK && mount->kind != MOUNT_TEXT;
}

const struct mount *plan_mount_over(const mounts *list, const char *path)
{
    const struct mount *best = NULL;
    FOR_EACH(mount, list) {
        if (!is_mounted(mount) || !path_within(path, mount->path))
            continue;
        if (mount->kind == MOUNT_HIDE)
            return mount;
        if (!best || strlen(mount->path) > strlen(best->path) ||
            (equal(mount->path, best->path) && mount->rank >= best->rank))
            best = mount;
    }
    return best;
}

bool plan_shows(const struct plan *plan, const char *path)
{
    const struct mount *over = plan_mount_over(&plan->mounts, path);
    return over &&
           (over->kind == MOUNT_BIND || over->kind == MOUNT_OVERLAY || over->kind == MOUNT_SEAL);
}

/* By path; at one path the winner first: the highest rank, and then the latest. */
static int compare_mounts(const void *a, const void *b)
{
    const struct mount *first = *(const struct mount *const *)a;
    const struct mount *second = *(const struct mount *const *)b;
    int by_path = strcmp(first->path, second->path);
    if (by_path)
        return by_path;
    return first->rank != second->rank ? second->rank - first->rank : first < second ? 1 : -1;
}

static bool has_path(const mounts *list, const char *path)
{
    for (size_t i = list->count; i--;)
        if (equal(list->items[i].path, path))
            return true;
    return false;
}

static void add_folder(mounts *steps, const char *path)
{
    if (equal(path, "/") || has_path(steps, path))
        return;
    add_folder(steps, path_parent(path));
    APPEND(steps, (struct mount){MOUNT_FOLDER, path, .is_folder = true, .create = true});
}

/* Whether a step still has work to do inside the mount above it. */
static bool adds_something(const struct mount *mount, const struct mount *over)
{
    if (over->kind == MOUNT_HIDE || !is_mounted(mount))
        return false;
    if (mount->kind == MOUNT_PRIVATE)
        return false; /* the user asked to see the host's */
    return mount->kind != MOUNT_BIND || mount->writable ||
           (over->writable && mount->rank > RANK_SYSTEM);
}

static void add_step(mounts *steps, struct mount mount)
{
    const struct mount *over = plan_mount_over(steps, mount.path);
    mount.create = !over || over->kind == MOUNT_PRIVATE;
    if (mount.create && mount.kind == MOUNT_SEAL)
        mount.kind = MOUNT_BIND; /* it took the place of a writable bind */
    if (mount.create)
        add_folder(steps, path_parent(mount.path));
    if (mount.create || adds_something(&mount, over))
        APPEND(steps, mount);
}

void plan_order_mounts(struct plan *plan)
{
    LIST(const struct mount *) sorted = {0};
    mounts steps = {0};
    FOR_EACH(mount, &plan->mounts)
        APPEND(&sorted, mount);
    if (sorted.items)
        qsort(sorted.items, sorted.count, sizeof(void *), compare_mounts);
    FOR_EACH(mount, &sorted)
        if (mount == sorted.items || !equal(mount[-1]->path, (*mount)->path))
            add_step(&steps, **mount);
    plan->mounts = steps;
}
