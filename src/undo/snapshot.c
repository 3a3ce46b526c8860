#include "undo/snapshot.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"

#define MAGIC UINT64_C(0x316f646e756a7374) /* "tsjundo1" */

/* So that no walk leaves the block, loops, or overruns a path's buffer. */
static bool is_sound(const struct snapshot *snapshot)
{
    const struct snapshot_header *header = &snapshot->header;
    if (snapshot->names[header->names_size - 1])
        return false;
    for (uint64_t i = 0; i < header->count; i++) {
        const struct node *node = &snapshot->nodes[i];
        if (node->name >= header->names_size || (i && node->parent >= i) ||
            (node->count && node->first <= i) ||
            (uint64_t)node->first + node->count > header->count ||
            node->version.object[OBJECT_DIGITS])
            return false;
    }
    return true;
}

struct mapping {
    ino_t inode;
    size_t size;
    void *block;
    struct snapshot snapshot;
    struct mapping *next;
};

static struct mapping *mappings;

static struct snapshot map_file(int file, const struct stat *status, struct snapshot_header header)
{
    size_t size = (size_t)status->st_size;
    struct snapshot_header *block =
        mmap(NULL, size, PROT_READ, MAP_PRIVATE | MAP_POPULATE, file, 0);
    if (block == MAP_FAILED)
        return (struct snapshot){0};
    const struct node *nodes = (const void *)(block + 1);
    struct snapshot snapshot = {header, nodes, (const char *)(nodes + header.count)};
    struct mapping *mapping = must_allocate(malloc(sizeof *mapping));
    if (!is_sound(&snapshot))
        snapshot = (struct snapshot){0};
    *mapping = (struct mapping){status->st_ino, size, block, snapshot, mappings};
    mappings = mapping;
    return mapping->snapshot;
}

void snapshots_unmap(void)
{
    for (struct mapping *mapping; (mapping = mappings); free(mapping)) {
        munmap(mapping->block, mapping->size);
        mappings = mapping->next;
    }
}

struct snapshot snapshot_load(int folder, const char *name)
{
    struct snapshot_header header;
    struct stat status;
    AUTO_CLOSE file = open_no_links(folder, name, O_RDONLY, 0);
    if (file < 0 || fstat(file, &status) < 0 ||
        read(file, &header, sizeof header) != sizeof header || header.magic != MAGIC ||
        header.count > UINT32_MAX || !header.names_size || header.names_size > UINT32_MAX ||
        (uint64_t)status.st_size !=
            sizeof header + header.count * sizeof(struct node) + header.names_size)
        return (struct snapshot){0};
    for (const struct mapping *mapping = mappings; mapping; mapping = mapping->next)
        if (mapping->inode == status.st_ino)
            return mapping->snapshot;
    return map_file(file, &status, header);
}

struct snapshot snapshot_make(struct snapshot_header header, struct buffer *nodes,
                              struct buffer *names)
{
    header.magic = MAGIC;
    header.count = nodes->size / sizeof(struct node);
    header.names_size = names->size;
    void *copy = memcpy(arena_alloc(nodes->size), nodes->data, nodes->size);
    const char *text = memcpy(arena_alloc(names->size), names->data, names->size);
    buffer_free(nodes);
    buffer_free(names);
    return (struct snapshot){header, copy, text};
}

/* The old one is removed first, since ext4 makes a rename over a file wait for the disk. */
int snapshot_save(const struct snapshot *snapshot, int folder, const char *name)
{
    const struct snapshot_header *header = &snapshot->header;
    AUTO_CLOSE file = open_no_links(folder, "draft", O_WRONLY | O_CREAT | O_TRUNC, 0600);
    if (file < 0 || write_all(file, header, sizeof *header) < 0 ||
        write_all(file, snapshot->nodes, header->count * sizeof(struct node)) < 0 ||
        write_all(file, snapshot->names, header->names_size) < 0)
        return -1;
    unlinkat(folder, name, 0);
    return renameat(folder, "draft", folder, name);
}

const struct node *snapshot_child(const struct snapshot *snapshot, const struct node *folder,
                                  const char *name)
{
    for (size_t low = 0, high = folder ? folder->count : 0; low < high;) {
        size_t middle = (low + high) / 2;
        const struct node *child = &snapshot->nodes[folder->first + middle];
        int order = strcmp(name, snapshot->names + child->name);
        if (!order)
            return child;
        *(order < 0 ? &high : &low) = middle + (order > 0);
    }
    return NULL;
}

const struct node *snapshot_find(const struct snapshot *snapshot, const char *path)
{
    const struct node *node = snapshot->header.count ? snapshot->nodes : NULL;
    strings names = equal(path, ".") ? (strings){0} : split(path, "/");
    FOR_EACH(name, &names)
        node = snapshot_child(snapshot, node, *name);
    return node;
}

struct version version_at(const struct snapshot *snapshot, const char *path)
{
    const struct node *node = snapshot_find(snapshot, path);
    return node ? node->version : (struct version){0};
}

const char *snapshot_path(const struct snapshot *snapshot, uint32_t index, char *end)
{
    char *start = end;
    for (char after = '\0'; index; index = snapshot->nodes[index].parent, after = '/') {
        const char *name = snapshot->names + snapshot->nodes[index].name;
        size_t size = strlen(name);
        if ((size_t)(end - start) + size + 1 > MOST_NODE_PATH)
            return "";
        start = memcpy(start - size - 1, name, size + 1);
        start[size] = after;
    }
    return start == end ? "." : start;
}

/* What is made again is the caller's own, so another owner's set-ID bits must not come with it. */
struct version version_of(const struct stat *status)
{
    bool lends_rights = !S_ISDIR(status->st_mode) && status->st_mode & (S_ISUID | S_ISGID) &&
                        (status->st_uid != geteuid() || status->st_gid != getegid());
    return (struct version){
        status->st_ino, status->st_ctim.tv_sec * 1000000000 + status->st_ctim.tv_nsec,
        status->st_size, status->st_mode & ~(mode_t)(lends_rights ? S_ISUID | S_ISGID : 0)};
}

/* A command can't choose a file's ctime. */
bool same_stamp(const struct version *a, const struct version *b)
{
    return a->inode == b->inode && a->changed_ns == b->changed_ns && a->size == b->size &&
           a->mode == b->mode;
}

bool same_version(const struct version *a, const struct version *b)
{
    if (a->mode != b->mode || !a->mode || S_ISDIR(a->mode))
        return a->mode == b->mode;
    return a->flags & b->flags & KEPT ? !strcmp(a->object, b->object) : same_stamp(a, b);
}
