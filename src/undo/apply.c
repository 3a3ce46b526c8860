/* Carries out an undo, with the same steps as a stage's apply. */
#include <fcntl.h>
#include <unistd.h>

#include "base/file.h"
#include "base/host.h"
#include "base/path.h"
#include "changes/commit.h"
#include "changes/content.h"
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

static int make_plan(const struct undo_store *store, struct undo_plan *plan, edits *wanted,
                     struct error *error)
{
    strings conflicts;
    if (plan_undo(store, plan, wanted, &conflicts, error) < 0)
        return -1;
    if (!conflicts.count)
        return 0;
    /* In full, since --except takes a path from the current folder. */
    return refuse_conflict(&undoing, path_normal(store->sides.workspace, conflicts.items[0]),
                           conflicts.count, error);
}

int undo_prepare(struct undo_store *store, struct undo_plan *plan, struct error *error)
{
    edits wanted = {0};
    if (make_plan(store, plan, &wanted, error) < 0)
        return -1;
    FOR_EACH(edit, &wanted)
        if (!object_is_whole(store->sides.roots[STAGED], &edit->after)) {
            error_set(error, "nothing was undone, because the copy of %s is damaged", edit->path);
            return with_hint(error, "to undo the rest, add --except with that path");
        }
    return 0;
}

struct undo_in_progress {
    struct undo_store *store;
    const struct undo_plan *plan;
};

static bool same_change(const struct change *a, const struct change *b)
{
    return equal(a->path, b->path) && a->modes[HOST] == b->modes[HOST] &&
           !strcmp(a->objects[HOST] ?: "", b->objects[HOST] ?: "");
}

static int recheck(const struct commit *commit, struct error *error)
{
    const struct undo_in_progress *undo = commit->context;
    struct undo_store later = *undo->store;
    struct undo_plan again = *undo->plan;
    const changes *chosen = commit->chosen;
    later.has_drafts = true;
    if (scan_workspace(&later, &undo->store->now, &later.now, error) < 0 ||
        make_plan(&later, &again, &(edits){0}, error) < 0)
        return -1;
    for (size_t i = 0; i < chosen->count || i < again.changes.count; i++)
        if (i >= chosen->count || i >= again.changes.count ||
            !same_change(&chosen->items[i], &again.changes.items[i]))
            return refuse_conflict(
                commit, (i < chosen->count ? chosen : &again.changes)->items[i].path, 1, error);
    return 0;
}

static const char *command_of(const records *chosen)
{
    return arena_format("undo %s%s", chosen->items[chosen->count - 1].id, and_more(chosen->count));
}

/* A file that the scan left out may be the only copy, so it is stored before it goes. */
static int keep_what_goes(struct undo_store *store, struct edit *edit)
{
    struct version now = version_now(store, edit->path);
    if (!S_ISREG(now.mode) || now.flags & KEPT || !same_stamp(&now, &edit->before))
        return 0;
    loosen_parents(&store->sides, HOST, edit->path);
    AUTO_CLOSE file = open_content(&store->sides, HOST, edit->path, edit->before.mode);
    restore_modes(&store->sides);
    int64_t grown = file < 0 ? -1 : keep_file(store->sides.roots[STAGED], file, &edit->before);
    if (grown < 0)
        return -1;
    edit->before.flags = KEPT;
    store->now.header.store_bytes += grown;
    return snapshot_save(&store->now, store->sides.lock, "snapshot");
}

/* Its record comes first, so that whatever it replaces can be had back. */
static int record_undo(struct undo_store *store, const struct undo_plan *plan,
                       struct record *record, struct error *error)
{
    struct undo_plan again = *plan;
    edits wanted = {0};
    strings name = {0};
    if (make_plan(store, &again, &wanted, error) < 0)
        return -1;
    FOR_EACH(edit, &wanted)
        if (keep_what_goes(store, edit) < 0)
            return fail_errno(error, "nothing was undone: cannot keep a copy of %s", edit->path);
    APPEND(&name, record->file = new_record_name(store, record->id));
    return write_words_at(store->sides.lock, "unfinished", &name) < 0 ||
                   record_write(store, record, &wanted) < 0
               ? fail_to_commit(&undoing, store->sides.folder, error)
               : 0;
}

int undo_apply(struct undo_store *store, const struct undo_plan *plan, const char *id,
               struct error *error)
{
    struct record record = {NULL, id, format_time(store_clock_us(store) / 1000),
                            command_of(&plan->chosen), RECORD_UNDO};
    struct commit commit = undoing;
    commit.sides = &store->sides;
    commit.chosen = &plan->changes;
    commit.recheck = recheck;
    commit.context = &(struct undo_in_progress){store, plan};
    /* After a failure, the next to open the store sees whether the record is true. */
    if (record_undo(store, plan, &record, error) < 0 || commit_changes(&commit, error) < 0)
        return -1;
    unlinkat(store->sides.lock, "unfinished", 0);
    store_scan(store, &(struct error){0}); /* so that this is not also taken for the user's work */
    return 0;
}

int undo_changes(const struct undo_store *store, const struct record *record, changes *found,
                 struct error *error)
{
    edits list = {0};
    if (record_read(store, record, &list, error) < 0)
        return -1;
    FOR_EACH(edit, &list) {
        struct change change = change_from(edit->path, &edit->before, &edit->after);
        bool is_kept = (!edit->before.mode || edit->before.flags & KEPT) &&
                       (!edit->after.mode || edit->after.flags & KEPT);
        change.held = change.special = edit->hidden || !is_kept;
        change.remark =
            arena_format("%s; %s", change_kind(&change),
                         is_kept ? "not shown, as it may be secret" : "left out of the record");
        if (!edit->trivial)
            APPEND(found, change);
    }
    return 0;
}
