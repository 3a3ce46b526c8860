/* Works out what an undo must write: it plays the records backwards over the present snapshot. */
#include <stdlib.h>

#include "base/map.h"
#include "base/path.h"
#include "changes/content.h"
#include "undo/internal.h"

struct planner {
    const struct undo_store *store;
    struct undo_plan *plan;
    edits wanted;       /* the undo's own: `after` is what to make */
    struct map by_path; /* 1 + the index in `wanted` */
    strings conflicts;
    const char *reached; /* the earliest start of the records that have been played */
};

struct version version_now(const struct undo_store *store, const char *path)
{
    const struct node *node = snapshot_find(&store->now, path);
    return node ? node->version : (struct version){0};
}

static struct edit *wanted_at(const struct planner *planner, const char *path)
{
    size_t place = map_get(&planner->by_path, path, strlen(path));
    return place ? &planner->wanted.items[place - 1] : NULL;
}

static struct version version_then(const struct planner *planner, const char *path)
{
    const struct edit *wanted = wanted_at(planner, path);
    return wanted ? wanted->after : version_now(planner->store, path);
}

static bool is_excepted(const struct undo_plan *plan, const char *path)
{
    FOR_EACH(excepted, &plan->excepted)
        if (is_under(path, *excepted))
            return true;
    return false;
}

/* A path that is already as it was is no conflict, so an undo that was killed can be run again. */
static bool was_changed_again(const struct planner *planner, const struct edit *edit)
{
    struct version then = version_then(planner, edit->path);
    return !same_version(&then, &edit->after) && !same_version(&then, &edit->before) &&
           !same_index_entries(planner->store->sides.roots[STAGED], edit->path, &then,
                               &edit->after);
}

/* `overlaps`: a run that has been played began before this one ended, and has seen its work. */
static void take_back(struct planner *planner, const struct edit *edit, bool overlaps)
{
    if (!(overlaps && wanted_at(planner, edit->path)) && was_changed_again(planner, edit)) {
        if (edit->trivial)
            return;
        if (!planner->plan->forced) {
            APPEND(&planner->conflicts, edit->path);
            return;
        }
    }
    if (!wanted_at(planner, edit->path)) {
        APPEND(&planner->wanted, (struct edit){edit->path, edit->after});
        map_set(&planner->by_path, edit->path, strlen(edit->path), planner->wanted.count);
    }
    wanted_at(planner, edit->path)->after = edit->before;
    wanted_at(planner, edit->path)->hidden |= edit->hidden;
}

static int latest_first(const void *a, const void *b)
{
    return strcmp(((const struct record *)b)->file, ((const struct record *)a)->file);
}

static int play(struct planner *planner, const struct record *record, struct error *error)
{
    const char *reached = planner->reached;
    bool overlaps = reached && strcmp(reached, record_ended(record)) < 0;
    edits list = {0};
    if (reached && strcmp(reached, record->started) < 0)
        return 0; /* it ran wholly within one that has been played */
    if (record_read(planner->store, record, &list, error) < 0)
        return -1;
    FOR_EACH(edit, &list)
        if (is_excepted(planner->plan, edit->path))
            continue;
        else if (is_undoable(edit))
            take_back(planner, edit, overlaps);
        else
            APPEND(&planner->plan->left_out, edit->path);
    planner->reached = record->started;
    return 0;
}

static int play_backwards(struct planner *planner, struct error *error)
{
    records *chosen = &planner->plan->chosen;
    if (chosen->count)
        qsort(chosen->items, chosen->count, sizeof(struct record), latest_first);
    FOR_EACH(record, chosen)
        if (play(planner, record, error) < 0)
            return -1;
    return 0;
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
        struct version now = version_now(planner->store, wanted->path);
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

int plan_undo(const struct undo_store *store, struct undo_plan *plan, edits *wanted,
              strings *conflicts, struct error *error)
{
    struct planner planner = {store, plan};
    *plan = (struct undo_plan){plan->chosen, plan->excepted, plan->forced};
    if (play_backwards(&planner, error) < 0)
        return -1;
    sort_wanted(&planner);
    plan->spared = spare_git_objects(store, &planner.wanted, &planner.by_path);
    fit_together(&planner);
    FOR_EACH(edit, &planner.wanted) {
        struct version now = version_now(store, edit->path);
        if (!same_version(&now, &edit->after)) {
            APPEND(&plan->changes, change_from(edit->path, &now, &edit->after));
            edit->before = now;
        }
        if (!same_version(&edit->before, &edit->after))
            APPEND(wanted, *edit);
    }
    *conflicts = planner.conflicts;
    return 0;
}
