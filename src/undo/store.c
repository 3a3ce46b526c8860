/* Opening a store, and keeping its snapshot. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/statfs.h>
#include <unistd.h>

#include "base/file.h"
#include "base/host.h"
#include "base/path.h"
#include "base/units.h"
#include "base/workspace_folder.h"
#include "changes/swap.h"
#include "trust/trust.h"
#include "undo/internal.h"

/* The words of `settings`. The ignored paths follow the globs. */
enum { STORE_SIZE, FILE_SIZE, SKIPPED_COUNT, GLOBS };

const char *undo_stores_folder(void)
{
    return path_join(state_folder(), "undo");
}

const char *undo_store_folder(const char *workspace)
{
    return workspace_folder_of(undo_stores_folder(), workspace);
}

int write_words_at(int folder, const char *name, const strings *words)
{
    AUTO_CLOSE file = open_no_links(folder, "draft", O_WRONLY | O_CREAT | O_TRUNC, 0600);
    return file < 0 || write_words(file, words) < 0 ? -1 : renameat(folder, "draft", folder, name);
}

int read_words_at(int folder, const char *name, strings *words)
{
    AUTO_CLOSE file = open_no_links(folder, name, O_RDONLY, 0);
    return file < 0 ? -1 : read_words_up_to(file, words, GIB);
}

bool is_locked_at(int folder, const char *name)
{
    AUTO_CLOSE file = open_no_links(folder, name, O_RDONLY, 0);
    return file >= 0 && flock(file, LOCK_SH | LOCK_NB) < 0;
}

static int write_settings(const struct undo_store *store)
{
    const struct undo_settings *settings = &store->settings;
    strings words = {0}, repository = {0};
    APPEND(&words, format_count(settings->store_size));
    APPEND(&words, format_count(settings->file_size));
    APPEND(&words, format_count((int64_t)settings->skipped.count));
    APPEND_ALL(&words, &settings->skipped);
    APPEND_ALL(&words, &settings->ignored);
    APPEND(&repository, store->sides.repository ?: "");
    return write_words_at(store->sides.lock, "repository", &repository) < 0
               ? -1
               : write_words_at(store->sides.lock, "settings", &words);
}

static int read_settings(int folder, struct undo_settings *settings)
{
    strings words = {0};
    int64_t numbers[GLOBS] = {NONE, NONE};
    if (read_words_at(folder, "settings", &words) < 0)
        return -1;
    *settings = (struct undo_settings){0};
    for (size_t i = 0; i < words.count; i++) {
        strings *list =
            (int64_t)i < GLOBS + numbers[SKIPPED_COUNT] ? &settings->skipped : &settings->ignored;
        if (i < GLOBS)
            parse_count(words.items[i], &numbers[i]);
        else
            APPEND(list, words.items[i]);
    }
    settings->store_size = numbers[STORE_SIZE];
    settings->file_size = numbers[FILE_SIZE];
    return 0;
}

int store_enter(struct undo_store *store, const char *workspace, const char *repository,
                struct error *error)
{
    static const char *const parts[] = {"objects", "records", "running", "pinned"};
    struct sides *sides = &store->sides;
    *sides = (struct sides){workspace, undo_store_folder(workspace), .staged_by_hash = true};
    if (workspace_folder_use(undo_stores_folder(), workspace) < 0 ||
        (sides->lock = open_no_links(AT_FDCWD, sides->folder, O_RDONLY | O_DIRECTORY, 0)) < 0)
        return fail_errno(error, "cannot open %s", sides->folder);
    for (size_t i = 0; i < COUNT(parts); i++)
        if (mkdirat(sides->lock, parts[i], 0700) < 0 && errno != EEXIST)
            return fail_errno(error, "cannot write in %s", sides->folder);
    sides->repository_root =
        repository ? open_no_links(AT_FDCWD, repository, O_PATH | O_DIRECTORY, 0) : -1;
    sides->repository = sides->repository_root < 0 ? NULL : repository;
    sides->roots[STAGED] = open_no_links(sides->lock, "objects", O_PATH | O_DIRECTORY, 0);
    sides->roots[HOST] = open_no_links(AT_FDCWD, workspace, O_PATH | O_DIRECTORY, 0);
    return sides->roots[STAGED] < 0 || sides->roots[HOST] < 0
               ? fail_errno(error, "cannot open %s", workspace)
               : 0;
}

int store_lock(struct undo_store *store, struct error *error)
{
    if (flock(store->sides.lock, LOCK_EX) < 0 || restore_modes(&store->sides) < 0)
        return fail_errno(error, "cannot lock %s", store->sides.folder);
    store->saved = store->now = snapshot_load(store->sides.lock, "snapshot");
    return swaps_recover(&store->sides, NULL, NULL, error);
}

