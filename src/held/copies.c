/*
 * The private copies that jails get of protected folders and of git's configuration. A copy is kept
 * equal to the host's version with the held changes on top. What a command changes in it is judged,
 * and goes to the host or is held.
 */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <unistd.h>

#include "base/file.h"
#include "base/path.h"
#include "base/units.h"
#include "git/config_edit.h"
#include "git/index.h"
#include "held/internal.h"

#define COPIES_SNAPSHOT "pinned/copies"
#define MOUNT_POINT_PREFIX ".tsjail-"
#define CONFIG_NAME "config"

enum { FOLDER_TAG = 'd', CONFIG_TAG = 'c' }; /* the first letter of a copy's name */
enum { MOST_COPIED_PATHS = 5000, MOST_COPIED_BYTES = 64 * MIB };

struct copy {
    const char *name; /* in copies/ */
    const char *path; /* of the original */
    bool is_config;
};
typedef LIST(struct copy) copy_list;

/* Newlines stand for slashes, so a path that has one gets no copy. */
static char *with_swapped_separators(const char *text)
{
    char *swapped = arena_copy(text);
    for (char *at = swapped; (at = strpbrk(at, "/\n")); at++)
        *at = *at == '/' ? '\n' : '/';
    return swapped;
}

static const char *copy_name(const char *path, enum cover_kind kind)
{
    return arena_format("%c%s", kind == COVER_FOLDER ? FOLDER_TAG : CONFIG_TAG,
                        with_swapped_separators(path));
}

const char *copy_folder(const char *store_folder, const char *path, enum cover_kind kind)
{
    return arena_format("%s/copies/%s", store_folder, copy_name(path, kind));
}

const char *config_mount_point(const char *path, enum cover_kind kind)
{
    return arena_format("%s/%s" MOUNT_POINT_PREFIX "%s", path_parent(path),
                        kind == COVER_CONFIG ? "hooks/" : "", path_name(path));
}

static copy_list list_copies(const struct undo_store *store)
{
    strings names = {0};
    copy_list list = {0};
    list_folder(store->sides.lock, "copies", &names);
    FOR_EACH(name, &names)
        APPEND(&list,
               (struct copy){*name, with_swapped_separators(*name + 1), **name == CONFIG_TAG});
    return list;
}

strings copied_paths(const struct undo_store *store)
{
    copy_list list = list_copies(store);
    strings paths = {0};
    FOR_EACH(copy, &list)
        APPEND(&paths, copy->path);
    return paths;
}

/* The copies are scanned as a workspace of their own, into the same objects. */
static struct undo_store copies_of(const struct undo_store *store)
{
    struct undo_store copies = {
        store->sides, {store->settings.store_size, NONE}, .depth = store->depth};
    copies.sides.workspace = path_join(store->sides.folder, "copies");
    copies.sides.repository = NULL;
    copies.sides.roots[HOST] = open_no_links(store->sides.lock, "copies", O_PATH | O_DIRECTORY, 0);
    copies.saved = copies.now = snapshot_load(store->sides.lock, COPIES_SNAPSHOT);
    return copies;
}

static edits scan_copies(struct undo_store *copies)
{
    struct snapshot last = copies->now;
    scan_workspace(copies, &last, &copies->now, &(struct error){0});
    return compare_snapshots(copies, &last, &copies->now, &(strings){0});
}

edits glance_at_copies(const struct undo_store *store)
{
    struct undo_store copies = copies_of(store);
    AUTO_CLOSE root = copies.sides.roots[HOST];
    return root < 0 ? (edits){0} : scan_copies(&copies);
}

/* Adds all below a folder, parents first, as `after` of its path. Returns their size, or -1 if one
 * is not kept or there are more than `most`. */
