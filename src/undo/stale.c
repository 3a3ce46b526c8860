/* The work of every scan: one stat for each path that the last one saw, on several cores. */
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <sys/param.h>

#include "base/file.h"
#include "undo/internal.h"

enum { CHUNK = 256, MOST_HELPERS = 7, NODES_PER_THREAD = 1500 };

struct check {
    const struct snapshot *snapshot;
    const struct undo_store *store;
    int64_t room;
    const struct node *sampled_objects; /* .git/objects, or NULL */
    bool *stale;
    atomic_size_t next;
    atomic_bool found;
};

static bool is_stale(const struct check *check, int folder, const struct node *node)
{
    const struct sides *sides = &check->store->sides;
    const struct version *known = &node->version;
    const char *name = check->snapshot->names + node->name;
    bool is_glance = check->store->depth == SCAN_GLANCE;
    struct stat status;
    if ((known->flags & RACY && (!is_glance || S_ISDIR(known->mode))) ||
        (known->flags & NO_ROOM && size_on_disk(known->size) <= check->room) ||
        stat_child(sides, folder, name, &status) < 0)
        return true;
    struct version now = version_of(&status);
    if (!same_stamp(&now, known))
        return true;
    if (!(known->flags & IN_MEMORY) || is_glance)
        return false;
    AUTO_CLOSE file = open_no_links(folder, name, O_RDONLY | O_NONBLOCK | O_NOCTTY, 0);
    return !holds_object(sides->roots[STAGED], file, known);
}

/*
 * A loose object's name fixes its content. If a process does change one between runs, the next run
 * is blamed, and its undo mends the object. A local clone links them all, which the first one
 * tells.
 */
static bool is_sampled(const struct check *check, const struct node *folder)
{
    return &check->snapshot->nodes[folder->parent] == check->sampled_objects &&
           strlen(check->snapshot->names + folder->name) == 2;
}

static bool may_be_setting(const char *folder, const char *name)
{
    return *name == '.' || starts_with(name, "config") || starts_with(name, "opencode") ||
           (*folder == '.' && folder[1]) || strstr(folder, "/.");
}

/* Some children of one folder. */
static void check_siblings(struct check *check, size_t from, size_t to)
{
    const struct snapshot *snapshot = check->snapshot;
    uint32_t parent = snapshot->nodes[from].parent;
    char room[MOST_NODE_PATH];
    const char *path = snapshot_path(snapshot, parent, room + sizeof room);
    AUTO_CLOSE folder = -1;
    for (size_t i = from; i < to; i++) {
        const struct node *node = &snapshot->nodes[i];
        if (check->store->depth == SCAN_GLANCE && !S_ISDIR(node->version.mode) &&
            ((node->version.flags & (SKIPPED | SKIPPED_GIT)) == SKIPPED ||
             !may_be_setting(path, snapshot->names + node->name)))
            continue;
        if (node->version.flags & SAMPLE && check->store->depth != SCAN_BEFORE_RUN)
            continue;
        if (i > from && !check->stale[from] && node->version.flags == KEPT &&
            is_sampled(check, &snapshot->nodes[parent]))
            continue;
        if (folder < 0)
            folder = open_path(&check->store->sides, HOST, path, O_PATH | O_DIRECTORY);
        if (is_stale(check, folder, node))
            check->found = check->stale[i] = true;
    }
}

static void check_chunk(struct check *check, size_t from, size_t to)
{
    const struct node *nodes = check->snapshot->nodes;
    for (size_t end = from; from < to; from = end) {
        while (end < to && nodes[end].parent == nodes[from].parent)
            end++;
        check_siblings(check, from, end);
    }
}

static void *check_chunks(void *shared)
{
    struct check *check = shared;
    size_t count = check->snapshot->header.count;
    for (size_t from; (from = atomic_fetch_add(&check->next, CHUNK)) < count;)
        check_chunk(check, from, MIN(from + CHUNK, count));
    return NULL;
}

/* On the other cores, since some schedulers would queue them behind this thread. */
static size_t start_helpers(struct check *check, pthread_t helpers[MOST_HELPERS])
{
    cpu_set_t cores;
    pthread_attr_t place;
    size_t started = 0,
           wanted = MIN(check->snapshot->header.count / NODES_PER_THREAD, MOST_HELPERS);
    if (!wanted || sched_getaffinity(0, sizeof cores, &cores) < 0 || pthread_attr_init(&place))
        return 0;
    CPU_CLR((size_t)sched_getcpu(), &cores);
    pthread_attr_setaffinity_np(&place, sizeof cores, &cores);
    while (started < MIN(wanted, (size_t)CPU_COUNT(&cores)) &&
           pthread_create(&helpers[started], &place, check_chunks, check) == 0)
        started++;
    pthread_attr_destroy(&place);
    return started;
}

const bool *find_stale(const struct undo_store *store, const struct snapshot *snapshot,
                       int64_t room)
{
    const char *objects = store->sides.repository ? OUTSIDE_REPOSITORY "/objects" : ".git/objects";
    struct check check = {snapshot, store, room,
                          store->depth == SCAN_ALL ? NULL : snapshot_find(snapshot, objects),
                          arena_alloc(snapshot->header.count)};
    pthread_t helpers[MOST_HELPERS];
    size_t started = start_helpers(&check, helpers);
    check_chunks(&check);
    while (started)
        pthread_join(helpers[--started], NULL);
    return check.found ? check.stale : NULL;
}
