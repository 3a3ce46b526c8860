#include "changes/swap.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "base/encode.h"
#include "base/file.h"
#include "base/map.h"
#include "base/path.h"
#include "base/text.h"
#include "changes/content.h"
#include "changes/journal.h"

#define SPARE_SUFFIX "-old"
#define CONFLICT_SUFFIX ".tsjail-conflict"

static int open_folder_of(const struct sides *sides, const char *path)
{
    loosen_parents(sides, HOST, path);
    return open_parent(sides, HOST, path);
}

/* NFS and others refuse renameat2's flags, and there these two take several steps. */
static int rename_to_new(int folder, const char *from, const char *to)
{
    if (renameat2(folder, from, folder, to, RENAME_NOREPLACE) == 0)
        return 0;
    if (errno != EINVAL)
        return -1;
    if (faccessat(folder, to, F_OK, AT_SYMLINK_NOFOLLOW) < 0)
        return renameat(folder, from, folder, to);
    errno = EEXIST;
    return -1;
}

/* Finishes or undoes an exchange that took several renames and was interrupted. */
static void settle_spare(int folder, const char *name, const char *draft)
{
    const char *spare = arena_format("%s" SPARE_SUFFIX, draft);
    if (rename_to_new(folder, spare, draft) < 0 && errno == EEXIST &&
        rename_to_new(folder, spare, name) < 0)
        rename_to_new(folder, spare, arena_format("%s" CONFLICT_SUFFIX, draft));
}

static int exchange(int folder, const char *name, const char *draft)
{
    if (renameat2(folder, draft, folder, name, RENAME_EXCHANGE) == 0)
        return 0;
    if (errno != EINVAL || rename_to_new(folder, name, arena_format("%s" SPARE_SUFFIX, draft)) < 0)
        return -1;
    int status = rename_to_new(folder, draft, name), cause = errno;
    settle_spare(folder, name, draft);
    errno = cause;
    return status;
}

/* Puts one side's version in the place, and the other's under the draft's name. */
static int swap_in(const struct sides *sides, const struct swap *swap, enum side side)
{
    const char *name = path_name(swap->path), *draft = path_name(swap->draft);
    AUTO_CLOSE folder = open_folder_of(sides, swap->path);
    if (folder < 0)
        return -1;
    if (side == HOST)
        settle_spare(folder, name, draft);
    if (!*swap->digests[side])
        return rename_to_new(folder, name, draft);
    return *swap->digests[!side] ? exchange(folder, name, draft)
                                 : rename_to_new(folder, draft, name);
}

static void name_drafts(swaps *list, const char *nonce)
{
    FOR_EACH(swap, list)
        swap->draft =
            child_path(path_parent(swap->path),
                       arena_format(DRAFT_PREFIX "%s-%zu", nonce, (size_t)(swap - list->items)));
}

int swaps_begin(const struct sides *sides, swaps *list)
{
    AUTO_JSON *journal = json_object_new_object();
    strings paths = {0};
    /* Random, so that no staged path can be given a draft's name. */
    json_set_text(journal, "nonce", random_hex(8));
    name_drafts(list, json_get_text(journal, "nonce"));
    FOR_EACH(swap, list)
        APPEND(&paths, swap->path);
    json_set(journal, "paths", paths_as_json(&paths));
    return journal_write(sides->lock, "applying", json_line(journal), true);
}

int swaps_measure(const struct sides *sides, swaps *list, const char **failed)
{
    FOR_EACH(swap, list) {
        *failed = swap->path;
        if (!(swap->digests[HOST] = tree_digest(sides, swap->path, true)) ||
            !(swap->digests[STAGED] = tree_digest(sides, swap->draft, false)))
            return -1;
    }
    return 0;
}

static int write_digests(const struct sides *sides, const swaps *list)
{
    AUTO_JSON *digests = json_object_new_array();
    FOR_EACH(swap, list) {
        json_push(digests, json_text(swap->digests[STAGED]));
        json_push(digests, json_text(swap->digests[HOST]));
    }
    return journal_write(sides->lock, "swapping", json_line(digests), true) < 0
               ? -1
               : fsync(sides->lock);
}

/* In this order, so that no ref of git's ever points to an object that is not there yet. */
enum turn { ADDITIONS, REPLACEMENTS, REMOVALS };

static enum turn turn_of(const struct swap *swap)
{
    return !*swap->digests[HOST] ? ADDITIONS : *swap->digests[STAGED] ? REPLACEMENTS : REMOVALS;
}

static int take_turn(const struct sides *sides, swaps *list, enum turn turn, const char **failed)
{
    struct map seen = {0};
    strings folders = {0};
    FOR_EACH(swap, list) {
        if (turn_of(swap) != turn)
            continue;
        *failed = swap->path;
        if (swap_in(sides, swap, STAGED) < 0) {
            errno = errno == EEXIST || errno == ENOENT ? ESTALE : errno;
            return -1;
        }
        swap->done = true;
        const char *folder = path_parent(swap->path);
        if (!map_find(&seen, folder))
            APPEND(&folders, folder);
        map_put(&seen, folder, true);
    }
    return flush_paths(sides, HOST, &folders);
}

