/* Keeps a store within its size, by dropping the oldest records and the objects that only they
 * need. */
#include <fcntl.h>
#include <unistd.h>

#include "base/file.h"
#include "base/map.h"
#include "base/path.h"
#include "undo/internal.h"

enum { KEPT_RECORDS = 1000, MOST_RECORDS = 1200 };

struct marks {
    struct map objects;
    int64_t bytes;
};

static bool is_marked(const struct marks *marks, const char *object)
{
    return map_find(&marks->objects, object);
}

static void mark(struct marks *marks, const struct version *version)
{
    if (!*version->object || is_marked(marks, version->object))
        return;
    map_set(&marks->objects, version->object, OBJECT_DIGITS, true);
    marks->bytes += size_on_disk(version->size);
}

static void mark_snapshot(struct marks *marks, struct snapshot snapshot)
{
    for (size_t i = 0; i < snapshot.header.count; i++)
        mark(marks, &snapshot.nodes[i].version);
}

/* Returns false, and marks nothing, if that would take more than `most` bytes in all. */
static bool mark_record(const struct undo_store *store, struct marks *marks,
                        const struct record *record, int64_t most)
{
    struct marks more = {0};
    edits list = {0};
    record_read(store, record, &list, &(struct error){0});
    FOR_EACH(edit, &list) {
        if (!is_marked(marks, edit->before.object))
            mark(&more, &edit->before);
        if (!is_marked(marks, edit->after.object))
            mark(&more, &edit->after);
    }
    if (more.bytes && marks->bytes + more.bytes > most)
        return false;
    FOR_EACH(edit, &list) {
        mark(marks, &edit->before);
        mark(marks, &edit->after);
    }
    return true;
}

static int move_horizon(const struct undo_store *store, const records *all, size_t dropped)
{
    strings horizon = {0};
    if (read_words_at(store->sides.lock, "horizon", &horizon) < 0 || !horizon.count)
        APPEND(&horizon, "");
    for (size_t i = 0; i < dropped; i++) {
        strings runs =
            all->items[i].kind == RECORD_BETWEEN ? (strings){0} : runs_of(&all->items[i]);
        FOR_EACH(id, &runs)
            if (strcmp(*id, horizon.items[0]) > 0)
                horizon.items[0] = *id;
    }
    return write_words_at(store->sides.lock, "horizon", &horizon);
}

static void sweep(int objects, const struct marks *marks)
{
    strings groups = {0};
    list_folder(objects, ".", &groups);
    FOR_EACH(group, &groups) {
        strings names = {0};
        list_folder(objects, *group, &names);
        FOR_EACH(name, &names)
            if (!is_marked(marks, arena_format("%s%s", *group, *name)))
                unlinkat(objects, path_join(*group, *name), 0);
    }
}

static void mark_snapshots_in(struct marks *marks, int store, const char *folder)
{
    strings names = {0};
    list_folder(store, folder, &names);
    FOR_EACH(name, &names)
        mark_snapshot(marks, snapshot_load(store, path_join(folder, *name)));
}

void prune_if_full(struct undo_store *store, const edits *needed)
{
    int folder = store->sides.lock;
    int64_t size = store->settings.store_size;
    struct marks marks = {0};
    strings files = {0};
    list_folder(folder, "records", &files);
    if (store->now.header.store_bytes <= size && files.count <= MOST_RECORDS)
        return;
    records all = all_records(store);
    mark_snapshot(&marks, store->now);
    mark_snapshots_in(&marks, folder, "running");
    mark_snapshots_in(&marks, folder, "pinned");
    FOR_EACH(edit, needed) {
        mark(&marks, &edit->before);
        mark(&marks, &edit->after);
    }
    /* The latest record may fill the store. The others leave room, so that this is rare. */
    size_t dropped = all.count;
    while (dropped && all.count - dropped < KEPT_RECORDS &&
           mark_record(store, &marks, &all.items[dropped - 1],
                       dropped == all.count ? INT64_MAX : size - size / 4))
        dropped--;
    if (move_horizon(store, &all, dropped) < 0)
        return;
    for (size_t i = 0; i < dropped; i++)
        record_remove(store, &all.items[i]);
    sweep(store->sides.roots[STAGED], &marks);
    store->now.header.store_bytes = marks.bytes;
    snapshot_save(&store->now, folder, "snapshot");
}
