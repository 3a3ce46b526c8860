/* The life of a store: opening it, bringing it up to date, and what a kill has left in it. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/encode.h"
#include "base/file.h"
#include "base/host.h"
#include "base/path.h"
#include "base/units.h"
#include "base/workspace_folder.h"
#include "changes/swap.h"
#include "undo/internal.h"

#define START_SUFFIX ".start"

enum { STARTED, COMMAND, FIRST_HIDDEN }; /* the words of a request */
enum {
    STORE_SIZE,
    FILE_SIZE,
    SKIPPED_COUNT,
    GLOBS
}; /* those of `settings`; the ignored paths follow */

const char *undo_stores_folder(void)
{
    return path_join(state_folder(), "undo");
}

const struct sides *undo_sides(const struct undo_store *store)
{
    return &store->sides;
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

static int write_settings(int folder, const struct undo_settings *settings)
{
    strings words = {0};
    APPEND(&words, format_count(settings->store_size));
    APPEND(&words, format_count(settings->file_size));
    APPEND(&words, format_count((int64_t)settings->skipped.count));
    APPEND_ALL(&words, &settings->skipped);
    APPEND_ALL(&words, &settings->ignored);
    return write_words_at(folder, "settings", &words);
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

int store_enter(struct undo_store *store, const char *workspace, struct error *error)
{
    static const char *const parts[] = {"objects", "records", "running"};
    struct sides *sides = &store->sides;
    *sides = (struct sides){workspace, workspace_folder_of(undo_stores_folder(), workspace),
                            .staged_by_hash = true};
    if (workspace_folder_use(undo_stores_folder(), workspace) < 0 ||
        (sides->lock = open_no_links(AT_FDCWD, sides->folder, O_RDONLY | O_DIRECTORY, 0)) < 0)
        return fail_errno(error, "cannot open %s", sides->folder);
    for (size_t i = 0; i < COUNT(parts); i++)
        if (mkdirat(sides->lock, parts[i], 0700) < 0 && errno != EEXIST)
            return fail_errno(error, "cannot write in %s", sides->folder);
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
    return swaps_recover(&store->sides, NULL, NULL, error);
}

void store_unlock(struct undo_store *store)
{
    flock(store->sides.lock, LOCK_UN);
}

static int scan_from(struct undo_store *store, const struct snapshot *last, struct error *error)
{
    int folder = store->sides.lock, status = scan_workspace(store, last, &store->now, error);
    if (store->now.nodes == last->nodes)
        return status;
    if ((store->now.header.settings != last->header.settings &&
         write_settings(folder, &store->settings) < 0) ||
        snapshot_save(&store->now, folder, "snapshot") < 0)
        return fail_errno(error, "cannot write in %s", store->sides.folder);
    return status;
}

int store_scan(struct undo_store *store, struct error *error)
{
    struct snapshot last = snapshot_load(store->sides.lock, "snapshot");
    return scan_from(store, &last, error);
}

static const char *request_path(const char *id)
{
    return path_join("running", id);
}

static const char *start_path(const char *id)
{
    return arena_format("running/%s" START_SUFFIX, id);
}

int store_begin_run(const struct undo_store *store, const struct undo_request *request)
{
    int folder = store->sides.lock;
    strings words = {0};
    APPEND(&words, format_time(store_clock_us(store) / 1000));
    APPEND(&words, request->command);
    APPEND_ALL(&words, &request->hidden);
    int file = open_no_links(folder, request_path(request->id), O_WRONLY | O_CREAT | O_EXCL, 0600);
    if (file >= 0 && (flock(file, LOCK_EX) < 0 || write_words(file, &words) < 0 ||
                      (linkat(folder, "snapshot", folder, start_path(request->id), 0) < 0 &&
                       snapshot_save(&store->now, folder, start_path(request->id)) < 0)))
        close_fd(&file);
    return file;
}

static bool is_trivial(const edits *list)
{
    FOR_EACH(edit, list)
        if (!edit->trivial)
            return false;
    return true;
}

int store_end_run(const struct undo_store *store, const char *id, enum record_kind kind,
                  const struct snapshot *start, edits *list)
{
    int folder = store->sides.lock;
    strings words = {0};
    if (read_words_at(folder, request_path(id), &words) == 0 && words.count >= FIRST_HIDDEN) {
        strings hidden = {words.items + FIRST_HIDDEN, words.count - FIRST_HIDDEN};
        struct record record = {NULL, id, words.items[STARTED], words.items[COMMAND], kind};
        *list = compare_snapshots(store, start, &store->now, &hidden);
        if (is_trivial(list))
            note_unchanged(store, id);
        else if (record_write(store, &record, list) < 0)
            return -1;
    }
    unlinkat(folder, start_path(id), 0);
    return unlinkat(folder, request_path(id), 0);
}

/* Ends the runs whose recorders have died. Returns how many there were of all runs, or -1. */
static int end_lost_runs(const struct undo_store *store)
{
    strings names = {0};
    list_folder(store->sides.lock, "running", &names);
    FOR_EACH(id, &names) {
        AUTO_CLOSE request = ends_with(*id, START_SUFFIX)
                                 ? -1
                                 : open_no_links(store->sides.lock, request_path(*id), O_RDONLY, 0);
        if (request < 0 || flock(request, LOCK_EX | LOCK_NB) < 0)
            continue;
        struct snapshot start = snapshot_load(store->sides.lock, start_path(*id));
        if (store_end_run(store, *id, RECORD_LATE, &start, &(edits){0}) < 0)
            return -1;
    }
    return (int)names.count;
}

/* An undo that was killed halfway loses its record, so that the same command finishes it. */
static void settle_killed_undo(const struct undo_store *store)
{
    strings words = {0};
    edits list = {0};
    if (read_words_at(store->sides.lock, "unfinished", &words) < 0 || !words.count)
        return;
    struct record record = {words.items[0], ""};
    bool complete = record_read(store, &record, &list, &(struct error){0}) == 0;
    FOR_EACH(edit, &list) {
        struct version now = version_now(store, edit->path);
        complete &= same_version(&now, &edit->after);
    }
    if (!complete)
        record_remove(store, &record);
    unlinkat(store->sides.lock, "unfinished", 0);
}

/* Mostly the user's own work, but a background process's too. No run's options say what is secret
 * in it, so all counts as hidden. */
static int record_between(const struct undo_store *store, const struct snapshot *last)
{
    strings all = {0};
    APPEND(&all, store->sides.workspace);
    edits list = compare_snapshots(store, last, &store->now, &all);
    struct record record = {NULL, new_id(), format_time(store_clock_us(store) / 1000), "",
                            RECORD_BETWEEN};
    return is_trivial(&list) ? 0 : record_write(store, &record, &list);
}

int store_catch_up(struct undo_store *store, struct error *error)
{
    struct snapshot last = snapshot_load(store->sides.lock, "snapshot");
    if (scan_from(store, &last, error) < 0)
        return -1;
    settle_killed_undo(store);
    int runs = end_lost_runs(store);
    if (runs < 0 || (!runs && record_between(store, &last) < 0))
        return fail_errno(error, "cannot write in %s", store->sides.folder);
    return 0;
}

bool undo_has_store(const char *workspace)
{
    return path_exists(path_join(workspace_folder_of(undo_stores_folder(), workspace), "settings"));
}

static int check_exists(const char *workspace, struct error *error)
{
    if (undo_has_store(workspace))
        return 0;
    error_set(error, "nothing has been recorded in %s", workspace);
    return with_hint(error,
                     "cd to the workspace of a run with --write --undo, or pass --workspace");
}

struct undo_store *undo_open(const char *workspace, bool writes_workspace, struct error *error)
{
    struct undo_store *store = arena_alloc(sizeof *store);
    if (check_exists(workspace, error) < 0 || store_enter(store, workspace, error) < 0 ||
        store_lock(store, error) < 0 || sides_confine(&store->sides, writes_workspace, error) < 0)
        return NULL;
    if (read_settings(store->sides.lock, &store->settings) < 0) {
        error_set_errno(error, "cannot read %s/settings", store->sides.folder);
        return NULL;
    }
    if (store_catch_up(store, error) == 0)
        return store;
    error_hint(error, "nothing is lost: make room there, and try again");
    return NULL;
}

int undo_clear(const char *workspace, struct error *error)
{
    const char *folder = workspace_folder_of(undo_stores_folder(), workspace);
    struct undo_store store = {0};
    strings running = {0};
    if (check_exists(workspace, error) < 0 ||
        (path_exists(workspace) &&
         (store_enter(&store, workspace, error) < 0 || store_lock(&store, error) < 0)))
        return -1;
    list_folder(AT_FDCWD, path_join(folder, "running"), &running);
    FOR_EACH(name, &running) {
        AUTO_CLOSE request =
            open(arena_format("%s/running/%s", folder, *name), O_RDONLY | O_CLOEXEC);
        if (flock(request, LOCK_EX | LOCK_NB) < 0) {
            error_set(error, "the run %s is being recorded", *name);
            return with_hint(error, "wait for it, or end it");
        }
    }
    return remove_tree(AT_FDCWD, folder) < 0 ? fail_errno(error, "cannot remove %s", folder) : 0;
}
