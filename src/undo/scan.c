/*
 * Makes a snapshot from the last one. Only a folder whose stamp has changed is listed again, and
 * only such a file is read. A command may be at work meanwhile, so no link is followed.
 */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/encode.h"
#include "base/file.h"
#include "base/host.h"
#include "base/units.h"
#include "changes/content.h"
#include "changes/swap.h"
#include "undo/internal.h"

enum {
    MOST_NEW_PATHS = 1000000,
    MOST_WATCHED = 1000, /* files of a skipped folder, to tell that it has changed */
    LARGE_FILE = MIB,
};

/* What is known of a node only while the snapshot is made. */
struct lineage {
    const struct node *last; /* the same path in the last snapshot, or NULL */
    uint32_t skipped_top;    /* the index of the folder that --undo-skip matched */
    uint32_t watched;        /* of that folder: nodes so far */
};

struct large_file {
    uint32_t index;
    int64_t size;
    bool is_gits;
};

struct builder {
    const struct undo_store *store;
    const struct snapshot *last;
    const bool *stale; /* by node of `last`; NULL if all are */
    struct snapshot_header header;
    struct buffer nodes, names, lineages, large_files;
    struct skipper skipper;
    int64_t began_ns;
    size_t new_paths[2]; /* that are recorded, and that are skipped */
    struct error *error;
};

