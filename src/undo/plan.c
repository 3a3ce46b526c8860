/* Works out what an undo must write: it plays the records backwards over the present snapshot. */
#include <stdlib.h>

#include "base/escape.h"
#include "base/map.h"
#include "base/path.h"
#include "changes/content.h"
#include "changes/judge.h"
#include "undo/internal.h"

static struct edit *wanted_at(const struct planner *planner, const char *path)
{
    size_t place = map_find(&planner->by_path, path);
    return place ? &planner->wanted.items[place - 1] : NULL;
}

struct version version_then(const struct planner *planner, const char *path)
{
    const struct edit *wanted = wanted_at(planner, path);
    return wanted ? wanted->after : version_at(&planner->store->now, path);
}

/* A path that is already as it was is no conflict, so an undo that was killed can be run again. */
static bool was_changed_again(const struct planner *planner, const struct edit *edit)
{
    struct version then = version_then(planner, edit->path);
    return !same_version(&then, &edit->after) && !same_version(&then, &edit->before) &&
           !same_index_entries(planner->store->sides.roots[STAGED], edit->path, &then,
                               &edit->after);
}

void want(struct planner *planner, const char *path, struct version version, bool hidden)
{
    struct edit *wanted = ITEM_FOR(&planner->wanted, &planner->by_path, path, (struct edit){path});
    wanted->after = version;
    wanted->hidden |= hidden;
}

static void take_back(struct planner *planner, const struct edit *edit)
{
    if (was_changed_again(planner, edit)) {
        if (edit->trivial)
            return;
        strings *list = planner->plan->forced ? &planner->overruled : &planner->conflicts;
        APPEND(list, edit->path);
    }
    want(planner, edit->path, edit->before, edit->hidden);
}

/* Its earlier content is in no store. A socket has none. */
static bool is_lost(const struct edit *edit)
{
    const struct version *before = &edit->before;
    return (S_ISREG(before->mode) || S_ISLNK(before->mode)) && !(before->flags & (KEPT | SKIPPED));
}

/* Whether a lost file, which the user has left out of the undo, may have become this one. */
static bool may_be_heir(const edits *lost, const struct edit *edit)
{
    FOR_EACH(gone, lost)
        if (S_ISREG(edit->after.mode) && !git_folder_of(edit->path) &&
            (edit->after.inode == gone->before.inode || (!gone->after.mode && !edit->before.mode)))
            return true;
    return false;
}

static int refuse_adopted(const struct planner *planner, const char *path, struct error *error)
{
    const char *whole = host_path(&planner->store->sides, path);
    error_set(error,
              "nothing was undone, because %s came from a folder that --undo-skip leaves "
              "out, and may be the only copy",
              whole);
    return with_hint(error, "move it back yourself, or undo the rest with --except %s",
                     shell_quoted(whole));
}

static int refuse_harness_worktree(const struct sides *sides, const char *path, struct error *error)
{
    error_set(
        error,
        "nothing was undone, because %s changed during the run, and may be another agent's work",
        host_path(sides, path));
    return with_hint(error, "undo the rest with --except %s, or add --force to take that back too",
                     shell_quoted(host_path(sides, HARNESS_WORKTREES)));
}

static bool is_still_there(const struct planner *planner, const struct edit *edit)
{
    return version_at(&planner->store->now, edit->path).mode;
}

static int play_backwards(struct planner *planner, const struct segment *segment,
                          struct error *error)
{
    const edits *list = &segment->list;
    struct undo_plan *plan = planner->plan;
    edits lost = {0};
    FOR_EACH(edit, list)
        if (is_lost(edit) && is_under_any(edit->path, &plan->excepted))
            APPEND(&lost, *edit);
    FOR_EACH(edit, list) {
        if (is_under_any(edit->path, &plan->excepted))
            continue;
        if (edit->adopted && is_still_there(planner, edit))
            return refuse_adopted(planner, edit->path, error);
        if (!plan->forced && !segment->is_undo && edit->after.mode && !edit->trivial &&
            is_under(edit->path, HARNESS_WORKTREES))
            return refuse_harness_worktree(&planner->store->sides, edit->path, error);
        if (is_lost(edit))
            APPEND(&planner->lost, edit->path);
        else if (!is_undoable(edit))
            APPEND(&plan->left_out, edit->path);
        else if (may_be_heir(&lost, edit))
            APPEND(&plan->heirs, edit->path);
        else
            take_back(planner, edit);
    }
    return 0;
}

