/* Digests by which a stage tells the versions of a path apart. */
#include <string.h>

#include "base/file.h"
#include "base/text.h"
#include "stage/internal.h"

/* Stands in for the content of another user's file, which a run can delete without reading. */
static const char *stamp_of(const struct stage *stage, const char *path)
{
    struct stat status;
    if (status_of(&stage->sides, HOST, path, &status) < 0)
        return NULL;
    return arena_format("%jd.%ld", (intmax_t)status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
}

static const char *file_print(const struct stage *stage, enum side side, const char *path,
                              mode_t mode)
{
    AUTO_CLOSE fd = open_content(&stage->sides, side, path, mode);
    if (fd < 0)
        return side == HOST ? stamp_of(stage, path) : NULL;
    const char *hash = content_hash(fd);
    return hash ? arena_format("%s%s", hash, index_meaning(fd, path, mode)) : NULL;
}

const char *fingerprint(const struct stage *stage, enum side side, const char *path, mode_t mode)
{
    const char *content = "";
    if (S_ISREG(mode)) {
        content = file_print(stage, side, path, mode);
    } else if (S_ISLNK(mode)) {
        content = link_text(&stage->sides, side, path);
        content = content ? note_key(NOTE_BASE, content) : NULL;
    }
    return content ? arena_format("%06o%s", mode & ~(mode_t)(S_ISUID | S_ISGID), content) : NULL;
}

const char *fingerprint_meaning(const char *print)
{
    return strchr(print, '/') ?: print;
}

/* A fingerprint that version 1 stored lacks the part after its hash. */
bool same_fingerprint(const char *a, const char *b)
{
    size_t size = strcspn(a, "/");
    return (size == strcspn(b, "/") && !strncmp(a, b, size)) ||
           equal(fingerprint_meaning(a), fingerprint_meaning(b));
}