static int64_t list_tree(const struct snapshot *snapshot, const struct node *folder,
                         const char *path, size_t most, edits *list)
{
    int64_t bytes = 0;
    for (uint32_t i = folder->first; i < folder->first + folder->count; i++) {
        const struct node *node = &snapshot->nodes[i];
        const char *child = child_path(path, snapshot->names + node->name);
        APPEND(list, (struct edit){child, .after = node->version});
        if (most != SIZE_MAX && ends_with(child, HARNESS_WORKTREES))
            continue;
        int64_t below = list->count > most ? -1 : list_tree(snapshot, node, child, most, list);
        bool is_copyable = node->version.flags & KEPT && !S_ISFIFO(node->version.mode);
        if (below < 0 || (!is_copyable && most != SIZE_MAX))
            return -1;
        bytes += below + node->version.size;
    }
    return bytes;
}

static bool list_original(const struct undo_store *store, const char *path, edits *list)
{
    const struct node *folder = snapshot_find(&store->now, path);
    if (!folder || !S_ISDIR(folder->version.mode) || !(folder->version.flags & KEPT))
        return false;
    int64_t bytes = list_tree(&store->now, folder, path, MOST_COPIED_PATHS, list);
    return bytes >= 0 && bytes <= MOST_COPIED_BYTES;
}

static bool is_mount_point(const struct copy *copy, const char *path)
{
    return ends_with(copy->path, "/hooks") && git_folder_of(copy->path) &&
           starts_with(path_relative(path, copy->path), MOUNT_POINT_PREFIX CONFIG_NAME);
}

static const char *in_copy(const struct copy *copy, const char *path)
{
    return arena_format("%s%s", copy->name, path + strlen(copy->path));
}

static void publish(struct holder *holder, const struct edit *edit)
{
    holder->wrote_workspace = true;
    if (place_version(&holder->store->sides, edit->path, &edit->after) < 0 && *edit->after.object)
        hold(holder, *edit, arena_format("it could not be written: %s", strerror(errno)), true);
}

/* A command has replaced a held version that it could see. No undo would bring that back. */
static void set_aside(struct holder *holder, struct held_change *held)
{
    const struct edit *edit = &held->edit;
    bool is_only_copy =
        *edit->after.object &&
        (holder->trusts_no_parser || !is_in_trusted_commit(holder, edit->path, &edit->after));
    const char *kept = is_only_copy ? keep_superseded(&holder->store->sides, edit) : NULL;
    if (kept)
        add_news(holder, NEWS_NOTICE, "",
                 arena_format("the held version of %s was replaced, and is kept for the user as %s",
                              edit->path, kept));
    if (kept || !is_only_copy)
        release_latest(holder, edit->path);
    held->in_copy = false;
    holder->has_set_aside = true;
}

/* `edit` has the original's path, and the copy's versions. */
static void propose_file(struct holder *holder, const struct edit *edit, bool is_empty_folder)
{
    const struct held_change *earlier = latest_held(holder, edit->path);
    struct edit wanted = {edit->path, version_at(&holder->store->now, edit->path), edit->after};
    struct ruling ruling = ruling_on(holder, &wanted);
    bool is_shown = earlier && earlier->in_copy;
    bool is_based_on_host = same_version(&wanted.before, &edit->before) ||
                            (is_shown && same_version(&wanted.before, &earlier->edit.before));
    if (is_shown && same_version(&earlier->edit.after, &edit->after))
        return;
    if (is_shown)
        set_aside(holder, latest_held(holder, edit->path));
    if (same_version(&wanted.before, &wanted.after) ||
        (S_ISDIR(edit->after.mode) &&
         (S_ISDIR(wanted.before.mode) || (!wanted.before.mode && !is_empty_folder))))
        return;
    if (ruling.kind != ACT_HARNESS && ruling.kind != ACT_GIT_HOOK)
        ruling.kind = ACT_RUNS;
    const char *why = why_held(holder, &wanted, ruling);
    if (!why && !is_based_on_host && *wanted.before.object)
        why = "it was changed outside the jail too";
    if (why)
        hold(holder, wanted, why, true);
    else
        publish(holder, &wanted);
}

