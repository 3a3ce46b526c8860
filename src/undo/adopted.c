/* Finds what a run took out of a skipped folder. It may be the only copy, so no undo removes it. */
#include <fcntl.h>

#include "base/file.h"
#include "base/path.h"
#include "undo/internal.h"

static bool is_older(const struct sides *sides, const char *path, int64_t since_ns)
{
    struct statx status;
    AUTO_CLOSE file = open_path(sides, HOST, path, O_PATH | O_NOFOLLOW);
    if (statx(file, "", AT_EMPTY_PATH, STATX_BASIC_STATS | STATX_BTIME, &status) < 0 ||
        (S_ISREG(status.stx_mode) && status.stx_nlink > 1))
        return false;
    struct statx_timestamp born =
        status.stx_mask & STATX_BTIME ? status.stx_btime : status.stx_mtime;
    return born.tv_sec < since_ns / 1000000000 ||
           (born.tv_sec == since_ns / 1000000000 && born.tv_nsec < since_ns % 1000000000);
}

/* As node_modules.tgz is, or venv.bak. */
static bool is_named_after(const strings *gone, const char *path)
{
    FOR_EACH(name, gone)
        if (strstr(path_name(path), *name + (**name == '.')))
            return true;
    return false;
}

void mark_adopted(const struct undo_store *store, edits *list, int64_t since_ns)
{
    struct map recorded = {0}; /* by inode */
    strings gone = {0};
    bool any_skipped = false;
    FOR_EACH(edit, list) {
        any_skipped |= edit->before.mode && edit->before.flags & SKIPPED;
        if (edit->before.flags & SKIPPED && !edit->after.mode)
            APPEND(&gone, path_name(edit->path));
    }
    FOR_EACH(edit, list)
        if (any_skipped && edit->before.mode && !(edit->before.flags & SKIPPED))
            map_set(&recorded, (const char *)&edit->before.inode, sizeof edit->before.inode, true);
    FOR_EACH(edit, list)
        edit->adopted =
            any_skipped && edit->after.mode && !(edit->after.flags & SKIPPED) &&
            ((!edit->before.mode && is_named_after(&gone, edit->path)) ||
             (!map_get(&recorded, (const char *)&edit->after.inode, sizeof edit->after.inode) &&
              is_older(&store->sides, edit->path, since_ns)));
}
