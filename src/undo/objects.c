/* Each version of a file, once, under its hash. */
#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <stdio.h>
#include <sys/statfs.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "changes/content.h"
#include "undo/internal.h"

#define DRAFT "draft"

const char *object_path(const struct version *version)
{
    return *version->object ? arena_format("%.2s/%s", version->object, version->object + 2) : NULL;
}

static int hash_into(struct version *version, int file)
{
    const char *hash = lseek(file, 0, SEEK_SET) < 0 ? NULL : content_hash(file);
    if (hash)
        memcpy(version->object, hash, OBJECT_DIGITS);
    return hash ? 0 : -1;
}

/* The size tells one that a crash has cut short. */
static bool is_stored(int objects, const struct version *version)
{
    struct stat status;
    return fstatat(objects, object_path(version), &status, 0) == 0 &&
           status.st_size == version->size;
}

static int name_draft(int objects, const struct version *version)
{
    if (renameat(objects, DRAFT, objects, object_path(version)) == 0)
        return 0;
    return errno != ENOENT || mkdirat(objects, arena_copy_n(version->object, 2), 0700) < 0
               ? -1
               : renameat(objects, DRAFT, objects, object_path(version));
}

static bool has_changed(int file, const struct version *version)
{
    struct stat status;
    if (version->flags & (RACY | IN_MEMORY) || fstat(file, &status) < 0)
        return true;
    struct version now = version_of(&status);
    return !same_stamp(&now, version);
}

static int64_t keep_draft(int objects, int file, struct version *version)
{
    AUTO_CLOSE draft = open_no_links(objects, DRAFT, O_RDWR | O_CREAT | O_TRUNC, 0600);
    /* Threat: a command changes the file after it is hashed, to put other content under a name. */
    if (draft < 0 || copy_content(file, draft) < 0 ||
        (has_changed(file, version) && hash_into(version, draft) < 0))
        return -1;
    return name_draft(objects, version) < 0 ? -1 : size_on_disk(lseek(draft, 0, SEEK_END));
}

/* A write through a mapping need not change the stamp. */
void note_unseen_writes(int file, struct version *version)
{
    struct statfs disk;
    if (fstatfs(file, &disk) == 0 && (disk.f_type == TMPFS_MAGIC || disk.f_type == RAMFS_MAGIC))
        version->flags |= IN_MEMORY;
    else if (is_open_for_writing(file))
        version->flags |= RACY;
}

bool holds_object(int objects, int file, const struct version *version)
{
    char path[OBJECT_DIGITS + 2], blocks[2][32768];
    snprintf(path, sizeof path, "%.2s/%s", version->object, version->object + 2);
    AUTO_CLOSE object = open_no_links(objects, path, O_RDONLY, 0);
    for (off_t at = 0; at < version->size; at += (off_t)sizeof *blocks) {
        ssize_t size = pread(file, blocks[0], sizeof *blocks, at);
        if (size <= 0 || pread(object, blocks[1], sizeof *blocks, at) != size ||
            memcmp(blocks[0], blocks[1], (size_t)size) != 0)
            return false;
    }
    return object >= 0;
}

int64_t keep_file(int objects, int file, struct version *version)
{
    if (hash_into(version, file) < 0)
        return -1;
    int64_t grown = is_stored(objects, version) ? 0 : keep_draft(objects, file, version);
    int cause = errno;
    if (grown < 0)
        unlinkat(objects, DRAFT, 0);
    errno = cause;
    return grown;
}

int64_t keep_text(int objects, const char *text, struct version *version)
{
    version->size = (int64_t)strlen(text);
    AUTO_CLOSE draft = open_no_links(objects, DRAFT, O_RDWR | O_CREAT | O_TRUNC, 0600);
    if (draft < 0 || write_all(draft, text, strlen(text)) < 0 || hash_into(version, draft) < 0)
        return -1;
    if (is_stored(objects, version))
        return unlinkat(objects, DRAFT, 0);
    return name_draft(objects, version) < 0 ? -1 : size_on_disk(version->size);
}

int read_object(const struct undo_store *store, const struct version *version, size_t limit,
                struct buffer *content)
{
    errno = ENOENT;
    AUTO_CLOSE file =
        *version->object ? open_path(&store->sides, STAGED, object_path(version), O_RDONLY) : -1;
    return file < 0 ? -1 : read_all(file, content, limit);
}

const char *object_text(const struct undo_store *store, const struct version *version, size_t limit)
{
    AUTO_BUFFER text = {0};
    return read_object(store, version, limit, &text) < 0 || strlen(buffer_text(&text)) != text.size
               ? NULL
               : buffer_to_arena(&text);
}

int keep_unrecorded(struct undo_store *store, const char *path, struct version *version)
{
    struct version kept = *version;
    loosen_parents(&store->sides, HOST, path);
    AUTO_CLOSE file = open_content(&store->sides, HOST, path, version->mode);
    int64_t grown = file < 0 ? -1 : keep_file(store->sides.roots[STAGED], file, &kept);
    if (grown < 0)
        return -1;
    kept.flags = KEPT;
    *version = kept;
    store->now.header.store_bytes += grown;
    return 0;
}

bool object_is_whole(int objects, const struct version *version)
{
    struct version found = {0};
    if (!*version->object)
        return true;
    AUTO_CLOSE file = open_no_links(objects, object_path(version), O_RDONLY, 0);
    return hash_into(&found, file) == 0 && equal(found.object, version->object);
}

static const char *meaning_of(int objects, const char *path, const struct version *version)
{
    AUTO_CLOSE file = open_no_links(objects, object_path(version), O_RDONLY, 0);
    return index_meaning(file, path, version->mode);
}

bool same_index_entries(int objects, const char *path, const struct version *a,
                        const struct version *b)
{
    if (!ends_with(path, "/index") || !S_ISREG(a->mode) || !*a->object || !*b->object)
        return false;
    const char *meaning = meaning_of(objects, path, a);
    return *meaning && equal(meaning, meaning_of(objects, path, b));
}
