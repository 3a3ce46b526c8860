/* One change in git's patch format. Git skips lines that start with #, so those carry the rest. */
#include <errno.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <zlib.h>

#include "base/escape.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "base/units.h"
#include "changes/content.h"
#include "changes/patch.h"
#include "git/layout.h"
#include "git/objects.h"

#define LARGEST_FILE (64 * MIB)

struct blob {
    unsigned mode; /* as git has it; 0 if absent */
    struct buffer bytes;
};

static int load_blob(const struct sides *sides, enum side side, const struct change *change,
                     struct blob *blob)
{
    mode_t mode = change->modes[side];
    if (S_ISLNK(mode)) {
        const char *text = version_link(sides, side, change);
        blob->mode = S_IFLNK;
        buffer_add(&blob->bytes, text ?: "");
        return text ? 0 : -1;
    }
    if (!S_ISREG(mode))
        return 0;
    blob->mode = mode & S_IXUSR ? 0100755 : 0100644;
    AUTO_CLOSE fd = open_version(sides, side, change);
    return fd < 0 ? -1 : read_all(fd, &blob->bytes, LARGEST_FILE);
}

static const char *blob_id(const struct blob *blob)
{
    enum { DIGITS = 40 };
    return blob->mode ? git_id_of(GIT_BLOB, &blob->bytes, DIGITS) : arena_format("%0*d", DIGITS, 0);
}

static const char *quoted(const char *prefix, const char *path)
{
    struct buffer text = {0};
    for (const uint8_t *at = (const uint8_t *)path; *at; at++)
        if (*at < ' ' || *at > '~' || *at == '"' || *at == '\\')
            buffer_format(&text, "\\%03o", *at);
        else
            buffer_append(&text, at, 1);
    const char *quote = text.size != strlen(path) || strchr(path, ' ') ? "\"" : "";
    return arena_format("%s%s%s%s", quote, prefix, buffer_to_arena(&text), quote);
}

static void append_base85_line(struct buffer *patch, const uint8_t *bytes, size_t size)
{
    static const char digits[] = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
                                 "!#$%&()*+-;<=>?@^_`{|}~";
    buffer_append(patch, &digits[9 + size], 1); /* A for 1 byte, up to z for 52 */
    for (size_t at = 0; at < size; at += 4) {
        uint32_t word = 0;
        char group[5];
        for (size_t i = at; i < at + 4; i++)
            word = word << 8 | (i < size ? bytes[i] : 0);
        for (size_t i = sizeof group; i-- > 0; word /= 85)
            group[i] = digits[word % 85];
        buffer_append(patch, group, sizeof group);
    }
    buffer_add(patch, "\n");
}

static void append_literal(struct buffer *patch, const struct buffer *bytes)
{
    enum { LINE = 52 };
    uLongf size = compressBound(bytes->size);
    uint8_t *packed = arena_alloc(size);
    /* With that much room, only memory can run out. */
    must_allocate(compress(packed, &size, (const uint8_t *)buffer_text(bytes), bytes->size) == Z_OK
                      ? packed
                      : NULL);
    buffer_format(patch, "literal %zu\n", bytes->size);
    for (size_t at = 0; at < size; at += LINE)
        append_base85_line(patch, packed + at, MIN(size - at, LINE));
    buffer_add(patch, "\n");
}

static bool is_binary(const struct blob *blob)
{
    return strlen(buffer_text(&blob->bytes)) != blob->bytes.size;
}

static void append_file(struct buffer *patch, const char *path, const struct blob *old,
                        const struct blob *new, bool for_git)
{
    const char *old_id = blob_id(old), *new_id = blob_id(new);
    if (old->mode == new->mode && equal(old_id, new_id))
        return;
    buffer_format(patch, "diff --git %s %s\n", quoted("a/", path), quoted("b/", path));
    if (!old->mode || !new->mode)
        buffer_format(patch, "%s file mode %o\n", new->mode ? "new" : "deleted",
                      old->mode | new->mode);
    else if (old->mode != new->mode)
        buffer_format(patch, "old mode %o\nnew mode %o\n", old->mode, new->mode);
    if (equal(old_id, new_id))
        return;
    buffer_format(patch, "index %s..%s%s\n", old_id, new_id,
                  old->mode == new->mode ? arena_format(" %o", old->mode) : "");
    if ((is_binary(old) || is_binary(new)) && !for_git) {
        buffer_format(patch, "binary, from %zu bytes to %zu\n", old->bytes.size, new->bytes.size);
    } else if (is_binary(old) || is_binary(new)) {
        buffer_add(patch, "GIT binary patch\n");
        append_literal(patch, &new->bytes);
        append_literal(patch, &old->bytes);
    } else if (old->bytes.size || new->bytes.size) {
        buffer_format(patch, "--- %s\n+++ %s\n", old->mode ? quoted("a/", path) : "/dev/null",
                      new->mode ? quoted("b/", path) : "/dev/null");
        append_hunks(patch, &old->bytes, &new->bytes);
    }
}

