/* Each version of a file, once, under its hash. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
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
    if (version->flags & RACY || fstat(file, &status) < 0)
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

int64_t keep_file(int objects, int file, struct version *version)
{
    /* A write through a mapping need not change the stamp. */
    version->flags |= is_open_for_writing(file) ? RACY : 0;
    if (hash_into(version, file) < 0)
        return -1;
    int64_t grown = is_stored(objects, version) ? 0 : keep_draft(objects, file, version);
    int cause = errno;
    if (grown < 0)
        unlinkat(objects, DRAFT, 0);
    errno = cause;
    return grown;
}

int64_t keep_link(int objects, const char *text, struct version *version)
{
    AUTO_CLOSE draft = open_no_links(objects, DRAFT, O_RDWR | O_CREAT | O_TRUNC, 0600);
    if (draft < 0 || write_all(draft, text, strlen(text)) < 0 || hash_into(version, draft) < 0)
        return -1;
    if (is_stored(objects, version))
        return unlinkat(objects, DRAFT, 0);
    return name_draft(objects, version) < 0 ? -1 : size_on_disk(version->size);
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
