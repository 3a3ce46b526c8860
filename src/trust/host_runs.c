#include "trust/host_runs.h"

#include <dirent.h>
#include <errno.h>
#include <sys/stat.h>

#include "base/path.h"
#include "base/text.h"

/* Deep enough for .git/hooks/NAME and .husky/_/NAME. */
enum { LINK_DEPTH = 2, MOST_ENTRIES = 50000, MOST_PATH_BYTES = 32 << 20, BYTES_PER_PATH = 64 };

bool host_runs_spend(struct host_runs *found, size_t bytes)
{
    found->path_bytes += bytes + BYTES_PER_PATH;
    found->incomplete |= found->path_bytes > MOST_PATH_BYTES;
    return found->path_bytes <= MOST_PATH_BYTES;
}

static bool add_once(struct host_runs *found, const char *path, enum host_use use)
{
    if (map_get(&found->seen, path, strlen(path)))
        return false;
    map_set(&found->seen, path, strlen(path), true);
    APPEND(&found->paths, (struct host_path){path, use});
    return true;
}

/* Returns 0, or the errno that stopped it. */
static int follow(struct host_runs *found, const char *path, struct resolved *target)
{
    int cause = path_resolve(path, target) < 0 ? errno : 0;
    FOR_EACH(link, &target->links) {
        host_runs_spend(found, strlen(link->path) + strlen(link->text));
        add_once(found, link->path, HOST_FOLLOWS);
    }
    if (cause == EACCES)
        APPEND(&found->unreadable, path);
    return cause;
}

static void add_at_depth(struct host_runs *found, const char *path, enum host_use use, int depth);

static void follow_links_in(struct host_runs *found, const char *folder, int depth)
{
    DIR *stream = depth < LINK_DEPTH ? opendir(folder) : NULL;
    for (const struct dirent *entry; stream && (entry = readdir(stream));) {
        if (++found->entries > MOST_ENTRIES ||
            !host_runs_spend(found, entry->d_type == DT_REG ? 0 : strlen(folder))) {
            found->incomplete = true;
            break;
        }
        if (entry->d_type == DT_REG || equal(entry->d_name, ".") || equal(entry->d_name, ".."))
            continue;
        if (entry->d_type == DT_DIR)
            follow_links_in(found, path_join(folder, entry->d_name), depth + 1);
        else
            add_at_depth(found, path_join(folder, entry->d_name), HOST_RUNS, depth + 1);
    }
    if (stream)
        closedir(stream);
}

static void add_at_depth(struct host_runs *found, const char *path, enum host_use use, int depth)
{
    struct resolved target;
    if (!host_runs_spend(found, strlen(path)))
        return;
    int cause = follow(found, path, &target);
    if (cause == ENAMETOOLONG || cause == ELOOP || path_within(found->workspace, target.path))
        return;
    if (add_once(found, target.path, use) && !cause && S_ISDIR(target.mode))
        follow_links_in(found, target.path, depth);
}

void host_runs_add(struct host_runs *found, const char *path, enum host_use use)
{
    add_at_depth(found, path, use, 0);
}

void host_runs_add_links(struct host_runs *found, const char *path)
{
    follow(found, path, &(struct resolved){0});
}
