/* The difference between two snapshots. */
#include "base/path.h"
#include "changes/content.h"
#include "undo/internal.h"

enum { BEFORE, AFTER };

struct comparison {
    const struct undo_store *store;
    const struct snapshot *sides[2];
    const strings *hidden;
    bool is_for_judge, has_same_settings;
    struct buffer path; /* of the pair at hand */
    edits found;
};

/* The nodes of one path. Either may be NULL. */
struct pair {
    const struct node *nodes[2];
    const char *name;
    uint32_t next[2];       /* of the children, for next_child */
    bool is_below_recorded; /* its folder is not skipped now */
};

static struct version version_in(const struct pair *pair, int side)
{
    return pair->nodes[side] ? pair->nodes[side]->version : (struct version){0};
}

/* Goes through the names in either folder, in order. */
static bool next_child(const struct comparison *comparison, struct pair *folder, struct pair *child)
{
    const char *names[2] = {0};
    *child = (struct pair){.is_below_recorded = !(version_in(folder, AFTER).flags & SKIPPED)};
    for (int side = BEFORE; side <= AFTER; side++) {
        const struct node *node = folder->nodes[side];
        if (node && folder->next[side] < node->count) {
            child->nodes[side] = &comparison->sides[side]->nodes[node->first + folder->next[side]];
            names[side] = comparison->sides[side]->names + child->nodes[side]->name;
        }
    }
    int order = !names[AFTER] ? -1 : !names[BEFORE] ? 1 : strcmp(names[BEFORE], names[AFTER]);
    if (order)
        child->nodes[order < 0 ? AFTER : BEFORE] = NULL;
    folder->next[BEFORE] += order <= 0;
    folder->next[AFTER] += order >= 0;
    return (child->name = names[order > 0 ? AFTER : BEFORE]);
}

static bool any_stamp_differs(const struct comparison *comparison, struct pair pair)
{
    struct version before = version_in(&pair, BEFORE), after = version_in(&pair, AFTER);
    if (!same_stamp(&before, &after))
        return true;
    for (struct pair child;
         !((before.flags | after.flags) & UNLISTED) && next_child(comparison, &pair, &child);)
        if (any_stamp_differs(comparison, child))
            return true;
    return false;
}

static bool matches_hidden(const struct comparison *comparison, const char *path)
{
    const struct sides *sides = &comparison->store->sides;
    const char *relative = path_relative(path, sides->workspace);
    if (is_under(relative, OUTSIDE_REPOSITORY))
        path = host_path(sides, relative);
    FOR_EACH(glob, comparison->hidden)
        if (glob_matches(*glob, path))
            return true;
    return false;
}

static void add_edit(struct comparison *comparison, struct version before, struct version after,
                     bool hidden)
{
    const struct sides *sides = &comparison->store->sides;
    const char *path = arena_copy(path_relative(comparison->path.data, sides->workspace));
    APPEND(&comparison->found,
           (struct edit){path, before, after, hidden,
                         same_index_entries(sides->roots[STAGED], path, &before, &after)});
}

static void compare(struct comparison *comparison, struct pair pair, bool hidden);

static void compare_children(struct comparison *comparison, struct pair pair, bool hidden)
{
    size_t size = comparison->path.size;
    for (struct pair child; next_child(comparison, &pair, &child);) {
        buffer_add(&comparison->path, "/");
        buffer_add(&comparison->path, child.name);
        compare(comparison, child, hidden);
        buffer_resize(&comparison->path, size);
    }
}

static bool is_unjudged(const struct version *version)
{
    return (version->flags & (SKIPPED | SKIPPED_GIT)) == SKIPPED;
}

static void compare_as_judged(struct comparison *comparison, struct pair pair)
{
    struct version before = version_in(&pair, BEFORE), after = version_in(&pair, AFTER);
    if (is_unjudged(&before) && !is_unjudged(&after) && after.mode && comparison->has_same_settings)
        before = (struct version){0};
    bool is_left_out = is_unjudged(&before) || is_unjudged(&after);
    if (is_left_out ? !before.mode && pair.is_below_recorded : !same_version(&before, &after)) {
        before.flags &= ~(uint32_t)SKIPPED;
        after.flags &= is_left_out ? UINT32_MAX : ~(uint32_t)SKIPPED;
        add_edit(comparison, before, after, false);
    }
    compare_children(comparison, pair, false);
}

