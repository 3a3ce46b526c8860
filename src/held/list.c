/* The list of held changes, and what the user does with it. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "base/file.h"
#include "base/path.h"
#include "base/workspace_folder.h"
#include "held/internal.h"

#define UNDONE "; its run was undone"

enum { WHY = EDIT_WORDS, RUN, IN_COPY, HELD_WORDS };

static void append_held(struct holder *holder, struct held_change held)
{
    APPEND(&holder->list, held);
    map_put(&holder->latest, held.edit.path, holder->list.count);
}

void read_held(struct holder *holder)
{
    strings words = {0};
    read_words_at(holder->store->sides.lock, HELD_FILE, &words);
    for (const char **word = words.items; words.count >= HELD_WORDS;
         word += HELD_WORDS, words.count -= HELD_WORDS)
        append_held(holder, (struct held_change){edit_from_words(word), word[WHY], word[RUN],
                                                 *word[IN_COPY]});
}

held_changes held_under(const struct holder *holder, const strings *paths)
{
    held_changes found = {0};
    FOR_EACH(held, &holder->list)
        if (held->why && (!paths->count || is_under_any(held->edit.path, paths)))
            APPEND(&found, *held);
    return found;
}

int save_held(struct holder *holder)
{
    int folder = holder->store->sides.lock;
    strings words = {0};
    if (!holder->list_changed)
        return 0;
    const void *mark = arena_mark();
    FOR_EACH(held, &holder->list) {
        if (!held->why)
            continue;
        append_edit_words(&words, &held->edit);
        APPEND(&words, held->why);
        APPEND(&words, held->run);
        APPEND(&words, held->in_copy ? "copy" : "");
    }
    if (!words.count)
        unlinkat(folder, HELD_FILE, 0);
    holder->list_changed = words.count && write_words_at(folder, HELD_FILE, &words) < 0;
    arena_release(mark);
    return holder->list_changed ? -1 : 0;
}

struct held_change *latest_held(const struct holder *holder, const char *path)
{
    size_t place = map_find(&holder->latest, path);
    return place && holder->list.items[place - 1].why ? &holder->list.items[place - 1] : NULL;
}

void held_drop(struct holder *holder, const char *path)
{
    for (size_t i = map_find(&holder->latest, path); i--;)
        if (equal(holder->list.items[i].edit.path, path)) {
            holder->list.items[i].why = NULL;
            holder->list_changed = true;
        }
}

void release_latest(struct holder *holder, const char *path)
{
    struct held_change *latest = latest_held(holder, path);
    if (latest)
        latest->why = NULL;
    holder->list_changed |= latest != NULL;
}

/* An earlier version stays beside the new one, unless the command could see it and replaced it. */
void hold(struct holder *holder, struct edit edit, const char *why, bool in_copy)
{
    const struct held_change *earlier = latest_held(holder, edit.path);
    if (earlier && (earlier->in_copy || same_version(&earlier->edit.after, &edit.after)))
        release_latest(holder, edit.path);
    edit.hidden = is_hidden_by(&holder->hidden, edit.path);
    append_held(holder, (struct held_change){edit, why, holder->run ?: holder->running ?: "", in_copy});
    holder->list_changed = true;
    add_news(holder, NEWS_HELD, edit.path, why);
}

const char *version_key(const char *path, const struct version *version)
{
    return arena_format("%o %s %s", version->mode & (S_IFMT | S_IXUSR), version->object, path);
}

const char *removal_key(const struct edit *edit)
{
    return arena_format("removal %s", version_key(edit->path, &edit->before));
}

static const char *taken_back_key(const char *path, const struct version *version)
{
    return arena_format("taken back %s", version_key(path, version));
}

bool is_accepted(struct holder *holder, const char *key)
{
    strings keys = {0};
    if (!holder->has_read_accepted)
        read_words_at(holder->store->sides.lock, "accepted", &keys);
    holder->has_read_accepted = true;
    FOR_EACH(known, &keys)
        map_put(&holder->accepted, *known, true);
    return map_find(&holder->accepted, key);
}

void note_accepted(struct holder *holder, const char *key)
{
    if (is_accepted(holder, key))
        return;
    map_put(&holder->accepted, key, true);
    AUTO_CLOSE file =
        open_no_links(holder->store->sides.lock, "accepted", O_WRONLY | O_CREAT | O_APPEND, 0600);
    write_all(file, key, strlen(key) + 1);
}

void note_taken_back(struct holder *holder, const struct edit *edit)
{
    if (*edit->after.object)
        note_accepted(holder, taken_back_key(edit->path, &edit->after));
}

int held_check_undo(struct holder *holder, const edits *planned, struct error *error)
{
    FOR_EACH(edit, planned)
        if (is_accepted(holder, taken_back_key(edit->path, &edit->after)) &&
            !is_accepted(holder, version_key(edit->path, &edit->after))) {
            error_set(
                error,
                "nothing was undone, because that would bring back a version of %s that was held",
                host_path(&holder->store->sides, edit->path));
            return with_hint(error,
                             "undo the run that wrote it too, or add --except with that path");
        }
    return 0;
}

void held_lend_rebase_steps(struct holder *holder)
{
    const struct undo_store *store = holder->store;
    for (size_t i = holder->list.count; i--;) {
        struct edit edit = holder->list.items[i].edit;
        struct version host = version_at(&store->now, edit.path);
        if (!holder->list.items[i].why || ruling_on(holder, &edit).kind != ACT_GIT_RESUMES)
            continue;
        /* If the folder is gone, the user has ended that rebase. */
        if (!snapshot_find(&store->now, path_parent(edit.path)) ||
            (same_version(&host, &edit.before) &&
             place_version(&store->sides, edit.path, &edit.after) == 0))
            held_drop(holder, edit.path);
    }
    save_held(holder);
}

