/*
 * The recorder's life. It lasts as long as its command has processes. It takes a turn at the store
 * when the command starts and when it ends, and in between it patrols.
 */
#include <signal.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/file.h"
#include "base/host.h"
#include "base/units.h"
#include "recorder/internal.h"

enum { SETTLING_US = 50000, MOST_SETTLINGS = 40 };
enum { PATROL_US = 1000000, ALARMED_PATROL_US = 20000, REST_PER_WORK = 30 };
enum { MOST_STRIKES = 8, STRIKES_LAST_US = 3000000 };

struct recording {
    const struct undo_request *request;
    int socket, file;
    struct undo_store store;
    struct terms terms;
    bool has_record; /* that is not yet ended */
    struct watch watch;
    bool watches_all, awaits_cover;
    int64_t pause_us, patrol_at;
    int strikes; /* patrols in a row that had to take something back */
    int64_t struck_at;
    uint64_t seen; /* for held_needs_attention */
};

static void add_notice(struct answer *answer, const char *text)
{
    APPEND(&answer->news, (struct news){NEWS_NOTICE, "", text});
}

static int enter(struct recording *recording, struct error *error)
{
    const struct undo_request *request = recording->request;
    struct undo_store *store = &recording->store;
    store->settings = request->settings;
    make_folders(commits_folder());
    return store_enter(store, request->workspace, request->repository, error) < 0 ||
                   store_lock(store, error) < 0
               ? -1
               : sides_confine(&store->sides, true, commits_folder(), error);
}

/* Returns the paths that the command won't be able to write, and leaves the others in `exposed`. */
static strings cover(struct holder *holder, const struct undo_request *request,
                     struct answer *answer, strings *exposed)
{
    strings covered = {0};
    char *digits = arena_alloc(request->coverable.count + 1);
    const enum cover_kind *kinds = choose_covers(holder, &request->coverable);
    APPEND_ALL(&covered, &request->read_only);
    for (size_t i = 0; i < request->coverable.count; i++) {
        strings *list = kinds[i] == COVER_NONE ? exposed : &covered;
        APPEND(list, request->coverable.items[i]);
        digits[i] = (char)('0' + kinds[i]);
    }
    answer->covers = digits;
    return covered;
}

static int split_links(struct undo_store *store, const strings *covered, struct answer *answer)
{
    int64_t count = split_hard_links(store, covered, &answer->failure);
    if (count <= 0)
        return (int)count;
    add_notice(answer, arena_format("hard links in the workspace were replaced by copies (%s), so "
                                    "that no write reaches a package store or another project",
                                    format_count(count)));
    return store_scan(store, &answer->failure);
}

static int register_run(struct recording *recording, struct error *error)
{
    struct undo_store *store = &recording->store;
    recording->has_record = recording->request->keeps_record;
    /* Both files stay open, and so locked. */
    if (jail_register(store, &recording->terms) < 0 ||
        (recording->has_record && store_begin_run(store, &recording->request->run) < 0))
        return fail_errno(error, "cannot write in %s", store->sides.folder);
    return 0;
}

static void note_lack_of_room(const struct undo_store *store, struct answer *answer)
{
    if (store->now.header.lacks_room)
        add_notice(answer,
                   arena_format("%s of the workspace's files do not fit in half of --undo-size "
                                "%s, so changes to them cannot be undone: raise it, or add "
                                "--undo-skip",
                                format_count((int64_t)store->now.header.lacks_room),
                                format_size(store->settings.store_size)));
}

