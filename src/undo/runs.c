/*
 * Whose work the changes between two scans are. A run that is alone has just its record. When runs
 * overlap, a scan at each start and end also cuts their time into steps, which an undo plays back.
 */
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/encode.h"
#include "base/file.h"
#include "base/host.h"
#include "base/path.h"
#include "undo/internal.h"

#define START_SUFFIX ".start"
#define SESSION_TAG "session "

/* The words of a request. The rest are absolute paths to hide, and the session after its tag. */
enum { STARTED, COMMAND, REST };

struct running {
    struct run_request request;
    const char *started;
    int64_t started_ns; /* by the clock that files get their times from */
    struct snapshot start;
};
typedef LIST(struct running) running_list;

static const char *request_path(const char *id)
{
    return path_join("running", id);
}

static const char *start_path(const char *id)
{
    return arena_format("running/%s" START_SUFFIX, id);
}

int store_begin_run(const struct undo_store *store, const struct run_request *request)
{
    strings words = {0};
    APPEND(&words, format_time(store_clock_us(store) / 1000));
    APPEND(&words, request->command);
    APPEND(&words, arena_format(SESSION_TAG "%s", request->session));
    APPEND_ALL(&words, &request->hidden);
    int file = open_no_links(store->sides.lock, request_path(request->id),
                             O_WRONLY | O_CREAT | O_EXCL, 0600);
    if (file >= 0 && (flock(file, LOCK_EX) < 0 || write_words(file, &words) < 0 ||
                      store_pin(store, start_path(request->id)) < 0))
        close_fd(&file);
    return file;
}

static struct running read_request(int folder, const char *id)
{
    struct running run = {{id, "", ""}, "", .start = snapshot_load(folder, start_path(id))};
    struct stat status = {0};
    strings words = {0};
    fstatat(folder, request_path(id), &status, 0);
    run.started_ns = version_of(&status).changed_ns;
    if (read_words_at(folder, request_path(id), &words) < 0 || words.count < REST)
        return run;
    run.started = words.items[STARTED];
    run.request.command = words.items[COMMAND];
    for (size_t i = REST; i < words.count; i++)
        if (starts_with(words.items[i], SESSION_TAG))
            run.request.session = words.items[i] + strlen(SESSION_TAG);
        else
            APPEND(&run.request.hidden, words.items[i]);
    return run;
}

static running_list running_now(const struct undo_store *store)
{
    running_list runs = {0};
    strings names = {0};
    list_folder(store->sides.lock, "running", &names);
    FOR_EACH(id, &names)
        if (!ends_with(*id, START_SUFFIX))
            APPEND(&runs, read_request(store->sides.lock, *id));
    return runs;
}

static bool is_trivial(const edits *list)
{
    FOR_EACH(edit, list)
        if (!edit->trivial)
            return false;
    return true;
}

static int end_run(const struct undo_store *store, const struct running *run, enum record_kind kind,
                   edits *list)
{
    const struct run_request *request = &run->request;
    struct record record = {NULL, request->id,     run->started, request->command,
                            kind, request->session};
    *list = compare_snapshots(store, &run->start, &store->now, &request->hidden);
    mark_adopted(store, list, run->started_ns);
    if (is_trivial(list) && !(kind == RECORD_RUN && store->run_has_held))
        note_unchanged(store, request->id);
    else if (record_write(store, &record, list) < 0)
        return -1;
    unlinkat(store->sides.lock, start_path(request->id), 0);
    return unlinkat(store->sides.lock, request_path(request->id), 0);
}

/* With no run, it is mostly the user's own work, but a background process's too. No run's options
 * say what is secret in it, so all counts as hidden. */
static int record_segment(const struct undo_store *store, const struct snapshot *from,
                          const running_list *runs)
{
    strings ids = {0}, hidden = {0};
    int64_t since_ns = INT64_MAX;
    FOR_EACH(run, runs) {
        APPEND(&ids, run->request.id);
        APPEND_ALL(&hidden, &run->request.hidden);
        since_ns = MIN(since_ns, run->started_ns);
    }
    if (!runs->count)
        APPEND(&hidden, store->sides.workspace);
    if (!runs->count && store->sides.repository)
        APPEND(&hidden, store->sides.repository);
    edits list = compare_snapshots(store, from, &store->now, &hidden);
    if (is_trivial(&list))
        return 0;
    if (runs->count)
        mark_adopted(store, &list, since_ns);
    struct record record = {NULL,
                            new_id(),
                            format_time(store_clock_us(store) / 1000),
                            join(&ids, " "),
                            runs->count ? RECORD_STEP : RECORD_BETWEEN,
                            ""};
    return record_write(store, &record, &list);
}

/* An undo that was killed halfway leaves the history, so that the same command finishes it. */
static void settle_killed_undo(const struct undo_store *store)
{
    int folder = store->sides.lock;
    strings words = {0};
    edits list = {0};
    if (read_words_at(folder, "unfinished", &words) < 0 || !words.count)
        return;
    struct record record = {words.items[0], ""};
    bool complete = record_read(store, &record, &list, &(struct error){0}) == 0;
    FOR_EACH(edit, &list) {
        struct version now = version_at(&store->now, edit->path);
        complete &= same_version(&now, &edit->after);
    }
    if (!complete)
        renameat(folder, path_join("records", record.file), folder, ABANDONED_RECORD);
    unlinkat(folder, "unfinished", 0);
}

static bool has_ended(const struct undo_store *store, const struct running *run, const char *ending)
{
    return equal(run->request.id, ending) ||
           !is_locked_at(store->sides.lock, request_path(run->request.id));
}

/* It also ends the runs whose recorders have died. */
static int advance(struct undo_store *store, const char *ending, edits *list)
{
    running_list runs = running_now(store);
    struct snapshot from = store->saved;
    bool is_whole_run = runs.count == 1 && has_ended(store, runs.items, ending) &&
                        runs.items->start.nodes == from.nodes;
    if (store_save(store) < 0)
        return -1;
    settle_killed_undo(store);
    if (!is_whole_run && record_segment(store, &from, &runs) < 0)
        return -1;
    FOR_EACH(run, &runs) {
        bool is_ours = equal(run->request.id, ending);
        if (has_ended(store, run, ending) && end_run(store, run, is_ours ? RECORD_RUN : RECORD_LATE,
                                                     is_ours ? list : &(edits){0}) < 0)
            return -1;
    }
    return 0;
}

int store_end_run(struct undo_store *store, const char *id, edits *list, struct error *error)
{
    return advance(store, id, list) < 0
               ? fail_errno(error, "cannot write in %s", store->sides.folder)
               : 0;
}

int store_advance(struct undo_store *store, struct error *error)
{
    return store_end_run(store, NULL, &(edits){0}, error);
}