void store_unlock(struct undo_store *store)
{
    flock(store->sides.lock, LOCK_UN);
}

/* For two snapshots, a record and a journal. */
static int64_t ballast_size(const struct undo_store *store)
{
    return 128 * KIB + (int64_t)store->now.header.count * 4 * (int64_t)sizeof(struct node);
}

void store_reserve_room(const struct undo_store *store)
{
    AUTO_CLOSE ballast = open_no_links(store->sides.lock, "ballast", O_WRONLY | O_CREAT, 0600);
    if (lseek(ballast, 0, SEEK_END) < ballast_size(store))
        fallocate(ballast, 0, 0, ballast_size(store));
}

int store_scan(struct undo_store *store, struct error *error)
{
    struct snapshot last = store->now;
    struct statfs disk;
    int status = scan_workspace(store, &last, &store->now, error);
    /* Only now, so that copies of the workspace's files don't take the room. */
    if (fstatfs(store->sides.lock, &disk) == 0 &&
        (int64_t)disk.f_bavail * disk.f_bsize < ballast_size(store))
        unlinkat(store->sides.lock, "ballast", 0);
    return status;
}

int store_save(struct undo_store *store)
{
    const struct snapshot *now = &store->now, *saved = &store->saved;
    if (now->nodes == saved->nodes && now->header.store_bytes == saved->header.store_bytes)
        return 0;
    if ((now->header.settings != saved->header.settings && write_settings(store) < 0) ||
        snapshot_save(now, store->sides.lock, "snapshot") < 0)
        return -1;
    store->saved = store->now;
    return 0;
}

int store_pin(const struct undo_store *store, const char *name)
{
    int folder = store->sides.lock;
    unlinkat(folder, name, 0);
    return linkat(folder, "snapshot", folder, name, 0) == 0
               ? 0
               : snapshot_save(&store->saved, folder, name);
}

bool undo_has_store(const char *workspace)
{
    return path_exists(path_join(undo_store_folder(workspace), "settings"));
}

static int check_exists(const char *workspace, struct error *error)
{
    if (undo_has_store(workspace))
        return 0;
    error_set(error, "nothing has been recorded in %s", workspace);
    return with_hint(error,
                     "cd to the workspace of a run with --write --undo, or pass --workspace");
}

/* Threat: a recorder that was taken over names another folder, for the next undo to write to. */
static const char *recorded_repository(const char *workspace)
{
    strings words = {0};
    read_words_at(AT_FDCWD, path_join(undo_store_folder(workspace), "repository"), &words);
    return words.count && trust_is_recorded_repository(words.items[0]) ? words.items[0] : NULL;
}

struct undo_store *store_reopen(const char *workspace, const char *also, struct error *error)
{
    struct undo_store *store = arena_alloc(sizeof *store);
    if (check_exists(workspace, error) < 0 ||
        store_enter(store, workspace, recorded_repository(workspace), error) < 0 ||
        store_lock(store, error) < 0 || sides_confine(&store->sides, true, also, error) < 0)
        return NULL;
    if (read_settings(store->sides.lock, &store->settings) < 0) {
        error_set_errno(error, "cannot read %s/settings", store->sides.folder);
        return NULL;
    }
    store_scan(store, &(struct error){0}); /* on a full disk, the rest can still be undone */
    return store;
}

static int check_unused(const char *folder, struct error *error)
{
    strings names = {0};
    list_folder(AT_FDCWD, path_join(folder, "jails"), &names);
    FOR_EACH(name, &names)
        if (is_locked_at(AT_FDCWD, arena_format("%s/jails/%s", folder, *name))) {
            error_set(error, "the run %s, or a process that it left, is being recorded", *name);
            return with_hint(error, "wait for it, or end it");
        }
    if (!path_exists(path_join(folder, HELD_FILE)))
        return 0;
    error_set(error, "the store has held changes, which exist nowhere else");
    return with_hint(error, "see tsjail held list, and accept or drop them first");
}

int undo_clear(const char *workspace, struct error *error)
{
    const char *folder = undo_store_folder(workspace);
    struct undo_store store = {0};
    if (check_exists(workspace, error) < 0 ||
        (path_exists(workspace) &&
         (store_enter(&store, workspace, recorded_repository(workspace), error) < 0 ||
          store_lock(&store, error) < 0 || check_unused(folder, error) < 0)))
        return -1;
    return remove_tree(AT_FDCWD, folder) < 0 ? fail_errno(error, "cannot remove %s", folder) : 0;
}