static void propose_config(struct holder *holder, const struct copy *copy, const struct edit *edit)
{
    struct config_change change = {copy->path, version_at(&holder->store->now, copy->path),
                                   config_text(holder->store, &edit->before),
                                   config_text(holder->store, &edit->after), true};
    if (!edit->before.mode || !*edit->after.object)
        return;
    if (change.base && change.text && !holder->trusts_no_parser &&
        config_text(holder->store, &change.host))
        settle_config(holder, &change);
    else
        hold(holder, (struct edit){copy->path, change.host, edit->after}, "git's settings", false);
}

static void propose(struct holder *holder, const struct undo_store *copies, const struct copy *copy,
                    struct edit edit)
{
    const struct node *node = snapshot_find(&copies->now, edit.path);
    const char *inside = edit.path + strlen(copy->name);
    edit.path = arena_format("%s%s", copy->path, inside);
    if (copy->is_config && equal(inside, "/" CONFIG_NAME))
        propose_config(holder, copy, &edit);
    else if (copy->is_config || !*inside || is_mount_point(copy, edit.path))
        return;
    else if (!node || (node->version.flags & KEPT && !S_ISFIFO(node->version.mode)))
        propose_file(holder, &edit, node && !node->count);
    else if (S_ISREG(node->version.mode))
        add_news(holder, NEWS_NOTICE, "",
                 arena_format("%s is too large to hold, and stays in the jail's private copy",
                              edit.path));
}

/* Removals come first and deepest first, so that a folder is empty when its turn comes. */
static void propose_all(struct holder *holder, const struct undo_store *copies,
                        const struct copy *copy, const edits *list, const struct map *placed)
{
    for (size_t turn = 0; turn < 2 * list->count; turn++) {
        bool is_removal = turn < list->count;
        const struct edit *edit =
            &list->items[is_removal ? list->count - 1 - turn : turn - list->count];
        if (is_under(edit->path, copy->name) && !edit->after.mode == is_removal &&
            !map_find(placed, version_key(edit->path, &edit->after)))
            propose(holder, copies, copy, *edit);
    }
}

/* What a copy is to hold, by the paths of the originals. */
struct wanted_tree {
    edits list;
    struct map by_path; /* 1 + the index in `list` */
};

static void set_wanted(struct wanted_tree *tree, const char *top, const char *path,
                       struct version version)
{
    const char *parent = path_parent(path);
    if (version.mode && !equal(parent, top) && !map_find(&tree->by_path, parent))
        set_wanted(tree, top, parent, (struct version){.mode = S_IFDIR});
    ITEM_FOR(&tree->list, &tree->by_path, path, (struct edit){path})->after = version;
}

static bool want_config(struct holder *holder, const struct copy *copy,
                        const struct version *present, struct wanted_tree *tree)
{
    const struct held_change *held = latest_held(holder, copy->path);
    struct version version = version_at(&holder->store->now, copy->path);
    const char *merged = held && held->in_copy ? config_with_held(holder, held, &version) : NULL;
    const char *text = merged ? config_text(holder->store, present) : NULL;
    if (!S_ISREG(version.mode) || !(version.flags & KEPT))
        return false;
    if (merged) /* git may be at work on it, so it is not rewritten just for the order of its lines
                 */
        version = text && !git_config_changes(text, merged).count
                      ? *present
                      : keep_config(holder, merged, version.mode);
    set_wanted(tree, copy->path, child_path(copy->path, CONFIG_NAME), version);
    return true;
}

static bool want_folder(struct holder *holder, const struct copy *copy, struct wanted_tree *tree)
{
    struct tracked_files tracked = {0};
    if (!list_original(holder->store, copy->path, &tree->list))
        return false;
    for (size_t i = 0; i < tree->list.count; i++)
        map_put(&tree->by_path, tree->list.items[i].path, i + 1);
    FOR_EACH(held, &holder->list) {
        const char *path = held->edit.path;
        if (!is_under(path, copy->path) || equal(path, copy->path) || !held->in_copy ||
            held != latest_held(holder, path))
            continue;
        struct version host = version_at(&holder->store->now, path);
        /* Once the user has saved the file, jails see that. */
        held->in_copy =
            same_version(&host, &held->edit.before) &&
            (holder->running || !is_past_conflict(holder->store, &held->edit, &tracked));
        holder->list_changed |= !held->in_copy;
        if (held->in_copy)
            set_wanted(tree, copy->path, path, held->edit.after);
    }
    return true;
}

