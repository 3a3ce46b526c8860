/* Carries out an undo, with the same steps as a stage's apply. */
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/escape.h"
#include "base/file.h"
#include "base/host.h"
#include "changes/commit.h"
#include "undo/internal.h"

static const struct commit undoing = {
    .verb = "undo",
    .done = "undone",
    .rival = "later work",
    .conflict_hint = "add --except PATH to leave it as it is, or --force; tsjail undo list --all "
                     "shows what came later",
    .stuck_hint = "mend that, and the same undo will do the rest",
    .source = "the record",
    .mode_bits = ALLPERMS,
};

static int make_plan(const struct undo_store *store, struct undo_plan *plan, struct error *error)
{
    strings conflicts;
    if (plan_undo(store, plan, &conflicts, error) < 0)
        return -1;
    if (!conflicts.count)
        return 0;
    const char *git_folder = git_folder_of(conflicts.items[0]);
    /* In full, since --except takes a path from the current folder. */
    refuse_conflict(&undoing, host_path(&store->sides, conflicts.items[0]), conflicts.count, error);
    return !git_folder ? -1
                       : with_hint(error,
                                   "add --except %s to leave git's folder as it is, or "
                                   "--force to take all of it back, with the later work",
                                   shell_quoted(host_path(&store->sides, git_folder)));
}

int undo_prepare(struct undo_store *store, struct undo_plan *plan, struct error *error)
{
    if (make_plan(store, plan, error) < 0)
        return -1;
    FOR_EACH(edit, &plan->record)
        if (!object_is_whole(store->sides.roots[STAGED], &edit->after)) {
            error_set(error, "nothing was undone, because the copy of %s is damaged",
                      shown_path(&store->sides, edit->path));
            return with_hint(error, "to undo the rest, add --except with that path");
        }
    return 0;
}

struct undo_in_progress {
    struct undo_store *store;
    const struct undo_plan *plan;
};

static bool same_edit(const struct edit *a, const struct edit *b)
{
    return equal(a->path, b->path) && same_version(&a->before, &b->before);
}

static int recheck(const struct commit *commit, struct error *error)
{
    const struct undo_in_progress *undo = commit->context;
    struct undo_store later = *undo->store;
    struct undo_plan again = *undo->plan;
    const edits *chosen = &undo->plan->record;
    later.has_drafts = true;
    scan_workspace(&later, &undo->store->now, &later.now, &(struct error){0});
    if (make_plan(&later, &again, error) < 0)
        return -1;
    for (size_t i = 0; i < chosen->count || i < again.record.count; i++)
        if (i >= chosen->count || i >= again.record.count ||
            !same_edit(&chosen->items[i], &again.record.items[i]))
            return refuse_conflict(
                commit, (i < chosen->count ? chosen : &again.record)->items[i].path, 1, error);
    return 0;
}

/* A file that the scan left out is stored before it goes. If the disk has no room for it, only what
 * the runs themselves made may go all the same. */
static int keep_what_goes(struct undo_store *store, struct undo_plan *plan, struct error *error)
{
    FOR_EACH(edit, &plan->record) {
        if (!S_ISREG(edit->before.mode) || edit->before.flags & KEPT ||
            keep_unrecorded(store, edit->path, &edit->before) == 0)
            continue;
        if (plan->forced || (errno != ENOSPC && errno != EDQUOT))
            return fail_errno(error, "nothing was undone: cannot keep a copy of %s", edit->path);
        APPEND(&plan->unkept, edit->path);
    }
    return 0;
}

/* When this undo finishes one that was killed, its record holds that one's work too. */
static edits with_abandoned(const struct undo_store *store, const struct record *record, edits list)
{
    strings words = {0};
    edits earlier = {0}, all = {0};
    if (read_words_at(store->sides.lock, ABANDONED_RECORD, &words) < 0 ||
        !strings_contain(&words, record->command) || !edits_of_record(&words, &earlier))
        return list;
    FOR_EACH(edit, &earlier) {
        struct version now = version_at(&store->now, edit->path);
        if (same_version(&now, &edit->after))
            APPEND(&all, *edit);
    }
    APPEND_ALL(&all, &list);
    return all;
}

/* Its record comes first, so that whatever it replaces can be had back. */
static int record_undo(struct undo_store *store, struct undo_plan *plan, struct record *record,
                       struct error *error)
{
    strings name = {0};
    int status = keep_what_goes(store, plan, error);
    restore_modes(&store->sides);
    if (status < 0)
        return -1;
    edits list = with_abandoned(store, record, plan->record);
    APPEND(&name, record->file = new_record_name(store, record->id));
    return write_words_at(store->sides.lock, "unfinished", &name) < 0 ||
                   record_write(store, record, &list) < 0
               ? fail_to_commit(&undoing, store->sides.folder, error)
               : 0;
}

int undo_apply(struct undo_store *store, struct undo_plan *plan, struct record own,
               struct error *error)
{
    struct commit commit = undoing;
    own.kind = RECORD_UNDO;
    own.started = format_time(store_clock_us(store) / 1000);
    own.command = arena_format("undo %s%s", plan->runs.items[0], and_more(plan->runs.count));
    commit.sides = &store->sides;
    commit.chosen = &plan->changes;
    commit.recheck = recheck;
    commit.context = &(struct undo_in_progress){store, plan};
    /* After a failure, the next to open the store sees whether the record is true. */
    if (record_undo(store, plan, &own, error) < 0 || commit_changes(&commit, error) < 0)
        return -1;
    unlinkat(store->sides.lock, "unfinished", 0);
    unlinkat(store->sides.lock, ABANDONED_RECORD, 0);
    store_scan(store, &(struct error){0}); /* so that this is not also taken for the user's work */
    store_save(store);
    return 0;
}

int undo_changes(const struct undo_store *store, const struct record *record, changes *found,
                 struct error *error)
{
    edits list = {0};
    if (record_read(store, record, &list, error) < 0)
        return -1;
    FOR_EACH(edit, &list)
        if (!edit->trivial)
            APPEND(found, change_for_patch(edit));
    return 0;
}
