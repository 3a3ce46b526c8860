/*
 * Judges what has changed in the workspace since it was last judged. How much is held depends on
 * who may have written:
 *
 *   a command has just ended     all that the judge names
 *   a command still runs         only what the host would act on at once
 *   only background processes    that, and git's settings. The rest may be the user's, and is
 * reported
 */
#include <errno.h>
#include <unistd.h>

#include "base/encode.h"
#include "base/path.h"
#include "git/index.h"
#include "held/internal.h"

enum handling {
    IGNORE,
    REPORT,
    HOLD_IF_CODE, /* as HOLD, but for those settings of git's that run nothing */
    HOLD,
};

struct round {
    struct holder *holder;
    edits list;
    struct map added; /* the paths in `list` that are new */
    edits taken;      /* to take back */
    struct tracked_files tracked;
};

void holder_begin(struct holder *holder, struct undo_store *store, const char *ending)
{
    *holder = (struct holder){store};
    holder->judge = (struct judge){&store->sides, &holder->guarded};
    read_held(holder);
    read_jails(holder, ending);
    if (holder->jails.count)
        holder->judged = snapshot_load(store->sides.lock, JUDGED_SNAPSHOT);
}

static bool judges_all(const struct holder *holder)
{
    return holder->run || !holder->running;
}

static bool is_gits(enum host_act act)
{
    return act >= ACT_GIT_CONFIG;
}

/* Whether `git status` at the top of the workspace would read this repository's settings. */
static bool is_entered_by_git(struct round *round, const char *path, struct ruling ruling)
{
    const char *top = governed_folder(path, ruling);
    if (equal(top, "."))
        return is_under(path, ".git") || is_under(path, OUTSIDE_REPOSITORY);
    return git_tracks_path(&round->tracked, host_path(&round->holder->store->sides, top), false);
}

static bool cannot_wait(struct round *round, const char *path, struct ruling ruling)
{
    bool is_mid_command = !judges_all(round->holder);
    if (ruling.kind == ACT_GIT_RESUMES)
        return false;
    if (ruling.kind == ACT_HARNESS)
        return !is_mid_command || !ruling.governed_size;
    return is_gits(ruling.kind) && (!is_mid_command || is_entered_by_git(round, path, ruling));
}

static enum handling handling_of(struct round *round, const char *path, struct ruling ruling)
{
    const struct holder *holder = round->holder;
    bool could_write = false;
    FOR_EACH(jail, &holder->jails) {
        if (is_under_any(path, &jail->exempt))
            continue;
        if (holder->run && jail->in_foreground)
            return HOLD;
        could_write = true;
    }
    if (could_write && cannot_wait(round, path, ruling))
        return HOLD_IF_CODE;
    return could_write && judges_all(holder) ? REPORT : IGNORE;
}

static void handle(struct round *round, const struct edit *edit, enum handling handling,
                   const char *why)
{
    if (why && handling == REPORT)
        add_news(round->holder, NEWS_LEFT, edit->path, "");
    if (!why || handling < HOLD_IF_CODE)
        return;
    note_taken_back(round->holder, edit);
    hold(round->holder, *edit, why, false);
    APPEND(&round->taken, *edit);
}

/* Returns false if it is no text that can be taken key by key. */
static bool handle_config(struct round *round, const struct edit *edit, struct ruling ruling,
                          enum handling handling)
{
    struct holder *holder = round->holder;
    if (holder->trusts_no_parser)
        return false;
    struct config_change change = {
        edit->path, edit->before, config_text(holder->store, &edit->before),
        config_text(holder->store, &edit->after), .only_code = handling == HOLD_IF_CODE};
    if (!edit->after.mode || !change.base || !change.text || handling == REPORT)
        return false;
    if (!is_moved(holder, edit, ruling) &&
        !is_accepted(holder, version_key(edit->path, &edit->after)))
        settle_config(holder, &change);
    return true;
}

/* Settings that came with the folder are judged themselves. Older ones never were, so the folder
 * is kept from being git's. */
