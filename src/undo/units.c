/*
 * Some files only make sense together: a git folder, and a database with its log. If later work has
 * built on what a run did to such a unit, undoing the run's paths alone would break it. That is a
 * conflict, and --force then takes the whole unit back.
 */
#include <limits.h>

#include "base/escape.h"
#include "base/path.h"
#include "changes/judge.h"
#include "undo/internal.h"

struct unit {
    const char *path;
    bool is_git;
    /* Each path that has changed since the runs first touched the unit. `before` is its version
     * then. */
    edits paths;
    struct map moved_heads;  /* the folders whose HEAD, index or branch the runs changed */
    const char *others_work; /* what someone changed from another worktree during the runs */
};

struct units {
    LIST(struct unit) list;
    struct map by_path, seen; /* the first has 1 + the index in `list` */
};

static bool is_bare_repository(const struct snapshot *now)
{
    return !snapshot_find(now, ".git") && S_ISREG(version_at(now, "HEAD").mode) &&
           S_ISDIR(version_at(now, "objects").mode) && S_ISDIR(version_at(now, "refs").mode);
}

static struct unit unit_of(const struct snapshot *now, const char *path)
{
    static const char *const logs[] = {"-wal", "-shm", "-journal"};
    const char *git_folder = git_folder_of(path);
    if (git_folder || is_bare_repository(now))
        return (struct unit){git_folder ?: ".", true};
    for (size_t i = 0; i < COUNT(logs); i++)
        if (ends_with(path, logs[i]))
            return (struct unit){arena_copy_n(path, strlen(path) - strlen(logs[i]))};
    return (struct unit){path};
}

/* The git folder, or a worktree's folder in it, whose checkout this path is about. Or NULL. */
static const char *checkout_of(const char *path)
{
    if (ends_with(path, "/logs/HEAD"))
        return path_parent(path_parent(path));
    bool is_state = ends_with(path, "/HEAD") || ends_with(path, "/index");
    return is_state && !strstr(path, "/refs/") ? path_parent(path) : NULL;
}

/* Whether that checkout's work tree is on the host, and is another's workspace. */
static bool is_elsewhere(const struct undo_store *store, const char *checkout)
{
    const char *submodule =
        strstr(checkout + strlen(git_folder_of(checkout) ?: checkout), "/modules/");
    checkout = submodule ? arena_copy_n(checkout, (size_t)(submodule - checkout)) : checkout;
    bool is_main = equal(checkout, OUTSIDE_REPOSITORY);
    struct version pointer =
        version_at(&store->now, is_main ? ".git" : child_path(checkout, "gitdir"));
    const char *text = object_text(store, &pointer, PATH_MAX);
    if (!text || is_main)
        return text && strstr(text, "/worktrees/");
    const char *dot_git = path_normal(host_path(&store->sides, checkout), trim(arena_copy(text)));
    return (!path_within(dot_git, store->sides.workspace) ||
            path_within(dot_git, host_path(&store->sides, HARNESS_WORKTREES))) &&
           path_exists(dot_git);
}

/* A command's git gc or git worktree prune only shortens or removes such files. */
static bool is_others_work(const struct undo_store *store, const struct edit *edit,
                           const char *checkout)
{
    return edit->after.mode &&
           (!ends_with(edit->path, "/logs/HEAD") || edit->after.size > edit->before.size) &&
           is_elsewhere(store, checkout);
}

static void add_edit(struct units *units, const struct undo_store *store, const struct edit *edit,
                     const struct segment *segment)
{
    bool is_chosen = segment->is_chosen;
    struct unit found = unit_of(&store->now, edit->path);
    if (!map_find(&units->by_path, found.path) &&
        (!is_chosen || edit->trivial || edit->before.flags & SKIPPED))
        return;
    struct unit *unit = ITEM_FOR(&units->list, &units->by_path, found.path, found);
    const char *checkout = is_chosen && !edit->trivial ? checkout_of(edit->path) : NULL;
    if (checkout)
        map_put(&unit->moved_heads, checkout, true);
    if (checkout && !segment->is_undo && is_others_work(store, edit, checkout))
        unit->others_work = edit->path;
    if (!map_find(&units->seen, edit->path))
        APPEND(&unit->paths, *edit);
    map_put(&units->seen, edit->path, true);
}

static bool is_later_work(const struct planner *planner, const struct edit *first)
{
    struct version then = version_then(planner, first->path);
    return !same_version(&then, &first->before) &&
           !same_index_entries(planner->store->sides.roots[STAGED], first->path, &then,
                               &first->before);
}