const char *keep_superseded(const struct sides *sides, const struct edit *held)
{
    const char *name =
        arena_format("superseded/%.12s-%.200s", held->after.object, path_name(held->path));
    mkdirat(sides->lock, "superseded", 0700);
    return linkat(sides->roots[STAGED], object_path(&held->after), sides->lock, name, 0) < 0 &&
                   errno != EEXIST
               ? NULL
               : path_join(sides->folder, name);
}

/* So that accepting the last version of a path loses none of the others. */
static int keep_earlier_versions(struct holder *holder, const char *path)
{
    FOR_EACH(held, &holder->list) {
        if (!held->why || !equal(held->edit.path, path) || held == latest_held(holder, path) ||
            !*held->edit.after.object)
            continue;
        const char *kept = keep_superseded(&holder->store->sides, &held->edit);
        if (!kept)
            return -1;
        APPEND(&holder->superseded, kept);
    }
    return 0;
}

bool is_undone(const struct held_change *held)
{
    return ends_with(held->why, UNDONE);
}

bool is_past_conflict(const struct undo_store *store, const struct edit *held,
                      struct tracked_files *tracked)
{
    const char *text =
        S_ISREG(held->after.mode) ? object_text(store, &held->after, MOST_CONFIG_BYTES) : NULL;
    const char *path = host_path(&store->sides, held->path);
    return text && strstr(text, "\n>>>>>>> ") && git_tracks_path(tracked, path, false) &&
           !git_is_unmerged(tracked, path);
}

/* What accepting a change makes the host hold. Git's configuration is merged key by key. */
static int version_to_accept(struct holder *holder, const struct held_change *held, bool forced,
                             struct version *wanted, struct error *error)
{
    const struct undo_store *store = holder->store;
    const char *path = shown_path(&store->sides, held->edit.path);
    struct version host = version_at(&store->now, held->edit.path);
    const char *merged = config_with_held(holder, held, &host);
    *wanted = merged ? keep_config(holder, merged, host.mode) : held->edit.after;
    if (!merged && !forced && !same_version(&host, &held->edit.before) &&
        !same_version(&host, wanted)) {
        error_set(error, "nothing was accepted, because %s has changed since it was held", path);
        return with_hint(error,
                         "merge it by hand from tsjail held diff, or replace it with --force");
    }
    if (!forced && is_past_conflict(store, &held->edit, &(struct tracked_files){0})) {
        error_set(error,
                  "nothing was accepted, because %s has the markers of a conflict that git no "
                  "longer lists",
                  path);
        return with_hint(error,
                         "forget it with tsjail held drop and that path, or write it with --force");
    }
    if (wanted->mode && !object_is_whole(store->sides.roots[STAGED], wanted))
        return fail(error, "nothing was accepted, because the copy of %s is damaged", path);
    return 0;
}

static int accept_one(struct holder *holder, const struct held_change *held,
                      const struct version *wanted)
{
    const struct sides *sides = &holder->store->sides;
    const char *path = held->edit.path;
    bool is_config = config_with_held(holder, held, wanted);
    holder->wrote_workspace = true;
    if (keep_earlier_versions(holder, path) < 0 ||
        (is_config ? write_in_place : place_version)(sides, path, wanted) < 0)
        return -1;
    if (is_config)
        accept_config_keys(holder, held);
    if (wanted->mode)
        accept_version(holder, &holder->store->now, path, wanted);
    else
        note_accepted(holder, removal_key(&held->edit));
    held_drop(holder, path);
    return 0;
}

int held_accept(struct holder *holder, const held_changes *latest, bool forced, struct error *error)
{
    struct version *wanted = arena_alloc((latest->count + 1) * sizeof *wanted);
    for (size_t i = 0; i < latest->count; i++)
        if (version_to_accept(holder, &latest->items[i], forced, &wanted[i], error) < 0)
            return -1;
    for (size_t i = 0; i < latest->count; i++)
        if (accept_one(holder, &latest->items[i], &wanted[i]) < 0) {
            error_set_errno(error, "cannot write %s",
                            shown_path(&holder->store->sides, latest->items[i].edit.path));
            return with_hint(error,
                             "it is still held, with those after it: mend that, and accept again");
        }
    return 0;
}

void held_note_undo(struct holder *holder, const strings *runs, const edits *written)
{
    FOR_EACH(edit, written)
        if (holder->jails.count && *edit->after.object && ruling_on(holder, edit).kind)
            note_accepted(holder, version_key(edit->path, &edit->after));
    FOR_EACH(held, &holder->list)
        if (held->why && strings_contain(runs, held->run) && !is_undone(held)) {
            held->why = arena_format("%s" UNDONE, held->why);
            held->in_copy = false;
            holder->list_changed = true;
        }
}

int holder_open(struct holder *holder, const char *workspace, struct error *error)
{
    make_folders(commits_folder());
    struct undo_store *store = store_reopen(workspace, commits_folder(), error);
    if (!store)
        return -1;
    holder_begin(holder, store, NULL);
    holder_settle(holder);
    if (store_advance(store, error) < 0)
        return with_hint(error, "nothing is lost: make room there, and try again");
    if (holder_end(holder, error) < 0)
        return -1;
    holder_begin(holder, store, NULL);
    return 0;
}

int holder_close(struct holder *holder, struct error *error)
{
    struct undo_store *store = holder->store;
    if (holder->wrote_workspace)
        store_scan(store, &(struct error){0});
    sync_copies(holder);
    int status = store_advance(store, error) < 0 ? -1 : holder_end(holder, error);
    store_unlock(store);
    return status;
}