static int begin(struct recording *recording, struct answer *answer)
{
    const struct undo_request *request = recording->request;
    struct undo_store *store = &recording->store;
    struct error *error = &answer->failure;
    struct holder holder;
    strings exposed = {0};
    store->depth = SCAN_BEFORE_RUN;
    if (enter(recording, error) < 0)
        return -1;
    int status = store_scan(store, error);
    holder_begin(&holder, store, NULL);
    holder_settle(&holder);
    const struct node *judged = store->now.nodes;
    struct guarded others = holder.guarded;
    holder.guarded = request->terms.guarded;
    strings covered = cover(&holder, request, answer, &exposed);
    status = status < 0 ? -1 : split_links(store, &covered, answer);
    holder.guarded = others;
    if (holder.jails.count && store->now.nodes != judged)
        holder_settle(&holder);
    if (store_advance(store, error) < 0 || holder_end(&holder, error) < 0 || status < 0)
        return -1;
    if (store->now.header.overflowed)
        return fail(error, "it has over a million paths to record, or a million folders that "
                           "--undo-skip leaves out");
    recording->watches_all =
        watch_start(&recording->watch, &store->sides, &covered, &request->terms.guarded.globs);
    /* A cover that is not watched can be lost unseen, and then tells nothing of who wrote. */
    if (recording->watches_all)
        APPEND_ALL(&recording->terms.exempt, &covered);
    note_lack_of_room(store, answer);
    store->depth = SCAN_ALL;
    if (register_run(recording, error) < 0)
        return -1;
    note_exposed(store, &exposed);
    if (recording->terms.in_foreground)
        held_lend_rebase_steps(&holder);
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

struct turn {
    enum recorder_turn kind; /* 0 for a patrol */
    bool is_orphaned;        /* the supervisor is gone */
    doubts doubts;
    strings exposed;
};

static void change_terms(struct recording *recording, enum recorder_turn kind)
{
    if (kind == JAIL_ENDS) {
        jail_unregister(&recording->store, recording->terms.id);
        return;
    }
    recording->terms.in_foreground = kind == COMMAND_STARTS;
    jail_set_foreground(&recording->store, recording->terms.id, recording->terms.in_foreground);
}

static void prune(struct holder *holder)
{
    edits needed = {0};
    FOR_EACH(held, &holder->list)
        APPEND(&needed, held->edit);
    prune_if_full(holder->store, &needed);
    store_reserve_room(holder->store);
}

static void raise_alarm(struct recording *recording)
{
    if (recording->pause_us > ALARMED_PATROL_US)
        recording->patrol_at = MIN(recording->patrol_at, monotonic_us() + ALARMED_PATROL_US);
    recording->pause_us = ALARMED_PATROL_US;
}

/* Threat: a process writes the file again each time that it is taken back, so that it is nearly
 * always there. */
static void count_strike(struct recording *recording)
{
    int64_t now = monotonic_us();
    recording->strikes = now - recording->struck_at < STRIKES_LAST_US ? recording->strikes + 1 : 1;
    recording->struck_at = now;
    raise_alarm(recording);
    if (recording->strikes == MOST_STRIKES)
        write_all(recording->socket, &(char){STOP_COMMAND}, 1);
}

static void take_turn(struct recording *recording, const struct turn *turn)
{
    struct undo_store *store = &recording->store;
    const char *id = recording->terms.id;
    bool ends_command = turn->kind == COMMAND_ENDS || turn->kind == JAIL_ENDS;
    struct answer answer = {0};
    struct holder holder;
    store_lock(store, &answer.failure);
    if (turn->is_orphaned)
        wait_until_quiet(store);
    /* What it could not store counts as not kept, and the rest can still be undone. */
    store_scan(store, &answer.failure);
    note_exposed(store, &turn->exposed);
    holder_begin(&holder, store, ends_command ? id : NULL);
    FOR_EACH(doubt, &turn->doubts)
        holder_judge_again(&holder, doubt->path, doubt->clean_text);
    holder_settle(&holder);
    answer.has_changes =
        recording->has_record &&
        (turn->kind == JAIL_ENDS || (ends_command && !recording->request->is_lasting));
    recording->has_record &= !answer.has_changes;
    store->run_has_held = holder.has_set_aside;
    FOR_EACH(held, &holder.list)
        store->run_has_held |= held->why && equal(held->run, id);
    store_end_run(store, answer.has_changes ? id : NULL, &answer.changes, &answer.failure);
    holder_end(&holder, &answer.failure);
    if (ends_command && recording->terms.in_foreground && !turn->is_orphaned)
        answer.news = take_news(&holder, id);
    if (turn->kind) {
        change_terms(recording, turn->kind);
        send_answer(store, &answer, recording->socket, recording->file);
    }
    if (!turn->kind && holder.took_back)
        count_strike(recording);
    prune(&holder);
    store_unlock(store);
}

static void patrol(struct recording *recording)
{
    int64_t start = monotonic_us();
    recording->watch.needs_cover |= !recording->watches_all;
    if (held_needs_attention(&recording->store, &recording->seen))
        take_turn(recording, &(struct turn){0});
    int64_t now = monotonic_us();
    recording->pause_us = MIN(2 * recording->pause_us, PATROL_US);
    recording->patrol_at =
        now + (recording->pause_us < PATROL_US
                   ? recording->pause_us
                   : MAX(PATROL_US, MIN(REST_PER_WORK * (now - start), 5 * PATROL_US)));
}

/* Returns false once the jail has ended. */
static bool serve(struct recording *recording)
{
    struct watch *watch = &recording->watch;
    struct pollfd events[] = {{recording->socket, POLLIN, 0}, {watch->fd, POLLIN, 0}};
    struct turn turn = {0};
    char byte = 0;
    poll_until(events, COUNT(events), MIN(recording->patrol_at, watch_due(watch)));
    turn.is_orphaned = events[0].revents && read(recording->socket, &byte, 1) != 1;
    turn.kind = turn.is_orphaned ? JAIL_ENDS : byte == COVERED ? 0 : (enum recorder_turn)byte;
    recording->awaits_cover &= byte != COVERED;
    watch_read(watch);
    if (byte == COVERED || turn.kind)
        turn.doubts = watch_take_doubts(watch);
    if (watch->needs_cover && !recording->awaits_cover && turn.kind != JAIL_ENDS) {
        recording->awaits_cover = write_all(recording->socket, &(char){COVER_AGAIN}, 1) == 0;
        watch->needs_cover = false;
    }
    if (watch->saw_settings)
        raise_alarm(recording);
    watch->saw_settings = false;
    turn.exposed = watch_take_exposed(watch, turn.kind);
    if (turn.kind || turn.doubts.count || turn.exposed.count)
        take_turn(recording, &turn);
    else if (monotonic_us() >= recording->patrol_at)
        patrol(recording);
    return turn.kind != JAIL_ENDS;
}

void run_recorder(const struct undo_request *request, int socket, int file)
{
    struct recording recording = {request, socket, file, .terms = request->terms,
                                  .pause_us = PATROL_US};
    struct answer answer = {0};
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    int status = begin(&recording, &answer);
    if (status == 0)
        store_unlock(&recording.store);
    send_answer(&recording.store, &answer, socket, file);
    recording.patrol_at = monotonic_us() + PATROL_US;
    for (bool runs = status == 0; runs;) {
        const void *mark = arena_mark();
        runs = serve(&recording);
        arena_release(mark);
        snapshots_unmap();
    }
    _exit(0);
}