/* Nothing can reach the old versions by their names any more, so what they hold now is final. */
static int check_old_versions(const struct sides *sides, const swaps *list, const char **failed)
{
    FOR_EACH(swap, list)
        if (turn_of(swap) != ADDITIONS &&
            !equal(tree_digest(sides, swap->draft, true), swap->digests[HOST])) {
            *failed = swap->path;
            errno = ESTALE;
            return -1;
        }
    return 0;
}

static void undo(const struct sides *sides, const swaps *list)
{
    int cause = errno;
    for (int turn = REMOVALS; turn >= ADDITIONS; turn--)
        FOR_EACH(swap, list)
            if (swap->done && (int)turn_of(swap) == turn)
                swap->done = swap_in(sides, swap, HOST) < 0;
    errno = cause;
}

int swaps_commit(const struct sides *sides, swaps *list, const char **failed)
{
    int status = write_digests(sides, list);
    for (enum turn turn = ADDITIONS; status == 0 && turn <= REMOVALS; turn++)
        status = take_turn(sides, list, turn, failed);
    if (status == 0 && check_old_versions(sides, list, failed) == 0)
        return unlinkat(sides->lock, "swapping", 0);
    undo(sides, list);
    return -1;
}

/* What is under the draft's name but is neither version is somebody's edit, and must stay. */
static int rescue_edit(const struct sides *sides, const struct swap *swap)
{
    const char *left = tree_digest(sides, swap->draft, true);
    if (!left && errno != ETXTBSY)
        return -1;
    if (left && (!*left || equal(left, swap->digests[STAGED]) || equal(left, swap->digests[HOST])))
        return 0;
    const char *there = tree_digest(sides, swap->path, true);
    AUTO_CLOSE folder = open_folder_of(sides, swap->path);
    const char *name = path_name(swap->path), *draft = path_name(swap->draft);
    if (equal(there, ""))
        return rename_to_new(folder, draft, name);
    if (equal(there, swap->digests[STAGED]) || equal(there, swap->digests[HOST]))
        return exchange(folder, name, draft);
    /* Both were edited. */
    return rename_to_new(folder, draft, arena_format("%s" CONFLICT_SUFFIX, name)) == 0
               ? 0
               : rename_to_new(folder, draft, arena_format("%s" CONFLICT_SUFFIX, draft));
}

static int rescue_edits(const struct sides *sides, swaps *list)
{
    AUTO_JSON *digests = NULL;
    if (journal_read(sides->lock, "swapping", &digests) < 0)
        return errno == ENOENT ? 0 : -1;
    FOR_EACH(swap, list) {
        AUTO_CLOSE folder = open_folder_of(sides, swap->path);
        for (enum side side = STAGED; side <= HOST; side++)
            swap->digests[side] =
                json_as_text(json_at(digests, 2 * (size_t)(swap - list->items) + side));
        settle_spare(folder, path_name(swap->path), path_name(swap->draft));
        if (rescue_edit(sides, swap) < 0)
            return -1;
    }
    return unlinkat(sides->lock, "swapping", 0);
}

static int remove_draft(const struct sides *sides, const char *draft)
{
    AUTO_CLOSE folder = open_folder_of(sides, draft);
    if (folder < 0 || unlinkat(folder, path_name(draft), 0) == 0 || errno == ENOENT)
        return 0;
    return set_mode(sides, HOST, draft, S_IFDIR | S_IRWXU) < 0
               ? -1
               : remove_tree(folder, path_name(draft));
}

int swaps_recover(const struct sides *sides, void (*tidy)(const void *), const void *context,
                  struct error *error)
{
    AUTO_JSON *journal = NULL;
    swaps list = {0};
    int status = 0;
    if (journal_read(sides->lock, "applying", &journal) < 0)
        return errno == ENOENT ? 0 : fail_errno(error, "cannot read %s/applying", sides->folder);
    strings paths = paths_from_json(json_get(journal, "paths"));
    FOR_EACH(path, &paths)
        APPEND(&list, (struct swap){*path});
    name_drafts(&list, json_get_text(journal, "nonce") ?: "");
    if (rescue_edits(sides, &list) < 0)
        return fail_errno(error, "cannot tidy up after an interrupted apply in %s",
                          sides->workspace);
    FOR_EACH(swap, &list)
        if (remove_draft(sides, swap->draft) < 0) {
            error_set_errno(error, "cannot remove %s/%s, which apply no longer needs",
                            sides->workspace, swap->draft);
            status = with_hint(error, "remove it yourself");
        }
    restore_modes(sides);
    if (tidy)
        tidy(context);
    unlinkat(sides->lock, "applying", 0);
    return status;
}
