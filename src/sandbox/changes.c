/*
 * Notices changes to protected and hidden paths that no mount could prevent: a path that was absent
 * can't be mounted over, and one that the host replaces loses its mount. Under Landlock none has a
 * mount.
 */
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "base/encode.h"
#include "base/file.h"
#include "base/text.h"
#include "sandbox/internal.h"

enum { MOST_STAMPED = 4096, MOST_DEPTH = 8 };

static uint64_t mix(uint64_t stamp, uint64_t more)
{
    return quick_hash((uint64_t[]){stamp, more}, 2 * sizeof stamp) | 1;
}

/* A command can't choose a file's ctime. */
static uint64_t stamp_of_tree(const char *path, int depth, int *budget)
{
    struct stat status;
    strings names = {0};
    if (lstat(path, &status) < 0)
        return 0;
    uint64_t stamp =
        mix(mix(status.st_ino, (uint64_t)status.st_ctim.tv_sec), (uint64_t)status.st_ctim.tv_nsec);
    if (S_ISDIR(status.st_mode) && depth)
        list_folder(AT_FDCWD, path, &names);
    for (size_t i = 0; i < names.count && --*budget > 0; i++)
        stamp = mix(stamp, stamp_of_tree(path_join(path, names.items[i]), depth - 1, budget));
    return stamp;
}

static uint64_t stamp_of(const struct plan *plan, const struct watched_path *watched)
{
    struct stat status;
    bool mounted = !plan_is_landlock(plan);
    if (watched->hidden)
        return !mounted || lstat(watched->path, &status) < 0 ? 0 : mix(status.st_ino, 0);
    if (!watched->is_glob)
        return stamp_of_tree(watched->path, watched->read_only && mounted ? 0 : MOST_DEPTH,
                             &(int){MOST_STAMPED});
    uint64_t stamp = 0;
    strings matches = path_expand_all(watched->path, NULL);
    FOR_EACH(path, &matches)
        stamp = mix(stamp, quick_hash(*path, strlen(*path)));
    return stamp;
}

void stamp_watched_paths(struct sandbox *sandbox)
{
    const struct grants *grants = sandbox->plan->grants;
    sandbox->stamps = arena_alloc(grants->watched.count * sizeof *sandbox->stamps);
    for (size_t i = 0; i < grants->watched.count; i++)
        sandbox->stamps[i] = stamp_of(sandbox->plan, &grants->watched.items[i]);
}

/* A judge does not look at what is read-only, since only the host can replace that. */
static bool is_left_to_judge(const struct sandbox *sandbox, const struct watched_path *watched)
{
    const struct mount *mount = plan_mount_at(&sandbox->plan->mounts, watched->path);
    return sandbox->is_judged && watched->is_recorded && !(mount && mount->kind == MOUNT_READ_ONLY);
}

void take_path_changes(struct sandbox *sandbox, struct sandbox_events *events)
{
    const struct grants *grants = sandbox->plan->grants;
    for (size_t i = 0; i < grants->watched.count; i++) {
        const struct watched_path *watched = &grants->watched.items[i];
        if (is_left_to_judge(sandbox, watched))
            continue;
        uint64_t before = sandbox->stamps[i], now = stamp_of(sandbox->plan, watched);
        /* A hidden path that has lost its mount stays exposed, so every later job is told too. */
        if (!watched->hidden)
            sandbox->stamps[i] = now;
        /* What is gone can't be run or read. */
        if (now != before && (now || (watched->read_only && !watched->hidden)))
            APPEND(&events->changes, (struct path_change){watched->path, watched->hidden, !before});
    }
}

static bool has_changed_since(const char *path, int64_t time_us, int depth, int *budget)
{
    struct stat status;
    strings names = {0};
    if (lstat(path, &status) < 0)
        return false;
    if (status.st_ctim.tv_sec * 1000000 + status.st_ctim.tv_nsec / 1000 >= time_us)
        return true;
    if (S_ISDIR(status.st_mode) && depth)
        list_folder(AT_FDCWD, path, &names);
    for (size_t i = 0; i < names.count && --*budget > 0; i++)
        if (has_changed_since(path_join(path, names.items[i]), time_us, depth - 1, budget))
            return true;
    return false;
}

strings sandbox_changed_since(const struct sandbox *sandbox, int64_t time_us)
{
    strings changed = {0};
    FOR_EACH(watched, &sandbox->plan->grants->watched) {
        strings paths = {0};
        if (watched->is_glob)
            paths = path_expand_all(watched->path, NULL);
        else if (!watched->hidden)
            APPEND(&paths, watched->path);
        FOR_EACH(path, &paths)
            if (has_changed_since(*path, time_us, MOST_DEPTH, &(int){MOST_STAMPED}))
                strings_add_once(&changed, *path);
    }
    return changed;
}
