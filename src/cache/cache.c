#include "cache/cache.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/host.h"
#include "base/path.h"
#include "base/text.h"
#include "base/units.h"

/* A killed run leaves its growth uncounted, so the stored figure is trusted only for a while. */
enum { RECOUNT_SECONDS = 3600 };

const char *caches_folder(void)
{
    return path_join(cache_folder(), "workspaces");
}

const char *cache_folders_of(const char *workspace)
{
    return path_join(workspace_folder_of(caches_folder(), workspace), "folders");
}

const char *cache_source(const char *folders, const char *path_from_home)
{
    struct buffer name = {0};
    for (const char *at = path_from_home; *at; at++)
        buffer_format(&name, strchr("/%", *at) ? "%%%02X" : "%c", *at);
    return path_join(folders, buffer_to_arena(&name));
}

static const char *path_from_name(const char *name)
{
    struct buffer path = {0};
    for (; *name; name++) {
        bool is_slash = starts_with(name, "%2F");
        buffer_append(&path, is_slash ? "/" : name, 1);
        name += is_slash || starts_with(name, "%25") ? 2 : 0;
    }
    return buffer_to_arena(&path);
}

bool cache_is_empty(const char *source)
{
    strings names = {0};
    list_folder(AT_FDCWD, source, &names);
    return !names.count;
}

caches caches_of(const char *workspace)
{
    const char *folders = cache_folders_of(workspace);
    caches found = {0};
    strings names = {0};
    list_folder(AT_FDCWD, folders, &names);
    FOR_EACH(name, &names) {
        struct cache cache = {workspace, path_from_name(*name)};
        cache.bytes = folder_bytes(path_join(folders, *name), &cache.is_exact);
        if (!cache.is_exact || !cache_is_empty(path_join(folders, *name)))
            APPEND(&found, cache);
    }
    return found;
}

static const char *size_file(const char *workspace)
{
    return path_join(workspace_folder_of(caches_folder(), workspace), "size");
}

/* The folder itself stays, since a jail may have it mounted. */
int cache_empty(const struct cache *cache, struct error *error)
{
    const char *source = cache_source(cache_folders_of(cache->workspace), cache->path);
    AUTO_CLOSE folder = chmod(source, 0700) < 0 ? -1 : open(source, O_PATH | O_CLOEXEC);
    unlink(size_file(cache->workspace));
    return folder < 0 || empty_folder(folder) < 0 ? fail_errno(error, "cannot empty %s", source)
                                                  : 0;
}

/* Returns what is left, or -1. */
static int64_t make_room(const char *workspace, int64_t limit, int64_t most, strings *notices,
                         struct error *error)
{
    caches all = caches_of(workspace);
    FOR_EACH(cache, &all) /* Threat: a command closes a folder, to keep it from being counted. */
        cache->bytes = cache->is_exact ? cache->bytes : most + 1;
    for (;;) {
        struct cache *largest = all.items;
        int64_t total = 0;
        FOR_EACH(cache, &all) {
            total += cache->bytes;
            largest = cache->bytes > largest->bytes ? cache : largest;
        }
        if (total <= most || !largest)
            return total;
        if (cache_empty(largest, error) < 0)
            return -1;
        APPEND(notices, arena_format("the cache ~/%s was emptied, to stay within --cache-size %s",
                                     largest->path, format_size(limit)));
        largest->bytes = 0;
    }
}

static void store_size(const char *workspace, const struct folder_size *size)
{
    const char *text = arena_format("%" PRId64 " %" PRId64, size->at_most, size->counted_at);
    AUTO_CLOSE file = open(size_file(workspace), O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    write_all(file, text, strlen(text) + 1);
}

static int keep_within(const char *workspace, int64_t limit, bool is_alone,
                       struct folder_size *size, strings *notices, struct error *error)
{
    /* Another jail's caches are left alone, unless they are so full that it would be stopped. */
    int64_t most = is_alone ? limit - limit / 10 : limit;
    if (limit == NONE ||
        (size->at_most <= most && llabs(time(NULL) - size->counted_at) < RECOUNT_SECONDS))
        return 0;
    size->counted_at = time(NULL);
    size->at_most = make_room(workspace, limit, most, notices, error);
    return size->at_most < 0 ? -1 : 0;
}

int caches_open(const char *workspace, const strings *sources, int64_t limit,
                struct folder_size *size, strings *notices, struct error *error)
{
    char text[64] = "", *rest;
    if (workspace_folder_use(caches_folder(), workspace) < 0)
        return fail_errno(error, "cannot make the caches in %s", caches_folder());
    FOR_EACH(source, sources) /* a command may have closed one */
        if (chmod(*source, 0700) < 0 && make_folders(*source) < 0)
            return fail_errno(error, "cannot make the cache %s", *source);
    read_file_at(AT_FDCWD, size_file(workspace), text, sizeof text);
    folder_size_start(size, cache_folders_of(workspace));
    size->since = (struct timespec){0};
    size->is_wary = true;
    size->at_most = strtoll(text, &rest, 10);
    size->counted_at = strtoll(rest, NULL, 10);
    int lock = open(cache_folders_of(workspace), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (lock < 0)
        return fail_errno(error, "cannot open %s", cache_folders_of(workspace));
    if (keep_within(workspace, limit, flock(lock, LOCK_EX | LOCK_NB) == 0, size, notices, error) <
        0)
        close_fd(&lock);
    flock(lock, LOCK_SH);
    return lock;
}

void caches_close(const char *workspace, int64_t limit, struct folder_size *size)
{
    if (limit == NONE)
        return;
    folder_size_update(size, cache_folders_of(workspace), NONE);
    store_size(workspace, size);
}