static void place_in_copy(const struct undo_store *copies, const char *path,
                          const struct version *version, struct map *placed)
{
    struct version present = version_at(&copies->now, path);
    if ((present.mode & S_IFMT) == (version->mode & S_IFMT) &&
        (!*version->object || same_version(&present, version)))
        return;
    place_version(&copies->sides, path, version);
    map_put(placed, version_key(path, version), true);
}

/* Returns false if the original can't be copied any more. `placed` gets what this has written. */
static bool refresh(struct holder *holder, const struct undo_store *copies, const struct copy *copy,
                    struct map *placed)
{
    const struct node *top = snapshot_find(&copies->now, copy->name);
    struct version config = version_at(&copies->now, child_path(copy->name, CONFIG_NAME));
    struct wanted_tree tree = {0};
    edits present = {0};
    if (!(copy->is_config ? want_config(holder, copy, &config, &tree)
                          : want_folder(holder, copy, &tree)))
        return false;
    /* Beside a configuration, git keeps its lock file. */
    if (top && (!copy->is_config || !holder->jails.count))
        list_tree(&copies->now, top, copy->path, SIZE_MAX, &present);
    for (size_t i = present.count; i--;) {
        const struct edit *edit = &present.items[i];
        if (!map_find(&tree.by_path, edit->path) && !is_mount_point(copy, edit->path) &&
            !(edit->after.flags & NO_ROOM))
            place_in_copy(copies, in_copy(copy, edit->path), &(struct version){0}, placed);
    }
    FOR_EACH(edit, &tree.list)
        place_in_copy(copies, in_copy(copy, edit->path), &edit->after, placed);
    return true;
}

/* A command can't remove a mount point. So when it has emptied one, as git does before it removes a
 * folder, that is done for it. */
static void remove_if_emptied(struct holder *holder, const struct undo_store *copies,
                              const struct copy *copy)
{
    const struct node *top = snapshot_find(&copies->now, copy->name);
    const struct node *earlier = snapshot_find(&holder->judged, copy->path);
    if (holder->run && !copy->is_config && top && !top->count && earlier && earlier->count &&
        place_version(&holder->store->sides, copy->path, &(struct version){0}) == 0) {
        holder->wrote_workspace = true;
        note_exposed(holder->store, &(strings){(const char *[]){copy->path}, 1});
    }
}

static void save_copies(struct holder *holder, const struct undo_store *copies)
{
    if (copies->now.nodes == copies->saved.nodes || save_held(holder) < 0)
        return;
    holder->store->now.header.store_bytes +=
        copies->now.header.store_bytes - copies->saved.header.store_bytes;
    snapshot_save(&copies->now, holder->store->sides.lock, COPIES_SNAPSHOT);
}

void sync_copies(struct holder *holder)
{
    struct undo_store copies = copies_of(holder->store);
    AUTO_CLOSE root = copies.sides.roots[HOST];
    copy_list list = list_copies(holder->store), kept = {0};
    struct map placed = {0};
    edits changed = root < 0 ? (edits){0} : scan_copies(&copies);
    FOR_EACH(copy, &list) {
        propose_all(holder, &copies, copy, &changed, &placed);
        remove_if_emptied(holder, &copies, copy);
    }
    rescan_if_written(holder);
    FOR_EACH(copy, &list)
        if (refresh(holder, &copies, copy, &placed) || holder->jails.count) /* it may be mounted */
            APPEND(&kept, *copy);
        else if (save_held(holder) == 0)
            remove_tree(root, copy->name);
    /* So that our own writes are not later taken for a command's. A command may have been quicker.
     */
    changed = placed.count || kept.count < list.count ? scan_copies(&copies) : (edits){0};
    FOR_EACH(copy, &kept)
        propose_all(holder, &copies, copy, &changed, &placed);
    rescan_if_written(holder);
    save_copies(holder, &copies);
}