/*
 * Threat: a command keeps closing a folder, so that it can't be listed. What was in it then counts
 * as deleted, and so stays in the record.
 */
static void compare(struct comparison *comparison, struct pair pair, bool hidden)
{
    /* Which repository is recorded, if any, is no change to it. */
    if (equal(pair.name, OUTSIDE_REPOSITORY) &&
        version_in(&pair, BEFORE).inode != version_in(&pair, AFTER).inode)
        return;
    struct version before = version_in(&pair, BEFORE), after = version_in(&pair, AFTER);
    if (comparison->is_for_judge) {
        compare_as_judged(comparison, pair);
        return;
    }
    bool differs = !same_version(&before, &after);
    /* One change stands for a whole tree of which too little is known. */
    if ((before.flags | after.flags) & SKIPPED ||
        (S_ISDIR(after.mode) && before.flags & UNLISTED)) {
        before.flags = after.flags = SKIPPED;
        if (any_stamp_differs(comparison, pair))
            add_edit(comparison, before, after, hidden);
        return;
    }
    if (differs || S_ISDIR(before.mode))
        hidden = hidden || matches_hidden(comparison, comparison->path.data);
    if (differs)
        add_edit(comparison, before, after, hidden);
    compare_children(comparison, pair, hidden);
}

static edits compare_all(struct comparison comparison)
{
    const struct snapshot *before = comparison.sides[BEFORE], *after = comparison.sides[AFTER];
    buffer_add(&comparison.path, comparison.store->sides.workspace);
    if (before->header.count && before->nodes != after->nodes)
        compare(&comparison, (struct pair){{before->nodes, after->nodes}}, false);
    buffer_free(&comparison.path);
    return comparison.found;
}

edits compare_snapshots(const struct undo_store *store, const struct snapshot *before,
                        const struct snapshot *after, const strings *hidden)
{
    return compare_all((struct comparison){store, {before, after}, hidden});
}

edits compare_for_judge(const struct undo_store *store, const struct snapshot *before,
                        const struct snapshot *after)
{
    return compare_all((struct comparison){store,
                                           {before, after},
                                           &(strings){0},
                                           true,
                                           before->header.settings == after->header.settings});
}

/* A command could grow a file past the size limit to dodge undo. We kept the smaller version, so we
 * restore it anyway. */
bool is_undoable(const struct edit *edit)
{
    const struct version *before = &edit->before, *after = &edit->after;
    if (after->flags & SKIPPED || (before->mode && !(before->flags & KEPT)))
        return false;
    return !S_ISDIR(after->mode) || S_ISDIR(before->mode) || after->flags & KEPT;
}

const char *git_folder_of(const char *path)
{
    if (is_under(path, OUTSIDE_REPOSITORY))
        return OUTSIDE_REPOSITORY;
    for (const char *at = path; (at = strchr(at, '.')); at++) {
        const char *end = strchrnul(at, '/');
        if (end - at == strlen(".git") && starts_with(at, ".git"))
            return arena_copy_n(path, (size_t)(end - path));
    }
    return NULL;
}

bool is_in_git_objects(const char *path)
{
    const char *folder = git_folder_of(path), *inside = folder ? path + strlen(folder) : "";
    return !strstr(inside, "/refs/") &&
           (strstr(inside, "/objects/") || ends_with(inside, "/objects"));
}

struct change change_for_patch(const struct edit *edit)
{
    struct change change = change_from(edit->path, &edit->before, &edit->after);
    bool is_kept = (!edit->before.mode || edit->before.flags & KEPT) &&
                   (!edit->after.mode || edit->after.flags & KEPT);
    change.held = change.special = edit->hidden || !is_kept;
    change.remark =
        arena_format("%s; %s", change_kind(&change),
                     is_kept ? "not shown, as it may be secret" : "left out of the record");
    return change;
}

struct change change_from(const char *path, const struct version *host,
                          const struct version *wanted)
{
    return (struct change){path, .modes = {[STAGED] = wanted->mode, [HOST] = host->mode},
                           .objects = {[STAGED] = object_path(wanted), [HOST] = object_path(host)}};
}
