/* The difference between two snapshots. */
#include "base/path.h"
#include "changes/content.h"
#include "undo/internal.h"

enum { BEFORE, AFTER };

struct comparison {
    const struct undo_store *store;
    const struct snapshot *sides[2];
    const strings *hidden;
    struct buffer path; /* of the pair at hand */
    edits found;
};

/* The nodes of one path. Either may be NULL. */
struct pair {
    const struct node *nodes[2];
    const char *name;
    uint32_t next[2]; /* of the children, for next_child */
};

static struct version version_in(const struct pair *pair, int side)
{
    return pair->nodes[side] ? pair->nodes[side]->version : (struct version){0};
}

/* Goes through the names in either folder, in order. */
static bool next_child(const struct comparison *comparison, struct pair *folder, struct pair *child)
{
    const char *names[2] = {0};
    *child = (struct pair){0};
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

/*
 * Threat: a command keeps closing a folder, so that it can't be listed. What was in it then counts
 * as deleted, and so stays in the record.
 */
static void compare(struct comparison *comparison, struct pair pair, bool hidden)
{
    struct version before = version_in(&pair, BEFORE), after = version_in(&pair, AFTER);
    size_t size = comparison->path.size;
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
    for (struct pair child; next_child(comparison, &pair, &child);) {
        buffer_add(&comparison->path, "/");
        buffer_add(&comparison->path, child.name);
        compare(comparison, child, hidden);
        buffer_resize(&comparison->path, size);
    }
}

edits compare_snapshots(const struct undo_store *store, const struct snapshot *before,
                        const struct snapshot *after, const strings *hidden)
{
    struct comparison comparison = {store, {before, after}, hidden};
    buffer_add(&comparison.path, store->sides.workspace);
    if (before->header.count && before->nodes != after->nodes)
        compare(&comparison, (struct pair){{before->nodes, after->nodes}}, false);
    buffer_free(&comparison.path);
    return comparison.found;
}

/* Threat: a command makes a file too large to keep, so that it can't be put back. It still is. */
bool is_undoable(const struct edit *edit)
{
    const struct version *before = &edit->before, *after = &edit->after;
    if (before->mode)
        return before->flags & KEPT &&
               (!S_ISDIR(after->mode) || S_ISDIR(before->mode) || after->flags & KEPT);
    return after->flags & KEPT || (S_ISSOCK(after->mode) && !(after->flags & SKIPPED));
}

struct change change_from(const char *path, const struct version *host,
                          const struct version *wanted)
{
    return (struct change){path, .modes = {[STAGED] = wanted->mode, [HOST] = host->mode},
                           .objects = {[STAGED] = object_path(wanted), [HOST] = object_path(host)}};
}