static bool has_held_below(const struct holder *holder, const char *folder)
{
    FOR_EACH(held, &holder->list)
        if (held->why && held->in_copy && is_under(held->edit.path, folder))
            return true;
    return false;
}

static enum cover_kind cover_for(const struct holder *holder, const char *path,
                                 struct tracked_files *tracked)
{
    const struct undo_store *store = holder->store;
    struct version version = version_at(&store->now, path);
    enum host_act act = ruling_on(holder, &(struct edit){path, version, version}).kind;
    bool has_name = !strchr(path, '\n') && strlen(path) < NAME_MAX;
    if (!(version.flags & KEPT))
        return COVER_READ_ONLY;
    /* As good as absent, and git clean can then remove it. */
    if (S_ISDIR(version.mode) && !snapshot_find(&store->now, path)->count && !git_folder_of(path) &&
        !has_held_below(holder, path))
        return COVER_NONE;
    if (S_ISDIR(version.mode))
        return has_name && list_original(store, path, &(edits){0}) ? COVER_FOLDER : COVER_READ_ONLY;
    if (act == ACT_GIT_CONFIG)
        return has_name && config_text(store, &version) ? COVER_CONFIG : COVER_READ_ONLY;
    if (git_folder_of(path) || act == ACT_GIT_POINTER) /* git removes those of other worktrees */
        return act == ACT_GIT_POINTER && !equal(path, ".git") ? COVER_NONE : COVER_READ_ONLY;
    return git_tracks_path(tracked, host_path(&store->sides, path), false) ? COVER_NONE
                                                                           : COVER_READ_ONLY;
}

/* In the copy of the hooks, it is no file of the host's, and a copy of the work tree is whole. */
static enum cover_kind make_mount_point(struct holder *holder, const char *path,
                                        const strings *folders)
{
    const struct sides *sides = &holder->store->sides;
    const char *hooks = child_path(path_parent(path), "hooks");
    if (strings_contain(folders, hooks)) {
        const char *name = path_name(config_mount_point(path, COVER_CONFIG));
        AUTO_CLOSE copy = open_no_links(AT_FDCWD, copy_folder(sides->folder, hooks, COVER_FOLDER),
                                        O_PATH | O_DIRECTORY, 0);
        unlinkat(copy, name, 0);
        return mkdirat(copy, name, 0700) == 0 || errno == EEXIST ? COVER_CONFIG : COVER_READ_ONLY;
    }
    const char *own = config_mount_point(path, COVER_CONFIG_NO_HOOKS);
    if (S_ISDIR(version_at(&holder->store->now, own).mode))
        return COVER_CONFIG_NO_HOOKS;
    holder->wrote_workspace = true;
    return place_version(sides, own, &(struct version){.mode = S_IFDIR}) == 0
               ? COVER_CONFIG_NO_HOOKS
               : COVER_READ_ONLY;
}

enum cover_kind *choose_covers(struct holder *holder, const strings *paths)
{
    int folder = holder->store->sides.lock;
    enum cover_kind *kinds = arena_alloc((paths->count + 1) * sizeof *kinds);
    struct tracked_files tracked = {0};
    strings folders = {0};
    bool any_is_new = false;
    if (mkdirat(folder, "copies", 0700) == 0)
        sync_copies(holder); /* for a first snapshot */
    for (size_t i = 0; i < paths->count; i++) {
        kinds[i] = cover_for(holder, paths->items[i], &tracked);
        if (kinds[i] < COVER_FOLDER)
            continue;
        if (mkdirat(folder, path_join("copies", copy_name(paths->items[i], kinds[i])), 0755) == 0)
            any_is_new = true;
        else if (errno != EEXIST)
            kinds[i] = COVER_READ_ONLY;
        if (kinds[i] == COVER_FOLDER)
            APPEND(&folders, paths->items[i]);
    }
    for (size_t i = 0; i < paths->count; i++)
        if (kinds[i] == COVER_CONFIG)
            kinds[i] = make_mount_point(holder, paths->items[i], &folders);
    if (any_is_new || holder->wrote_workspace)
        sync_copies(holder);
    return kinds;
}
