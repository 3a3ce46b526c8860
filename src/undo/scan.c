/*
 * Makes a snapshot from the last one. Only a folder whose stamp has changed is listed again, and
 * only such a file is read. A command may be at work meanwhile, so no link is followed.
 */
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <sys/param.h>

#include "base/encode.h"
#include "base/file.h"
#include "base/host.h"
#include "base/text.h"
#include "base/units.h"
#include "changes/content.h"
#include "changes/swap.h"
#include "undo/internal.h"

enum {
    MOST_NEW_PATHS = 1000000,
    MOST_WATCHED = 1000, /* in a skipped folder, to tell that it has changed */
};

/* What is known of a node only while the snapshot is made. */
struct lineage {
    const struct node *last; /* the same path in the last snapshot, or NULL */
    uint32_t skipped_top;    /* the index of the folder that --undo-skip matched */
    uint32_t watched;        /* of that folder: nodes so far */
};

struct builder {
    const struct undo_store *store;
    const struct snapshot *last;
    const bool *stale; /* by node of `last`; NULL if all are */
    struct snapshot_header header;
    struct buffer nodes, names, lineages;
    int64_t room, began_ns;
    size_t new_paths;
    struct error *error;
};

/* The folder whose children are being added. */
struct parent {
    uint32_t index;
    const char *path;
    int fd; /* opened when it is first needed */
};

static struct node *node_at(const struct builder *builder, size_t index)
{
    return (struct node *)(void *)builder->nodes.data + index;
}

static struct lineage *lineage_at(const struct builder *builder, size_t index)
{
    return (struct lineage *)(void *)builder->lineages.data + index;
}

static uint32_t node_count(const struct builder *builder)
{
    return (uint32_t)(builder->nodes.size / sizeof(struct node));
}

static bool is_fresh(const struct builder *builder, const struct node *last)
{
    return last && builder->stale && !builder->stale[last - builder->last->nodes];
}

/* As in .gitignore, a glob that ends in / matches only folders. */
static bool is_skipped(const struct undo_settings *settings, const char *path, const char *name,
                       bool is_folder)
{
    FOR_EACH(entry, &settings->skipped) {
        const char *glob = *entry + (starts_with(*entry, "**/") ? 3 : 0);
        if (is_folder && ends_with(glob, "/"))
            glob = arena_copy_n(glob, strlen(glob) - 1);
        bool anchored = strchr(glob, '/');
        if (fnmatch(glob + (starts_with(glob, "./") ? 2 : 0), anchored ? path : name,
                    FNM_PATHNAME) == 0)
            return !is_in_git(path); /* a branch may have any name */
    }
    return false;
}

/* Files get the time of a coarse clock, which some file systems round to seconds. */
static bool is_racy(const struct builder *builder, const struct version *version)
{
    int64_t margin_ns = version->changed_ns % 1000000000 ? 20000000 : 2000000000;
    return version->changed_ns > builder->began_ns - margin_ns;
}

/* Another user's can't be read, and one may have just gone. */
static bool read_and_keep(struct builder *builder, const char *path, struct version *version)
{
    const struct sides *sides = &builder->store->sides;
    const char *text = S_ISLNK(version->mode) ? link_text(sides, HOST, path) : NULL;
    AUTO_CLOSE file = S_ISREG(version->mode) ? open_content(sides, HOST, path, version->mode) : -1;
    if (!text && file < 0)
        return false;
    int64_t grown = text ? keep_link(sides->roots[STAGED], text, version)
                         : keep_file(sides->roots[STAGED], file, version);
    if (grown >= 0) {
        builder->header.store_bytes += grown;
        return true;
    }
    if (!builder->error->message[0])
        error_set_errno(builder->error, "cannot keep a copy of %s in %s", path, sides->folder);
    *version->object = '\0';
    version->flags |= NO_ROOM;
    return false;
}

/* Decides whether a file or link is kept, and if so stores it. */
static void keep(struct builder *builder, const char *path, const struct node *last,
                 struct version *version)
{
    int64_t size = size_on_disk(version->size);
    int64_t given_back = last && last->version.flags & KEPT ? size_on_disk(last->version.size) : 0;
    if (S_ISREG(version->mode) && version->size > builder->store->settings.file_size &&
        !is_in_git(path))
        return;
    if (size - given_back > builder->room) {
        version->flags |= NO_ROOM;
        return;
    }
    if (last && same_stamp(version, &last->version) &&
        (last->version.flags & (KEPT | RACY)) == KEPT)
        memcpy(version->object, last->version.object, OBJECT_DIGITS);
    else if (!read_and_keep(builder, path, version))
        return;
    version->flags |= KEPT;
    builder->room -= size - given_back;
}

static int open_folder(const struct builder *builder, struct parent *parent)
{
    if (parent->fd < 0)
        parent->fd =
            open_no_links(builder->store->sides.roots[HOST], parent->path, O_PATH | O_DIRECTORY, 0);
    return parent->fd;
}

/* Its mode is 0 if it is gone, or is to be ignored. */
static struct version examine(struct builder *builder, struct parent *parent, const char *name,
                              const struct node *last)
{
    const struct undo_settings *settings = &builder->store->settings;
    const char *path = child_path(parent->path, name);
    struct stat status;
    if (strings_contain(&settings->ignored, path) ||
        (builder->store->has_drafts && !last && starts_with(name, DRAFT_PREFIX)) ||
        fstatat(open_folder(builder, parent), name, &status, AT_SYMLINK_NOFOLLOW) < 0)
        return (struct version){0};
    struct version version = version_of(&status);
    version.flags = is_racy(builder, &version) ? RACY : 0;
    if (node_at(builder, parent->index)->version.flags & SKIPPED ||
        is_skipped(settings, path, name, S_ISDIR(version.mode)))
        version.flags |= SKIPPED;
    else if (S_ISREG(version.mode) || S_ISLNK(version.mode))
        keep(builder, path, last, &version);
    else if (S_ISDIR(version.mode) || S_ISFIFO(version.mode))
        version.flags |= KEPT;
    return version;
}

