/* The format is in gitformat-index(5). */
#include "git/index.h"

#include <ctype.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "git/layout.h"
#include "git/varint.h"

enum {
    HEADER_BYTES = 12,
    MODE_AT = 24,
    HASH_AT = 40,
    FLAG_BYTES = 2,
    HAS_MORE_FLAGS = 0x4000,
    NAME_SIZE_BITS = 0xfff,
    EXTENSION_HEADER_BYTES = 8,
    PATH_BYTES_PER_BYTE = 16, /* of the file, since version 4 shares the starts of paths */
    MOST_SHARED_INDEXES = 8,
    MOST_ENTRIES = 5000000,
};

static const size_t hash_sizes[] = {20, 32}; /* SHA-1 and SHA-256 */

struct index {
    const uint8_t *bytes;
    size_t at, end, hash_size;
    uint32_t version;
    size_t path_size, path_bytes; /* of the last entry's path, and of all so far */
    /* What is wanted of it. Either may be NULL. */
    struct buffer *meaning;
    git_entries *entries;
};

/* In version 4, a path starts with the first `shared` bytes of the one before. */
static void list_entry(struct index *index, uint32_t mode, size_t shared, const char *rest)
{
    git_entries *entries = index->entries;
    const char *path =
        shared ? arena_format("%.*s%s", (int)shared, entries->items[entries->count - 1].path, rest)
               : rest;
    APPEND(entries, (struct git_entry){path, mode});
}

static bool take_entry(struct index *index)
{
    const uint8_t *entry = index->bytes + index->at, *end = index->bytes + index->end;
    size_t flags_at = HASH_AT + index->hash_size;
    if (index->end - index->at <= flags_at + 2 * FLAG_BYTES - 1)
        return false;
    uint32_t flags = big_endian(entry + flags_at, FLAG_BYTES);
    const uint8_t *name = entry + flags_at + FLAG_BYTES + (flags & HAS_MORE_FLAGS ? FLAG_BYTES : 0);
    uint64_t dropped = index->path_size;
    if (index->version == 4 && (!take_varint(&name, end, &dropped) || dropped > index->path_size))
        return false;
    const uint8_t *name_end = memchr(name, 0, (size_t)(end - name));
    if (!name_end)
        return false;
    size_t size = (size_t)(name_end - entry) + 1, shared = index->path_size - dropped;
    index->path_size = shared + (size_t)(name_end - name);
    /* Git goes by the size in the flags, so if that differed it would read other entries. */
    if ((flags & NAME_SIZE_BITS) != MIN(index->path_size, NAME_SIZE_BITS) ||
        (index->path_bytes += index->path_size) > PATH_BYTES_PER_BYTE * index->end)
        return false;
    if (index->meaning) {
        buffer_append(index->meaning, entry + MODE_AT, sizeof(uint32_t));
        buffer_append(index->meaning, entry + HASH_AT, size - HASH_AT);
    }
    if (index->entries)
        list_entry(index, big_endian(entry + MODE_AT, 4), shared, (const char *)name);
    index->at += index->version == 4 ? size : (size + 7) / 8 * 8;
    return index->at <= index->end;
}

/* One whose name starts with a capital is a cache, which git is free to ignore. */
static bool take_extension(struct index *index)
{
    const uint8_t *extension = index->bytes + index->at;
    size_t left = index->end - index->at;
    if (left < EXTENSION_HEADER_BYTES ||
        big_endian(extension + 4, 4) > left - EXTENSION_HEADER_BYTES)
        return false;
    size_t size = EXTENSION_HEADER_BYTES + (size_t)big_endian(extension + 4, 4);
    if (index->meaning && !isupper(*extension))
        buffer_append(index->meaning, extension, size);
    index->at += size;
    return true;
}

static bool take_all(struct index index, const char *bytes, size_t size)
{
    if (size < HEADER_BYTES + index.hash_size || memcmp(bytes, "DIRC", 4) != 0)
        return false;
    index.bytes = (const uint8_t *)bytes;
    index.at = HEADER_BYTES;
    index.end = size - index.hash_size;
    index.version = big_endian(index.bytes + 4, 4);
    bool sound = index.version >= 2 && index.version <= 4;
    for (uint32_t left = big_endian(index.bytes + 8, 4); sound && left; left--)
        sound = take_entry(&index);
    while (sound && index.at < index.end)
        sound = take_extension(&index);
    return sound;
}

