/*
 * Threat: a write to a file in the workspace also changes its other names, which pnpm, uv, conda
 * and local git clones leave outside. So before a run, such a file becomes a copy.
 */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "base/encode.h"
#include "base/file.h"
#include "base/path.h"
#include "changes/content.h"
#include "changes/swap.h"
#include "undo/internal.h"

struct linked_file {
    struct stat status;
    strings names; /* those that a command can write through */
};
typedef LIST(struct linked_file) linked_files;

static int stat_closed(const struct sides *sides, const char *path, struct stat *status)
{
    if (status_of(sides, HOST, path, status) == 0)
        return 0;
    loosen_parents(sides, HOST, path);
    return status_of(sides, HOST, path, status);
}

static linked_files find_linked(const struct undo_store *store, const strings *read_only)
{
    const struct snapshot *now = &store->now;
    linked_files files = {0};
    struct map places = {0};
    struct stat status;
    char room[MOST_NODE_PATH];
    for (uint32_t i = 0; i < now->header.count; i++) {
        if (!(now->nodes[i].version.flags & LINKED))
            continue;
        const char *path = arena_copy(snapshot_path(now, i, room + sizeof room));
        if (is_under_any(path, read_only) || stat_closed(&store->sides, path, &status) < 0 ||
            !S_ISREG(status.st_mode))
            continue;
        const char *key =
            arena_format("%ju %ju", (uintmax_t)status.st_dev, (uintmax_t)status.st_ino);
        struct linked_file *file = ITEM_FOR(&files, &places, key, (struct linked_file){status});
        APPEND(&file->names, path);
    }
    return files;
}

static int copy_beside(int from, const struct stat *status, int folder, const char *draft)
{
    AUTO_CLOSE to = open_no_links(folder, draft, O_WRONLY | O_CREAT | O_EXCL, 0600);
    if (to < 0 || copy_content(from, to) < 0)
        return -1;
    /* If the owner can't be kept, neither must the set-ID bits be. */
    mode_t bits = fchown(to, status->st_uid, status->st_gid) == 0 ? ALLPERMS : ACCESSPERMS;
    return fchmod(to, status->st_mode & bits) < 0
               ? -1
               : futimens(to, (struct timespec[]){status->st_atim, status->st_mtim});
}

static int split_off(const struct sides *sides, const char *path, const struct stat *status)
{
    const char *draft = arena_format(DRAFT_PREFIX "%s", random_hex(8));
    loosen_parents(sides, HOST, path);
    AUTO_CLOSE folder = open_parent(sides, HOST, path);
    AUTO_CLOSE from = open_content(sides, HOST, path, status->st_mode);
    if (folder < 0 || from < 0)
        return -1;
    if (is_open_for_writing(from)) { /* the writer would go on with a file that is not there */
        errno = ETXTBSY;
        return -1;
    }
    if (copy_beside(from, status, folder, draft) == 0 &&
        renameat(folder, draft, folder, path_name(path)) == 0)
        return 0;
    int cause = errno;
    unlinkat(folder, draft, 0);
    errno = cause;
    return -1;
}

/* Its owner can change its mode. */
static bool can_be_changed(const struct sides *sides, const struct linked_file *file)
{
    return file->status.st_uid == geteuid() ||
           access(host_path(sides, file->names.items[0]), W_OK) == 0;
}

static int64_t split_all(const struct sides *sides, const linked_files *files, struct error *error)
{
    int64_t count = 0;
    FOR_EACH(file, files) {
        if (file->status.st_nlink <= file->names.count || !can_be_changed(sides, file))
            continue;
        FOR_EACH(path, &file->names) {
            const void *mark = arena_mark();
            if (split_off(sides, *path, &file->status) < 0 && errno != ENOENT)
                return fail_errno(error,
                                  "%s is a hard link to a file that the jail must not change, and "
                                  "cannot be made a copy",
                                  shown_path(sides, *path));
            arena_release(mark);
            count++;
        }
    }
    return count;
}

int64_t split_hard_links(const struct undo_store *store, const strings *read_only,
                         struct error *error)
{
    linked_files files = find_linked(store, read_only);
    int64_t count = split_all(&store->sides, &files, error);
    restore_modes(&store->sides);
    return count;
}
