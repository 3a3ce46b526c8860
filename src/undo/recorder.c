/*
 * The process that scans the workspace around one run. It is not the supervisor, so that it can be
 * confined, and so that it sees the run's end even if the supervisor is killed. It talks in words,
 * through a memory file that one byte on a socket announces.
 */
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/file.h"
#include "base/units.h"
#include "confine/confine.h"
#include "undo/internal.h"

enum { MOST_LISTED = 1000, SETTLING_US = 50000, MOST_SETTLINGS = 40 };
/* An answer's words, and those of each change. */
enum { FAILURE, NOTICE, MORE, FIRST_CHANGE };
enum { PATH, KIND, UNDOABLE, CHANGE_WORDS };

static void answer(struct recorder link, const char *failure, const char *notice, const edits *list)
{
    strings words = {0};
    int64_t count = 0;
    APPEND(&words, failure);
    APPEND(&words, notice);
    APPEND(&words, "");
    for (int in_git = false; in_git <= true; in_git++)
        FOR_EACH(edit, list) {
            struct change change = {.modes = {edit->after.mode, edit->before.mode}};
            if (edit->trivial || is_in_git(edit->path) != in_git || ++count > MOST_LISTED)
                continue;
            APPEND(&words, edit->path);
            APPEND(&words, change_kind(&change));
            APPEND(&words, is_undoable(edit) ? "yes" : "");
        }
    words.items[MORE] = format_count(count > MOST_LISTED ? count - MOST_LISTED : 0);
    if (ftruncate(link.file, 0) == 0 && lseek(link.file, 0, SEEK_SET) == 0 &&
        write_words(link.file, &words) == 0)
        write_all(link.socket, "", 1);
}

static const char *notice_before(const struct undo_store *store)
{
    uint64_t count = store->now.header.lacks_room;
    return !count
               ? ""
               : arena_format("%s of the workspace's files do not fit in half of --undo-size %s, "
                              "so changes to them cannot be undone: raise it, or add --undo-skip",
                              format_count((int64_t)count),
                              format_size(store->settings.store_size));
}

static const char *notice_after(const struct undo_store *store, const edits *list)
{
    strings left_out = {0};
    FOR_EACH(edit, list)
        if (!is_undoable(edit))
            APPEND(&left_out, edit->path);
    if (store->now.header.overflowed)
        return "the command made over a million files, and undo will remove only some of them";
    return !left_out.count ? ""
                           : arena_format("%s%s changed, and cannot be undone: see --undo-skip and "
                                          "--undo-file-size",
                                          left_out.items[0], and_more(left_out.count));
}

static int begin(struct undo_store *store, const struct undo_request *request, struct error *error)
{
    store->settings = request->settings;
    store->is_before_run = true;
    if (store_enter(store, request->workspace, error) < 0 || store_lock(store, error) < 0 ||
        sides_confine(&store->sides, false, error) < 0 || store_catch_up(store, error) < 0)
        return -1;
    if (store->now.header.overflowed)
        return fail(error, "it has over a million files that --undo-skip does not leave out");
    if (store_begin_run(store, request) < 0) /* it stays open, and so locked */
        return fail_errno(error, "cannot write in %s", store->sides.folder);
    store->is_before_run = false;
    store_unlock(store);
    return 0;
}

/* Without its supervisor the jail dies too, but not at once. */
static void wait_until_quiet(struct undo_store *store)
{
    edits list = {.count = 1};
    for (int i = 0; i < MOST_SETTLINGS && list.count; i++) {
        struct snapshot before = store->now;
        usleep(SETTLING_US);
        store_scan(store, &(struct error){0});
        list = compare_snapshots(store, &before, &store->now, &(strings){0});
    }
}

static _Noreturn void record(const struct undo_request *request, struct recorder link)
{
    struct undo_store store = {0};
    struct error error = {0};
    edits list = {0};
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    int status = begin(&store, request, &error);
    answer(link, status < 0 ? error.message : "", status < 0 ? "" : notice_before(&store), &list);
    if (status < 0)
        _exit(0);
    struct snapshot start = store.now;
    bool told = read(link.socket, &(char){0}, 1) == 1;
    if (flock(store.sides.lock, LOCK_EX) == 0 && !told)
        wait_until_quiet(&store);
    /* What it could not store counts as not kept, and the rest can still be undone. */
    store_scan(&store, &error);
    if (store_end_run(&store, request->id, RECORD_RUN, &start, &list) < 0)
        error_set_errno(&error, "cannot write in %s", store.sides.folder);
    answer(link, error.message, notice_after(&store, &list), &list);
    prune_if_full(&store);
    _exit(0);
}

/* The recorder reads what a command wrote, and may have been taken over, so its words are only
 * text. */
static int hear(struct recorder link, int interrupt, strings *words, strings *notices,
                struct error *error)
{
    if (!wait_until(link.socket, POLLIN, NONE, interrupt) ||
        read(link.socket, &(char){0}, 1) != 1 || read_words(link.file, words) < 0 ||
        words->count < FIRST_CHANGE)
        return fail(error, "the process that records it did not answer");
    if (*words->items[NOTICE])
        APPEND(notices, words->items[NOTICE]);
    return *words->items[FAILURE] ? fail(error, "%s", words->items[FAILURE]) : 0;
}

static int start_recorder(const struct undo_request *request, struct recorder *link)
{
    int ends[2];
    if ((link->file = memory_file("", 0)) < 0 ||
        socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        return -1;
    AUTO_CLOSE other_end = ends[1];
    link->socket = ends[0];
    int side = detach("tsjail-undo", (int[]){other_end, link->file}, 2);
    if (side == 0)
        record(request, (struct recorder){other_end, link->file});
    return side;
}

int undo_begin(struct recorder *recorder, const struct undo_request *request, strings *notices,
               struct error *error)
{
    if (start_recorder(request, recorder) < 0)
        error_set_errno(error, "cannot start a process");
    else if (hear(*recorder, -1, &(strings){0}, notices, error) == 0)
        return 0;
    close_fd(&recorder->socket);
    close_fd(&recorder->file);
    error_prefix(error, "cannot record the workspace for undo");
    return with_hint(error, "mend that, or run with --no-undo");
}

void undo_end(struct recorder *recorder, int interrupt, struct recorded *recorded, strings *notices)
{
    strings words = {0};
    struct error error;
    send(recorder->socket, "", 1, MSG_NOSIGNAL);
    if (hear(*recorder, interrupt, &words, notices, &error) < 0)
        APPEND(notices, arena_format("the run's changes may not all be recorded yet (%s): see "
                                     "tsjail undo list",
                                     error.message));
    recorded->is_known = words.count >= FIRST_CHANGE;
    recorded->more = recorded->is_known ? strtoll(words.items[MORE], NULL, 10) : 0;
    for (size_t at = FIRST_CHANGE; at + CHANGE_WORDS <= words.count; at += CHANGE_WORDS)
        APPEND(&recorded->changes,
               (struct workspace_change){words.items[at + PATH], words.items[at + KIND],
                                         *words.items[at + UNDOABLE]});
    close_fd(&recorder->socket);
    close_fd(&recorder->file);
}