static void add_node(struct builder *builder, uint32_t parent, const char *name,
                     struct version version, const struct node *last)
{
    struct node node = {version, (uint32_t)builder->names.size, parent};
    struct lineage lineage = {last, node_count(builder)};
    if (version.flags & SKIPPED && node_at(builder, parent)->version.flags & SKIPPED) {
        lineage.skipped_top = lineage_at(builder, parent)->skipped_top;
        lineage_at(builder, lineage.skipped_top)->watched++;
    }
    builder->header.kept_bytes += *version.object ? size_on_disk(version.size) : 0;
    builder->header.lacks_room += (version.flags & NO_ROOM) != 0;
    buffer_append(&builder->nodes, &node, sizeof node);
    buffer_append(&builder->lineages, &lineage, sizeof lineage);
    buffer_append(&builder->names, name, strlen(name) + 1);
}

/* Threat: a command makes so many files that the scan never comes to those that it deleted. */
static void add_child(struct builder *builder, struct parent *parent, const char *name,
                      const struct node *last)
{
    if (!last && ++builder->new_paths > MOST_NEW_PATHS) {
        builder->header.overflowed = true;
        return;
    }
    struct version version =
        last && is_fresh(builder, last) ? last->version : examine(builder, parent, name, last);
    if (version.mode)
        add_node(builder, parent->index, name, version, last);
}

static int add_children(struct builder *builder, struct parent *parent)
{
    const struct snapshot *old = builder->last;
    const struct node *last = lineage_at(builder, parent->index)->last;
    strings names = {0};
    if (is_fresh(builder, last) && !(last->version.flags & UNLISTED)) {
        for (uint32_t i = last->first; i < last->first + last->count; i++)
            add_child(builder, parent, old->names + old->nodes[i].name, &old->nodes[i]);
        return 0;
    }
    if (list_folder(open_folder(builder, parent), ".", &names) < 0)
        return -1;
    FOR_EACH(name, &names)
        add_child(builder, parent, *name, snapshot_child(old, last, *name));
    return 0;
}

static void expand(struct builder *builder, uint32_t index)
{
    char path[MOST_NODE_PATH];
    const struct snapshot so_far = {.nodes = node_at(builder, 0), builder->names.data};
    struct parent parent = {index, snapshot_path(&so_far, index, path + sizeof path), -1};
    struct version version = node_at(builder, index)->version;
    uint32_t first = node_count(builder), top = lineage_at(builder, index)->skipped_top;
    bool skipped = version.flags & SKIPPED,
         listed = strlen(parent.path) <= MOST_FOLDER_PATH &&
                  !(skipped && lineage_at(builder, top)->watched >= MOST_WATCHED);
    /* Threat: a command closes a folder, to hide what it did there. */
    if (listed && !skipped && (version.mode & 0500) != 0500)
        loosen(&builder->store->sides, HOST, parent.path, version.mode);
    listed = listed && add_children(builder, &parent) == 0;
    struct node *node = node_at(builder, index);
    node->first = first;
    node->count = node_count(builder) - first;
    node->version.flags &= ~(uint32_t)(KEPT | UNLISTED);
    node->version.flags |= !listed ? UNLISTED : skipped ? 0 : KEPT;
    close_fd(&parent.fd);
}

static uint64_t hash_of(const struct undo_settings *settings)
{
    const char *text =
        arena_format("%" PRId64 " %" PRId64 " %s\n\n%s", settings->store_size, settings->file_size,
                     join(&settings->skipped, "\n"), join(&settings->ignored, "\n"));
    return quick_hash(text, strlen(text));
}

static struct snapshot build(struct builder *builder, const struct stat *root)
{
    const struct snapshot *last = builder->last;
    struct version top = version_of(root);
    top.flags = is_racy(builder, &top) ? RACY : 0;
    add_node(builder, 0, ".", top, last->header.count ? last->nodes : NULL);
    for (uint32_t i = 0; i < node_count(builder); i++) {
        const void *mark = arena_mark();
        if (S_ISDIR(node_at(builder, i)->version.mode))
            expand(builder, i);
        arena_release(mark);
    }
    restore_modes(&builder->store->sides);
    buffer_free(&builder->lineages);
    return snapshot_make(builder->header, &builder->nodes, &builder->names);
}

int scan_workspace(const struct undo_store *store, const struct snapshot *last,
                   struct snapshot *now, struct error *error)
{
    struct builder builder = {
        store, last,
        .header = {.settings = hash_of(&store->settings), .store_bytes = last->header.store_bytes},
        /* Half, so that the states before and after a run both fit. */
        .room = MAX(store->settings.store_size / 2 - last->header.kept_bytes, 0),
        .began_ns = wall_clock_us() * 1000, .error = error};
    struct stat root;
    *error = (struct error){0};
    *now = *last;
    if (last->header.settings == builder.header.settings && !last->header.overflowed &&
        !(builder.stale = find_stale(store, last, builder.room)))
        return 0;
    if (fstat(store->sides.roots[HOST], &root) < 0)
        return fail_errno(error, "cannot read %s", store->sides.workspace);
    *now = build(&builder, &root);
    return error->message[0] ? -1 : 0;
}
