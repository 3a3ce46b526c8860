/*
 * Finds the nested repositories that a run under plain --write has made or reconfigured. It walks
 * only into folders that have changed, and asks git's index for the rest.
 */
#include <fcntl.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/text.h"
#include "confine/confine.h"
#include "git/index.h"
#include "git/layout.h"
#include "sandbox/internal.h"

enum { MOST_LOOKED_AT = 50000, MOST_REPORTED = 100 };

static bool is_since(struct statx_timestamp time, const struct timespec *since)
{
    return time.tv_sec > since->tv_sec ||
           (time.tv_sec == since->tv_sec && time.tv_nsec >= since->tv_nsec);
}

/* Its mode, if it has changed since then. With `born`, if it was made since then. */
static mode_t mode_if_changed(const char *path, const struct timespec *since, bool born)
{
    struct statx status;
    if (statx(AT_FDCWD, path, AT_SYMLINK_NOFOLLOW, STATX_TYPE | STATX_CTIME | STATX_BTIME,
              &status) < 0)
        return 0;
    return is_since(born && status.stx_mask & STATX_BTIME ? status.stx_btime : status.stx_ctime,
                    since)
               ? status.stx_mode
               : 0;
}

static strings changed_folders(const char *top, const struct timespec *since)
{
    strings folders = {0};
    size_t looked_at = 0;
    APPEND(&folders, top);
    for (size_t i = 0; i < folders.count && looked_at < MOST_LOOKED_AT; i++) {
        strings names = {0};
        list_folder(AT_FDCWD, folders.items[i], &names);
        FOR_EACH(name, &names) {
            const char *path = path_join(folders.items[i], *name);
            if (!equal(*name, ".git") && looked_at++ < MOST_LOOKED_AT &&
                S_ISDIR(mode_if_changed(path, since, false)))
                APPEND(&folders, path);
        }
    }
    return (strings){folders.items + 1, folders.count - 1, folders.count - 1};
}

static strings list_git_links(void *top)
{
    git_entries tracked = git_tracked_in(top);
    strings paths = {0};
    FOR_EACH(entry, &tracked)
        if (entry->mode == GIT_LINK_MODE)
            APPEND(&paths, entry->path);
    return paths;
}

static void add_git_links(const char *top, const struct timespec *since, strings *folders)
{
    const char *dot_git = path_join(top, ".git");
    strings paths = {0};
    if (!mode_if_changed(path_join(git_pointer(dot_git, "gitdir: ") ?: dot_git, "index"), since,
                         false))
        return;
    run_confined(&(struct confined_task){"git.bpf", .run = list_git_links, (void *)top}, &paths);
    FOR_EACH(path, &paths)
        if (path_within(path_normal(top, *path), top))
            APPEND(folders, path_normal(top, *path));
}

void take_nested_repositories(struct sandbox *sandbox, struct sandbox_events *events)
{
    const char *top = sandbox->plan->grants->workspace;
    struct timespec since = sandbox->looked_at;
    clock_gettime(CLOCK_REALTIME_COARSE, &sandbox->looked_at);
    strings folders = changed_folders(top, &since), found = {0};
    add_git_links(top, &since, &folders);
    FOR_EACH(folder, &folders) {
        const char *path = path_join(*folder, ".git");
        bool is_new = mode_if_changed(path, &since, true);
        if (found.count >= MOST_REPORTED || strings_contain(&found, path) ||
            !(is_new || mode_if_changed(path_join(path, "config"), &since, false) ||
              mode_if_changed(path_join(path, "hooks"), &since, false)))
            continue;
        APPEND(&found, path);
        APPEND(&events->changes, (struct path_change){path, .created = is_new});
    }
}