static void handle_git_folder(struct round *round, const char *folder, enum handling handling)
{
    static const char *const settings[] = {"config", "config.worktree", "hooks", "commondir"};
    const struct snapshot *now = &round->holder->store->now;
    const char *head = child_path(folder, "HEAD");
    struct edit edit = {head, .after = version_at(now, head)};
    for (size_t i = 0; i < COUNT(settings); i++) {
        const char *path = child_path(folder, settings[i]);
        if (snapshot_find(now, path) && !map_find(&round->added, path) && edit.after.mode) {
            handle(round, &edit, handling,
                   why_held(round->holder, &edit, (struct ruling){ACT_GIT_FOLDER}));
            return;
        }
    }
}

/* As after the user's git worktree add, beside a server. No harness works in that subfolder yet. */
static bool may_be_users_checkout(struct holder *holder, const struct edit *edit,
                                  struct ruling ruling)
{
    return ruling.kind == ACT_HARNESS && ruling.governed_size && !holder->trusts_no_parser &&
           !snapshot_find(&holder->judged, governed_folder(edit->path, ruling)) &&
           S_ISREG(edit->after.mode) && is_in_trusted_commit(holder, edit->path, &edit->after);
}

static void judge_edit(struct round *round, const struct edit *edit, struct ruling ruling)
{
    enum handling handling = handling_of(round, edit->path, ruling);
    if (handling == HOLD_IF_CODE && may_be_users_checkout(round->holder, edit, ruling))
        handling = REPORT;
    if (handling == IGNORE ||
        (ruling.kind == ACT_GIT_CONFIG && handle_config(round, edit, ruling, handling)))
        return;
    if (ruling.kind == ACT_GIT_FOLDER)
        handle_git_folder(round, path_parent(edit->path), handling);
    else
        handle(round, edit, handling, why_held(round->holder, edit, ruling));
}

/* A protected link or a repository, anywhere, can name a file in another folder. */
static void add_signposts(const struct holder *holder, changes *all)
{
    const struct snapshot *now = &holder->store->now;
    char room[MOST_NODE_PATH];
    for (uint32_t i = 1; i < now->header.count; i++) {
        const struct node *node = &now->nodes[i];
        bool is_git = equal(now->names + node->name, ".git");
        if (node->version.flags & SKIPPED || !(is_git || S_ISLNK(node->version.mode)))
            continue;
        struct edit edit = {snapshot_path(now, i, room + sizeof room), .after = node->version};
        if (is_git || ruling_on(holder, &edit).kind)
            APPEND(all, (struct change){arena_copy(edit.path)});
    }
}

/* What no name tells: a file that git's settings name, and a mask in place of a secret. */
static void judge_rest(struct round *round, const edits *rest)
{
    struct holder *holder = round->holder;
    changes all = {0};
    FOR_EACH(edit, rest)
        APPEND(&all, (struct change){edit->path});
    add_signposts(holder, &all);
    judge_ask_host(&holder->judge, &all);
    FOR_EACH(edit, rest) {
        struct ruling ruling = ruling_on(holder, edit);
        if (ruling.kind == ACT_RUNS)
            judge_edit(round, edit, ruling);
        else if (is_named_like_former_remote(holder, edit) &&
                 !is_accepted(holder, version_key(edit->path, &edit->after)))
            handle(round, edit, handling_of(round, edit->path, ruling),
                   "git would take it for a remote");
        else if (!git_folder_of(edit->path) && has_mask_for_secret(holder->store, edit) &&
                 !is_accepted(holder, version_key(edit->path, &edit->after)) &&
                 !is_in_trusted_commit(holder, edit->path, &edit->after))
            handle(round, edit, handling_of(round, edit->path, ruling),
                   "a mask has replaced a secret");
    }
    if (holder->judge.incomplete || holder->store->now.header.overflowed)
        add_news(holder, NEWS_NOTICE, "",
                 "there were too many files, submodules or includes to judge them all: review the "
                 "changes before the host acts on them");
}

/* A new protected folder goes too, once it is empty. If git tracks files in it, it stays, so that
 * the next jail gets a copy of it with those files, and git works on. */