/* The file does not say which hash it uses, but only one makes its parts add up. */
bool git_index_meaning(const char *bytes, size_t size, struct buffer *meaning)
{
    for (size_t i = 0; i < COUNT(hash_sizes); i++) {
        buffer_resize(meaning, 0);
        if (take_all((struct index){.hash_size = hash_sizes[i], .meaning = meaning}, bytes, size))
            return true;
    }
    return false;
}

/* Threat: a forged index adds up with both hashes, to show git other paths than us. So the entries
 * of both readings count. */
bool git_index_list(const char *bytes, size_t size, git_entries *entries)
{
    bool known = false;
    for (size_t i = 0; i < COUNT(hash_sizes); i++) {
        size_t before = entries->count;
        if (take_all((struct index){.hash_size = hash_sizes[i], .entries = entries}, bytes, size))
            known = true;
        else
            entries->count = before;
    }
    return known;
}

static void read_index(const char *path, git_entries *entries)
{
    struct stat status;
    if (stat(path, &status) < 0 || !S_ISREG(status.st_mode) ||
        status.st_size > GIT_MOST_INDEX_BYTES)
        return;
    AUTO_CLOSE file = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    char *bytes = arena_alloc((size_t)status.st_size + 1);
    if (read(file, bytes, (size_t)status.st_size) == status.st_size)
        git_index_list(bytes, (size_t)status.st_size, entries);
}

static int by_path(const void *a, const void *b)
{
    return strcmp(((const struct git_entry *)a)->path, ((const struct git_entry *)b)->path);
}

git_entries git_tracked_in(const char *top)
{
    const char *dot_git = path_join(top, ".git");
    const char *git_folder = git_pointer(dot_git, "gitdir: ") ?: dot_git;
    git_entries entries = {0};
    strings names = {0};
    int shared = 0;
    read_index(path_join(git_folder, "index"), &entries);
    list_folder(AT_FDCWD, git_folder, &names);
    FOR_EACH(name, &names)
        if (starts_with(*name, "sharedindex.") && shared++ < MOST_SHARED_INDEXES)
            read_index(path_join(git_folder, *name), &entries);
    for (size_t i = 1; i < entries.count; i++)
        if (by_path(&entries.items[i - 1], &entries.items[i]) > 0) {
            qsort(entries.items, entries.count, sizeof *entries.items, by_path);
            break;
        }
    return entries;
}

/* The first path that does not sort before this one, or "". */
static const char *first_from(const git_entries *sorted, const char *path)
{
    size_t low = 0;
    for (size_t high = sorted->count; low < high;) {
        size_t middle = (low + high) / 2;
        if (strcmp(sorted->items[middle].path, path) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low < sorted->count ? sorted->items[low].path : "";
}

struct tracked_tree {
    const char *top;
    git_entries entries;
};

static const git_entries *entries_of(struct tracked_files *known, const char *top)
{
    FOR_EACH(tree, &known->trees)
        if (equal(tree->top, top))
            return &tree->entries;
    git_entries entries =
        known->entry_count < MOST_ENTRIES ? git_tracked_in(top) : (git_entries){0};
    known->entry_count += entries.count;
    APPEND(&known->trees, (struct tracked_tree){top, entries});
    return &known->trees.items[known->trees.count - 1].entries;
}

bool git_is_unmerged(struct tracked_files *known, const char *path)
{
    const char *top = git_top_above(path_parent(path));
    const git_entries *entries = top ? entries_of(known, top) : &(git_entries){0};
    const char *inside = top ? path_relative(path, top) : NULL;
    size_t stages = 0;
    FOR_EACH(entry, entries)
        stages += equal(entry->path, inside);
    return stages > 1;
}

bool git_tracks_path(struct tracked_files *known, const char *path, bool below)
{
    for (const char *top = path; !equal(top, "/") && (top = git_top_above(path_parent(top)));) {
        const char *start = arena_format("%s%s", path_relative(path, top), below ? "/" : "");
        const char *first = first_from(entries_of(known, top), start);
        if (below ? starts_with(first, start) : equal(first, start))
            return true;
    }
    return false;
}