static int append_content(const struct sides *sides, const struct change *change, const char *path,
                          bool for_git, struct buffer *patch)
{
    struct blob old = {0}, new = {0}, absent = {0};
    int status =
        load_blob(sides, HOST, change, &old) < 0 ? -1 : load_blob(sides, STAGED, change, &new);
    int cause = errno;
    if (status == 0 && (old.mode ^ new.mode) & S_IFMT) {
        append_file(patch, path, &old, &absent, for_git);
        append_file(patch, path, &absent, &new, for_git);
    } else if (status == 0) {
        append_file(patch, path, &old, &new, for_git);
    }
    buffer_free(&old.bytes);
    buffer_free(&new.bytes);
    errno = cause;
    return status;
}

static void append_as_comment(struct buffer *patch, const struct buffer *text)
{
    for (const char *line = buffer_text(text), *end; (end = strchr(line, '\n')); line = end + 1) {
        buffer_add(patch, "# ");
        buffer_append(patch, line, (size_t)(end - line) + 1);
    }
}

static bool holds_control_bytes(const struct buffer *text)
{
    AUTO_BUFFER printable = {0};
    append_escaped_lines(&printable, text->data, text->size);
    return printable.size != text->size;
}

static bool is_inside_git(const char *path)
{
    return is_under(path, OUTSIDE_REPOSITORY) || strcasestr(arena_format("/%s/", path), "/.git/");
}

/* Comments for the changes that git's patch format can't express. */
static strings remarks_on(const struct change *change)
{
    strings remarks = {0};
    if (S_ISDIR(change->modes[STAGED]) || S_ISDIR(change->modes[HOST]))
        APPEND(&remarks, makes_folder(change)     ? "new folder"
                         : removes_folder(change) ? "deleted folder"
                                                  : "folder");
    if (change_mode(change))
        APPEND(&remarks, change_mode(change));
    if (change->conflict)
        APPEND(&remarks, "conflict: the host changed it too");
    if (change->held)
        APPEND(&remarks, change->remark ?: arena_format("held back: %s", change_why_held(change)));
    else if (is_inside_git(change->path))
        APPEND(&remarks, "applied by tsjail, but not by git");
    return remarks;
}

const char *patch_prefix(const struct sides *sides)
{
    const char *top = git_top_above(sides->workspace);
    while (top && !git_is_repository(path_join(top, ".git")) &&
           !git_pointer(path_join(top, ".git"), "gitdir: "))
        top = equal(top, "/") ? NULL : git_top_above(path_parent(top));
    return top ? path_relative(sides->workspace, top) : ".";
}

int append_patch(const struct sides *sides, const struct change *change, const char *prefix,
                 struct buffer *patch, struct error *error)
{
    AUTO_BUFFER content = {0};
    const void *mark = arena_mark();
    const char *path = is_under(change->path, OUTSIDE_REPOSITORY)
                           ? host_path(sides, change->path) + 1
                           : child_path(prefix, change->path);
    strings remarks = remarks_on(change);
    bool for_git = !change->held && !is_inside_git(change->path);
    int status = change->special || (change->hidden && change->held)
                     ? 0
                     : append_content(sides, change, path, for_git, &content);
    if (status < 0) {
        bool too_large = errno == EFBIG;
        error_set_errno(error, "cannot put %s in a patch", change->path);
        if (too_large)
            error_hint(error, "the limit is %s a file; apply has none", format_size(LARGEST_FILE));
        APPEND(&remarks,
               arena_format("%s, but too large or unreadable to show", change_kind(change)));
    }
    if (holds_control_bytes(&content))
        APPEND(&remarks, "holds control or invisible characters");
    if (remarks.count)
        buffer_format(patch, "# %s: %s\n", quoted("", path), join(&remarks, "; "));
    if (for_git)
        buffer_append(patch, content.data, content.size);
    else
        append_as_comment(patch, &content);
    arena_release(mark);
    /* Only a stage's versions lie behind modes that had to be loosened. */
    if (change->prints[HOST] && restore_modes(sides) < 0)
        return fail_errno(error, "cannot write in %s", sides->folder);
    return for_git ? status : 0;
}