static void remove_new_folders(struct round *round, const struct edit *edit)
{
    struct holder *holder = round->holder;
    const struct sides *sides = &holder->store->sides;
    struct ruling ruling = ruling_on(holder, edit);
    struct held_change *held = latest_held(holder, edit->path);
    if (is_gits(ruling.kind) || !held)
        return;
    held->in_copy = !ruling.governed_size && !edit->before.mode && strchr(edit->path, '/') &&
                    git_tracks_path(&round->tracked, host_path(sides, edit->path), false);
    holder->list_changed = true;
    for (const char *folder = path_parent(edit->path);
         map_find(&round->added, folder) && strlen(folder) > ruling.governed_size && ruling.kind &&
         !(held->in_copy && !strchr(folder, '/'));
         folder = path_parent(folder))
        if (place_version(sides, folder, &(struct version){0}) < 0)
            return;
}

static void note_difference_for_git(struct round *round)
{
    const struct sides *sides = &round->holder->store->sides;
    FOR_EACH(edit, &round->taken)
        if (edit->before.mode && !git_folder_of(edit->path) &&
            git_tracks_path(&round->tracked, host_path(sides, edit->path), false)) {
            add_news(
                round->holder, NEWS_NOTICE, "",
                arena_format("until that change to %s is accepted, git sees the file as it was, "
                             "with no conflict markers, and may refuse a checkout or a stash pop",
                             edit->path));
            return;
        }
}

static void take_all_back(struct round *round)
{
    note_difference_for_git(round);
    save_held(round->holder);
    FOR_EACH(edit, &round->taken)
        take_back(round->holder, edit);
    FOR_EACH(edit, &round->taken)
        remove_new_folders(round, edit);
    round->taken.count = 0;
}

/* Threat: a command names a skill's folder as dependency folders are named, so that it is skipped.
 */
static void judge_skipped_folder(struct round *round, const struct edit *edit, struct ruling ruling)
{
    enum handling handling = ruling.kind ? handling_of(round, edit->path, ruling) : IGNORE;
    if (handling == REPORT)
        add_news(round->holder, NEWS_LEFT, edit->path, "");
    if (handling >= HOLD_IF_CODE)
        APPEND(&round->taken, *edit);
}

static const char *why_index_is_held(struct holder *holder, const struct edit *edit)
{
    if (!git_folder_of(edit->path))
        return NULL;
    if (holder->trusts_no_parser)
        return edit->after.mode && ends_with(edit->path, "/index") ? "judging it had failed" : NULL;
    return is_forged_index(&holder->store->sides, HOST, edit->path, edit->after.mode) &&
                   !is_accepted(holder, version_key(edit->path, &edit->after))
               ? "it leads git out of the workspace"
               : NULL;
}

/* Names come first. Otherwise a link or a setting that is about to be held would widen what counts
 * as protected. */
static void judge_all(struct round *round)
{
    struct holder *holder = round->holder;
    edits rest = {0};
    FOR_EACH(edit, &round->list)
        if (!edit->before.mode)
            map_put(&round->added, edit->path, true);
    index_moves(holder, &round->list);
    FOR_EACH(edit, &round->list) {
        struct ruling ruling = ruling_on(holder, edit);
        const char *why = edit->trivial ? NULL : why_index_is_held(holder, edit);
        if (edit->after.flags & SKIPPED)
            judge_skipped_folder(round, edit, ruling);
        else if (why)
            handle(round, edit, HOLD, why);
        else if (ruling.kind)
            judge_edit(round, edit, ruling);
        else if (!edit->trivial && !is_in_git_objects(edit->path))
            APPEND(&rest, *edit);
    }
    take_all_back(round);
    if (rest.count && judges_all(holder) && !holder->trusts_no_parser)
        judge_rest(round, &rest);
    take_all_back(round);
}

/* Threat: a command writes what makes a parser crash, so that nothing is held. The next to come
 * finds the mark, and holds all that it would have had to parse. */
static void mark_judging(struct holder *holder)
{
    int folder = holder->store->sides.lock;
    if (!holder->is_marked && mknodat(folder, JUDGING_MARK, S_IFREG | 0600, 0) < 0)
        holder->trusts_no_parser = errno == EEXIST;
    holder->is_marked = true;
}