static int refuse_lost(const struct planner *planner, struct error *error)
{
    error_set(error, "nothing was undone, because no copy was kept of %s%s",
              host_path(&planner->store->sides, planner->lost.items[0]),
              and_more(planner->lost.count));
    return with_hint(error, "add --except PATH to undo the rest; to keep such files in future, "
                            "raise --undo-size and --undo-file-size");
}

/* A folder comes just before what it holds. */
static int in_tree_order(const void *first, const void *second)
{
    const char *a = ((const struct edit *)first)->path, *b = ((const struct edit *)second)->path;
    if (equal(a, ".") || equal(b, "."))
        return equal(b, ".") - equal(a, ".");
    while (*a && *a == *b)
        a++, b++;
    return (*a == '/' ? 1 : (uint8_t)*a * 2) - (*b == '/' ? 1 : (uint8_t)*b * 2);
}

static void sort_wanted(struct planner *planner)
{
    edits *wanted = &planner->wanted;
    if (wanted->count)
        qsort(wanted->items, wanted->count, sizeof(struct edit), in_tree_order);
    for (size_t i = 0; i < wanted->count; i++)
        map_set(&planner->by_path, wanted->items[i].path, strlen(wanted->items[i].path), i + 1);
}

static bool will_be_empty(const struct planner *planner, const char *path)
{
    const struct snapshot *now = &planner->store->now;
    const struct node *folder = snapshot_find(now, path);
    for (uint32_t i = folder->first; i < folder->first + folder->count; i++)
        if (version_then(planner, child_path(path, now->names + now->nodes[i].name)).mode)
            return false;
    return folder->version.flags & KEPT && !now->header.overflowed;
}

/* A folder can't go while something in it stays, and nothing can come back without its folder. */
static void fit_together(struct planner *planner)
{
    for (size_t i = planner->wanted.count; i--;) {
        struct edit *wanted = &planner->wanted.items[i];
        struct version now = version_at(&planner->store->now, wanted->path);
        if (!S_ISDIR(now.mode) || S_ISDIR(wanted->after.mode) ||
            will_be_empty(planner, wanted->path))
            continue;
        if (wanted->after.mode)
            APPEND(&planner->conflicts, wanted->path);
        else if (!is_in_git_objects(wanted->path))
            APPEND(&planner->plan->occupied, wanted->path);
        wanted->after = now;
    }
    FOR_EACH(wanted, &planner->wanted)
        if (wanted->after.mode && !S_ISDIR(version_then(planner, path_parent(wanted->path)).mode))
            strings_add_once(&planner->conflicts, path_parent(wanted->path));
}

static void list_changes(const struct planner *planner)
{
    FOR_EACH(edit, &planner->wanted) {
        edit->before = version_at(&planner->store->now, edit->path);
        if (same_version(&edit->before, &edit->after))
            continue;
        APPEND(&planner->plan->changes, change_from(edit->path, &edit->before, &edit->after));
        APPEND(&planner->plan->record, *edit);
    }
}

int plan_undo(const struct undo_store *store, struct undo_plan *plan, strings *conflicts,
              struct error *error)
{
    struct planner planner = {store, plan};
    *plan = (struct undo_plan){plan->runs, plan->excepted, plan->forced};
    if (load_timeline(store, plan, &planner.segments, error) < 0)
        return -1;
    for (size_t i = planner.segments.count; i--;)
        if (planner.segments.items[i].is_chosen &&
            play_backwards(&planner, &planner.segments.items[i], error) < 0)
            return -1;
    if (!planner.lost.count && plan_units(&planner, error) < 0)
        return -1;
    if (planner.lost.count)
        return refuse_lost(&planner, error);
    sort_wanted(&planner);
    fit_together(&planner);
    list_changes(&planner);
    *conflicts = planner.conflicts;
    return 0;
}