/* The folder whose children are being added. */
struct parent {
    uint32_t index, flags;
    const char *path;
    int fd;        /* opened when it is first needed */
    bool has_file; /* among its nodes so far */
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

static const char *path_at(const struct builder *builder, uint32_t index, char *end)
{
    return snapshot_path(&(struct snapshot){.nodes = node_at(builder, 0), builder->names.data},
                         index, end);
}

static bool is_fresh(const struct builder *builder, const struct node *last)
{
    return last && builder->stale && !builder->stale[last - builder->last->nodes];
}

/* Files get the time of a coarse clock, which some file systems round to seconds. */
static bool is_racy(const struct builder *builder, const struct version *version)
{
    int64_t margin_ns = version->changed_ns % 1000000000 ? 20000000 : 2000000000;
    return version->changed_ns > builder->began_ns - margin_ns;
}

/* Half, so that the states before and after a run both fit. */
static int64_t room_beside(const struct undo_store *store, int64_t kept_bytes)
{
    return MAX(store->settings.store_size / 2 - kept_bytes, 0);
}

/* `earlier` is the kept version that had the same stamp, or NULL. */
static int64_t store_content(const struct sides *sides, int file, const struct version *earlier,
                             struct version *version)
{
    note_unseen_writes(file, version);
    if (!earlier || !holds_object(sides->roots[STAGED], file, earlier))
        return keep_file(sides->roots[STAGED], file, version);
    memcpy(version->object, earlier->object, OBJECT_DIGITS);
    return 0;
}

/* Another user's can't be read, and one may have just gone. */
static bool read_and_keep(struct builder *builder, const char *path, const struct version *earlier,
                          struct version *version)
{
    const struct sides *sides = &builder->store->sides;
    const char *text = S_ISLNK(version->mode) ? link_text(sides, HOST, path) : NULL;
    AUTO_CLOSE file = S_ISREG(version->mode) ? open_content(sides, HOST, path, version->mode) : -1;
    if (!text && file < 0)
        return false;
    int64_t grown = text ? keep_text(sides->roots[STAGED], text, version)
                         : store_content(sides, file, earlier, version);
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

static bool is_large(const struct version *version)
{
    return S_ISREG(version->mode) && version->size > LARGE_FILE && !(version->flags & SKIPPED);
}

/* Decides whether a file or link is kept, and if so stores it. */
static void keep(struct builder *builder, const char *path, const struct node *last,
                 struct version *version)
{
    const struct undo_store *store = builder->store;
    const struct version *earlier =
        last && last->version.flags & KEPT && same_stamp(version, &last->version) ? &last->version
                                                                                  : NULL;
    if (store->depth == SCAN_GLANCE ||
        (S_ISREG(version->mode) && version->size > store->settings.file_size &&
         !git_folder_of(path)))
        return;
    /* Threat: a command fills the store, so that the files which it then changes have no copy. */
    bool has_claim = (earlier && !is_large(version)) || map_find(&store->must_keep, path);
    if (!has_claim && size_on_disk(version->size) > room_beside(store, builder->header.kept_bytes))
        version->flags |= NO_ROOM;
    else if (earlier && (is_fresh(builder, last) || !(earlier->flags & (RACY | IN_MEMORY))))
        *version = *earlier;
    else if (read_and_keep(builder, path, earlier, version))
        version->flags |= KEPT;
}

static void count_version(struct builder *builder, const struct version *version)
{
    builder->header.kept_bytes += *version->object ? size_on_disk(version->size) : 0;
    builder->header.lacks_room += (version->flags & NO_ROOM) != 0;
}

static int by_claim_to_room(const void *first, const void *second)
{
    const struct large_file *a = first, *b = second;
    return a->is_gits != b->is_gits ? b->is_gits - a->is_gits
                                    : (a->size > b->size) - (a->size < b->size);
}

/* They come last, so that one of them can't take the room of a thousand sources. */
static void keep_large_files(struct builder *builder)
{
    struct large_file *files = (void *)builder->large_files.data;
    size_t count = builder->large_files.size / sizeof *files;
    char path[MOST_NODE_PATH];
    if (count)
        qsort(files, count, sizeof *files, by_claim_to_room);
    for (size_t i = 0; i < count; i++) {
        struct version *version = &node_at(builder, files[i].index)->version;
        keep(builder, path_at(builder, files[i].index, path + sizeof path),
             lineage_at(builder, files[i].index)->last, version);
        count_version(builder, version);
    }
}

static int open_folder(const struct builder *builder, struct parent *parent)
{
    if (parent->fd < 0)
        parent->fd = open_path(&builder->store->sides, HOST, parent->path, O_PATH | O_DIRECTORY);
    return parent->fd;
}

static uint32_t skipping_of(struct builder *builder, const struct parent *parent, const char *name,
                            mode_t mode, const struct node *last)
{
    bool was_recorded = last && !(last->version.flags & SKIPPED) &&
                        builder->last->header.settings == builder->header.settings;
    return skip_flags(&builder->skipper, parent->flags,
                      parent->flags & SKIPPED ? name : child_path(parent->path, name),
                      S_ISDIR(mode), was_recorded);
}

/* Its mode is 0 if it is gone, or is to be ignored. */
static struct version examine(struct builder *builder, struct parent *parent, const char *name,
                              const struct node *last)
{
    const struct undo_store *store = builder->store;
    const char *path = child_path(parent->path, name);
    struct stat status;
    if (strings_contain(&store->settings.ignored, path) ||
        (store->has_drafts && !last && starts_with(name, DRAFT_PREFIX)) ||
        stat_child(&store->sides, open_folder(builder, parent), name, &status) < 0)
        return (struct version){0};
    struct version version = version_of(&status);
    version.flags = skipping_of(builder, parent, name, version.mode, last) |
                    (is_racy(builder, &version) ? RACY : 0) |
                    (S_ISREG(version.mode) && status.st_nlink > 1 ? LINKED : 0);
    if (version.flags & SKIPPED ? !(version.flags & SKIPPED_GIT) || version.size > LARGE_FILE
                                : is_large(&version))
        return version;
    if (S_ISREG(version.mode) || S_ISLNK(version.mode))
        keep(builder, path, last, &version);
    else if (S_ISDIR(version.mode) || S_ISFIFO(version.mode))
        version.flags |= KEPT;
    return version;
}

static void add_node(struct builder *builder, const struct parent *parent, const char *name,
                     struct version version, const struct node *last)
{
    struct lineage lineage = {last, node_count(builder)};
    if (parent->flags & (SKIPPED | MIXED)) {
        lineage.skipped_top = lineage_at(builder, parent->index)->skipped_top;
        lineage_at(builder, lineage.skipped_top)->watched++;
    }
    if (is_large(&version)) {
        struct large_file file = {node_count(builder), version.size, git_folder_of(parent->path)};
        buffer_append(&builder->large_files, &file, sizeof file);
        version.flags &= ~(uint32_t)(KEPT | NO_ROOM);
        *version.object = '\0';
    }
    struct node node = {version, (uint32_t)builder->names.size, parent->index};
    count_version(builder, &version);
    buffer_append(&builder->nodes, &node, sizeof node);
    buffer_append(&builder->lineages, &lineage, sizeof lineage);
    buffer_append(&builder->names, name, strlen(name) + 1);
}

/* Git may have begun to track a path that was skipped. */
static bool is_as_before(struct builder *builder, const struct parent *parent, const char *name,
                         const struct node *last)
{
    if (!is_fresh(builder, last))
        return false;
    uint32_t skipping = last->version.flags & (SKIPPED | SKIPPED_GIT | MIXED);
    return !skipping || skipping == skipping_of(builder, parent, name, last->version.mode, last);
}

/* Of a skipped folder, the snapshot has every folder, the first files, and those with hard links.
 */
static bool is_worth_a_node(const struct builder *builder, const struct parent *parent,
                            const struct version *version)
{
    return !(parent->flags & SKIPPED) || S_ISDIR(version->mode) ||
           version->flags & (LINKED | SKIPPED_GIT) ||
           lineage_at(builder, lineage_at(builder, parent->index)->skipped_top)->watched <
               MOST_WATCHED;
}

/* Threat: a command makes so many files that the scan never comes to those that it deleted. */
static void add_child(struct builder *builder, struct parent *parent, const char *name,
                      const struct node *last)
{
    size_t *new_paths = &builder->new_paths[(parent->flags & SKIPPED) != 0];
    if (!last && *new_paths >= MOST_NEW_PATHS) {
        builder->header.overflowed = true;
        return;
    }
    struct version version = last && is_as_before(builder, parent, name, last)
                                 ? last->version
                                 : examine(builder, parent, name, last);
    bool is_sample =
        last ? last->version.flags & SAMPLE && version.flags & SKIPPED && !S_ISDIR(version.mode)
             : !is_worth_a_node(builder, parent, &version);
    /* One file of each folder tells if they have all been linked elsewhere, as by `cp -al`. */
    if (!version.mode || (is_sample && !last && (parent->has_file || !S_ISREG(version.mode))))
        return;
    version.flags |= is_sample ? SAMPLE : 0;
    *new_paths += !last;
    parent->has_file |= S_ISREG(version.mode);
    add_node(builder, parent, name, version, last);
}

/* A skipped folder's nodes stand for its other files, so a change to one has them all looked at. */
static bool has_same_children(const struct builder *builder, const struct parent *parent,
                              const struct node *last)
{
    if (!is_fresh(builder, last) || last->version.flags & UNLISTED ||
        (last->version.flags ^ parent->flags) & SKIPPED)
        return false;
    for (uint32_t i = last->first; parent->flags & SKIPPED && i < last->first + last->count; i++)
        if (builder->stale[i] && S_ISREG(builder->last->nodes[i].version.mode))
            return false;
    return true;
}

static int add_children(struct builder *builder, struct parent *parent)
{
    const struct snapshot *old = builder->last;
    const struct node *last = lineage_at(builder, parent->index)->last;
    strings names = {0};
    if (last && has_same_children(builder, parent, last)) {
        for (uint32_t i = last->first; i < last->first + last->count; i++)
            add_child(builder, parent, old->names + old->nodes[i].name, &old->nodes[i]);
        return 0;
    }
    if (!parent->index && builder->store->sides.repository)
        APPEND(&names, OUTSIDE_REPOSITORY);
    if (list_folder(open_folder(builder, parent), ".", &names) < 0)
        return -1;
    FOR_EACH(name, &names)
        add_child(builder, parent, *name, snapshot_child(old, last, *name));
    return 0;
}

static void expand(struct builder *builder, uint32_t index)
{
    char path[MOST_NODE_PATH];
    struct version version = node_at(builder, index)->version;
    struct parent parent = {index, version.flags, path_at(builder, index, path + sizeof path), -1};
    uint32_t first = node_count(builder);
    bool listed = strlen(parent.path) <= MOST_FOLDER_PATH;
    /* Threat: a command closes a folder, to hide what it did there. */
    if (listed && (version.mode & 0500) != 0500 && builder->store->depth != SCAN_GLANCE)
        loosen(&builder->store->sides, HOST, parent.path, version.mode);
    listed = listed && add_children(builder, &parent) == 0;
    struct node *node = node_at(builder, index);
    node->first = first;
    node->count = node_count(builder) - first;
    node->version.flags &= ~(uint32_t)(KEPT | UNLISTED);
    if (!listed || !(version.flags & SKIPPED))
        node->version.flags |= listed ? KEPT : UNLISTED;
    close_fd(&parent.fd);
}

static uint64_t hash_of(const struct undo_store *store)
{
    const struct undo_settings *settings = &store->settings;
    const char *text = arena_format("%" PRId64 " %" PRId64 " %s\n\n%s\n\n%s", settings->store_size,
                                    settings->file_size, join(&settings->skipped, "\n"),
                                    join(&settings->ignored, "\n"), store->sides.repository ?: "");
    return quick_hash(text, strlen(text));
}

static struct snapshot build(struct builder *builder, const struct stat *root)
{
    const struct snapshot *last = builder->last;
    struct version top = version_of(root);
    top.flags = is_racy(builder, &top) ? RACY : 0;
    add_node(builder, &(struct parent){0}, ".", top, last->header.count ? last->nodes : NULL);
    for (uint32_t i = 0; i < node_count(builder); i++) {
        if (!S_ISDIR(node_at(builder, i)->version.mode))
            continue;
        const void *mark = arena_mark();
        size_t trees = builder->skipper.tracked.trees.count;
        expand(builder, i);
        if (builder->skipper.tracked.trees.count ==
            trees) /* or the skipper has something to keep */
            arena_release(mark);
    }
    keep_large_files(builder);
    if (builder->store->depth != SCAN_GLANCE)
        restore_modes(&builder->store->sides);
    buffer_free(&builder->lineages);
    buffer_free(&builder->large_files);
    return snapshot_make(builder->header, &builder->nodes, &builder->names);
}

int scan_workspace(const struct undo_store *store, const struct snapshot *last,
                   struct snapshot *now, struct error *error)
{
    struct builder builder = {
        store,
        last,
        .header = {.settings = hash_of(store), .store_bytes = last->header.store_bytes},
        .skipper = {store},
        .began_ns = wall_clock_us() * 1000,
        .error = error};
    struct stat root;
    *error = (struct error){0};
    *now = *last;
    if (last->header.settings == builder.header.settings && !last->header.overflowed &&
        !(builder.stale = find_stale(store, last, room_beside(store, last->header.kept_bytes))))
        return 0;
    if (fstat(store->sides.roots[HOST], &root) < 0)
        return fail_errno(error, "cannot read %s", store->sides.workspace);
    *now = build(&builder, &root);
    return error->message[0] ? -1 : 0;
}