static bool is_on_undone_branch(const struct planner *planner, const struct unit *unit,
                                const char *path)
{
    struct version head = version_then(planner, path);
    const char *text =
        ends_with(path, "/HEAD") ? object_text(planner->store, &head, PATH_MAX) : NULL;
    if (!text || !starts_with(text, "ref: "))
        return false;
    const char *branch = child_path(unit->path, trim(arena_copy(text + strlen("ref: "))));
    struct version now = version_at(&planner->store->now, branch),
                   then = version_then(planner, branch);
    return !same_version(&now, &then);
}

/* A new tag, a fetch or another worktree's commit can stay. A repack or a commit on top can't. */
static bool is_entangled(const struct planner *planner, const struct unit *unit,
                         const struct edit *first)
{
    const char *path = first->path, *checkout = checkout_of(path);
    struct version then = version_then(planner, path);
    if (!unit->is_git)
        return !ends_with(path, "-shm") && (then.size || first->before.size);
    if (is_in_git_objects(path))
        return S_ISREG(first->before.mode) && !then.mode;
    return ends_with(path, "/packed-refs") || ends_with(path, "/shallow") ||
           strstr(path, "/reftable/") || is_on_undone_branch(planner, unit, path) ||
           (checkout && map_find(&unit->moved_heads, checkout));
}

static void take_back_whole(struct planner *planner, const struct unit *unit)
{
    FOR_EACH(first, &unit->paths)
        if (first->before.mode && !(first->before.flags & KEPT) && !S_ISSOCK(first->before.mode))
            APPEND(&planner->lost, first->path);
        else if (is_undoable(first))
            want(planner, first->path, first->before, first->hidden);
    if (unit->paths.count > 1)
        APPEND(&planner->plan->whole, unit->path);
}

/* Later work may need the runs' objects. git gc removes those that nothing does. */
static void spare_objects(struct planner *planner, const struct unit *unit)
{
    FOR_EACH(first, &unit->paths) {
        struct version now = version_at(&planner->store->now, first->path);
        if (S_ISREG(now.mode) && is_in_git_objects(first->path) &&
            !version_then(planner, first->path).mode) {
            want(planner, first->path, now, false);
            planner->plan->spared++;
        }
    }
}

static int check_not_split(const struct planner *planner, const struct unit *unit, size_t excepted,
                           struct error *error)
{
    if (!excepted || excepted == unit->paths.count)
        return 0;
    error_set(error, "nothing was undone, because --except names only part of the %s %s",
              unit->is_git ? "git folder" : "database",
              shown_path(&planner->store->sides, unit->path));
    return with_hint(error, "leave all of its files out, or none");
}

static int refuse_others_work(const struct sides *sides, const struct unit *unit,
                              struct error *error)
{
    error_set(error,
              "nothing was undone, because someone worked in another worktree during the run, and "
              "changed %s",
              host_path(sides, unit->others_work));
    return with_hint(
        error,
        "add --except %s to leave git's folder as it is, or --force to take that work back too",
        shell_quoted(host_path(sides, unit->path)));
}

static int plan_unit(struct planner *planner, const struct unit *unit, const struct map *overruled,
                     struct error *error)
{
    const char *entangled = unit->others_work;
    bool has_later_work = false;
    size_t excepted = 0;
    FOR_EACH(first, &unit->paths)
        excepted += is_under_any(first->path, &planner->plan->excepted);
    if (excepted)
        return check_not_split(planner, unit, excepted, error);
    if (unit->others_work && !planner->plan->forced)
        return refuse_others_work(&planner->store->sides, unit, error);
    FOR_EACH(first, &unit->paths) {
        bool is_later = is_later_work(planner, first);
        has_later_work |= is_later;
        if (map_find(overruled, first->path) || (is_later && is_entangled(planner, unit, first)))
            entangled = first->path;
    }
    if (entangled && planner->plan->forced)
        take_back_whole(planner, unit);
    else if (entangled && !planner->conflicts.count)
        APPEND(&planner->conflicts, entangled);
    else if (has_later_work && unit->is_git)
        spare_objects(planner, unit);
    return 0;
}

int plan_units(struct planner *planner, struct error *error)
{
    struct units units = {0};
    struct map overruled = {0};
    FOR_EACH(path, &planner->overruled)
        map_put(&overruled, *path, true);
    FOR_EACH(segment, &planner->segments)
        FOR_EACH(edit, &segment->list)
            add_edit(&units, planner->store, edit, segment);
    FOR_EACH(unit, &units.list)
        if ((unit->is_git || unit->paths.count > 1) &&
            plan_unit(planner, unit, &overruled, error) < 0)
            return -1;
    return 0;
}