/* Returns whether the workspace is still as it was judged. */
static bool take_round(struct holder *holder)
{
    struct undo_store *store = holder->store;
    const struct node *judged = store->now.nodes;
    struct round round = {holder, compare_for_judge(store, &holder->judged, &store->now)};
    holder->judge.host_runs = (struct map){0};
    if (round.list.count) {
        mark_judging(holder);
        judge_all(&round);
    }
    if (round.list.count && judges_all(holder))
        note_commits(holder, &round.list);
    rescan_if_written(holder);
    sync_copies(holder);
    if (store->now.nodes != judged) /* the refs may have moved too */
        close_repositories(holder);
    return store->now.nodes == judged;
}

/* Threat: a process writes while something is being taken back, so that the next scan takes that in
 * unjudged. So it is judged again until a round has nothing to write. */
void holder_settle(struct holder *holder)
{
    enum { MOST_ROUNDS = 8 };
    bool is_still = false;
    for (int round = 0; round < MOST_ROUNDS && !is_still; round++)
        is_still = take_round(holder);
    if (holder->is_marked && (!holder->trusts_no_parser || judges_all(holder)))
        unlinkat(holder->store->sides.lock, JUDGING_MARK, 0);
    holder->is_marked = false;
    holder->settled = is_still && judges_all(holder) ? holder->store->now.nodes : NULL;
}

void holder_judge_again(struct holder *holder, const char *path, const char *clean)
{
    struct edit edit = {path, keep_config(holder, clean, 0), version_at(&holder->store->now, path)};
    struct round round = {holder};
    if (!handle_config(&round, &edit, (struct ruling){ACT_GIT_CONFIG}, HOLD_IF_CODE) &&
        edit.after.mode)
        handle(&round, &edit, HOLD, "git's settings");
    take_all_back(&round);
    rescan_if_written(holder);
}

void rescan_if_written(struct holder *holder)
{
    if (holder->wrote_workspace)
        store_scan(holder->store, &(struct error){0});
    holder->store->must_keep = (struct map){0};
    holder->wrote_workspace = false;
}

int holder_end(struct holder *holder, struct error *error)
{
    const struct undo_store *store = holder->store;
    bool is_settled = holder->settled && holder->settled == store->saved.nodes;
    close_repositories(holder);
    post_news(holder);
    holder->news.count = 0;
    if (save_held(holder) < 0 ||
        (is_settled && holder->jails.count && holder->judged.nodes != store->saved.nodes &&
         store_pin(store, JUDGED_SNAPSHOT) < 0))
        return fail_errno(error, "cannot write in %s", store->sides.folder);
    if (judges_all(holder))
        forget_lost_jails(holder);
    return 0;
}

static uint64_t with_edit(uint64_t signature, const struct edit *edit)
{
    return quick_hash((uint64_t[]){signature, quick_hash(edit->path, strlen(edit->path)),
                                   edit->after.inode, (uint64_t)edit->after.changed_ns},
                      4 * sizeof signature);
}

static bool is_closed_folder(const struct version *version)
{
    return S_ISDIR(version->mode) && (version->mode & 0500) != 0500;
}

bool held_needs_attention(const struct undo_store *store, uint64_t *seen)
{
    struct undo_store glance = *store;
    struct holder holder;
    uint64_t signature = 0, earlier = *seen;
    glance.depth = SCAN_GLANCE;
    holder_begin(&holder, &glance, NULL);
    scan_workspace(&glance, &holder.judged, &glance.now, &(struct error){0});
    struct round round = {&holder, compare_for_judge(&glance, &holder.judged, &glance.now)};
    strings copied = copied_paths(store);
    edits in_copies = glance_at_copies(&glance);
    FOR_EACH(edit, &in_copies)
        signature = with_edit(signature, edit);
    FOR_EACH(edit, &round.list) {
        struct ruling ruling = ruling_on(&holder, edit);
        if (is_under_any(edit->path, &copied) || is_closed_folder(&edit->after) ||
            (ruling.kind && handling_of(&round, edit->path, ruling) == HOLD_IF_CODE) ||
            is_forged_index(&store->sides, HOST, edit->path, edit->after.mode))
            signature = with_edit(signature, edit);
    }
    *seen = signature;
    return holder.run || (signature && signature != earlier);
}
