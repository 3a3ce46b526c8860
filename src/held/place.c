/* Writes one stored version at a time. Unlike an undo, this must succeed against a hostile command.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "base/encode.h"
#include "base/file.h"
#include "base/path.h"
#include "changes/content.h"
#include "changes/swap.h"
#include "held/internal.h"

#define ASIDE_SUFFIX ".tsjail-held"

static int make_folder(const struct sides *sides, const char *path)
{
    int folder = open_path(sides, HOST, path, O_PATH | O_DIRECTORY);
    if (folder >= 0 || errno != ENOENT)
        return folder;
    AUTO_CLOSE parent = make_folder(sides, path_parent(path));
    return mkdirat(parent, path_name(path), 0777) < 0 && errno != EEXIST
               ? -1
               : open_path(sides, HOST, path, O_PATH | O_DIRECTORY);
}

static int write_draft(const struct sides *sides, int folder, const char *draft,
                       const struct version *version)
{
    struct change change = change_from("", &(struct version){0}, version);
    if (S_ISLNK(version->mode)) {
        const char *text = version_link(sides, STAGED, &change);
        return text ? symlinkat(text, folder, draft) : -1;
    }
    AUTO_CLOSE from = open_version(sides, STAGED, &change);
    AUTO_CLOSE to = from < 0 ? -1 : open_no_links(folder, draft, O_WRONLY | O_CREAT | O_EXCL, 0600);
    return to < 0 || copy_content(from, to) < 0 ? -1 : fchmod(to, version->mode & ACCESSPERMS);
}

static int remove_name(int folder, const char *name)
{
    if (unlinkat(folder, name, 0) == 0 || errno == ENOENT)
        return 0;
    return errno == EISDIR ? unlinkat(folder, name, AT_REMOVEDIR) : -1;
}

static int place_in(const struct sides *sides, int folder, const char *name,
                    const struct version *version)
{
    const char *draft = arena_format(DRAFT_PREFIX "%s", random_hex(8));
    if (S_ISDIR(version->mode)) {
        unlinkat(folder, name, 0);
        return mkdirat(folder, name, 0777) < 0 && errno != EEXIST ? -1 : 0;
    }
    if (!*version->object) {
        errno = ENODATA;
        return -1;
    }
    unlinkat(folder, name, AT_REMOVEDIR);
    if (write_draft(sides, folder, draft, version) == 0 &&
        renameat(folder, draft, folder, name) == 0)
        return 0;
    int cause = errno;
    unlinkat(folder, draft, 0);
    errno = cause;
    return -1;
}

static int with_modes_restored(const struct sides *sides, int status)
{
    int cause = errno;
    restore_modes(sides);
    errno = cause;
    return status;
}

int place_version(const struct sides *sides, const char *path, const struct version *version)
{
    loosen_parents(sides, HOST, path);
    AUTO_CLOSE folder =
        version->mode ? make_folder(sides, path_parent(path)) : open_parent(sides, HOST, path);
    if (folder < 0)
        return with_modes_restored(sides, !version->mode && errno == ENOENT ? 0 : -1);
    return with_modes_restored(sides, version->mode
                                          ? place_in(sides, folder, path_name(path), version)
                                          : remove_name(folder, path_name(path)));
}

/* Replacing a file would drop the mounts that cover it. But one that a command may still reach, by
 * a descriptor or another name, must be replaced. */
int write_in_place(const struct sides *sides, const char *path, const struct version *version)
{
    AUTO_BUFFER bytes = {0};
    AUTO_CLOSE object = open_path(sides, STAGED, object_path(version) ?: "", O_RDONLY);
    AUTO_CLOSE old = open_content(sides, HOST, path, version->mode);
    struct stat status;
    if (old < 0 || fstat(old, &status) < 0 || status.st_nlink > 1 || is_open_for_writing(old) ||
        read_all(object, &bytes, MOST_CONFIG_BYTES) < 0)
        return place_version(sides, path, version);
    AUTO_CLOSE file = open_path(sides, HOST, path, O_WRONLY | O_NONBLOCK | O_NOCTTY);
    if (file < 0 || !same_file(old, file) || write_all(file, bytes.data, bytes.size) < 0)
        return place_version(sides, path, version);
    return ftruncate(file, (off_t)bytes.size);
}

/* Whether what has been moved aside is in the list, so that it can go. */
static bool is_safely_held(struct holder *holder, struct edit edit, const char *aside)
{
    struct undo_store *store = holder->store;
    struct stat status;
    if (status_of(&store->sides, HOST, aside, &status) < 0 || S_ISDIR(status.st_mode) ||
        !latest_held(holder, edit.path))
        return false;
    struct version now = version_of(&status);
    if (S_ISREG(now.mode) &&
        (now.size > store->settings.store_size || keep_unrecorded(store, aside, &now) < 0))
        return false;
    if (S_ISREG(now.mode) && !equal(now.object, edit.after.object)) {
        const char *why = latest_held(holder, edit.path)->why;
        if (!(edit.after.flags & KEPT))
            release_latest(holder, edit.path);
        edit.after = now;
        hold(holder, edit, why, false);
    }
    return save_held(holder) == 0 && (!S_ISLNK(now.mode) || edit.after.flags & KEPT);
}

/*
 * Threat: a command fills the disk, keeps the file open or keeps changing it. A rename works all
 * the same. If the content then can't be stored, it stays under a name that the host does not act
 * on.
 */
static int move_out(struct holder *holder, const struct edit *edit)
{
    const struct sides *sides = &holder->store->sides;
    struct ruling ruling = ruling_on(holder, edit);
    const char *folder = ruling.kind == ACT_RUNS || ruling.kind == ACT_HARNESS
                             ? governed_folder(edit->path, ruling)
                             : path_parent(edit->path);
    const char *name = arena_format("%.100s-%s" ASIDE_SUFFIX, path_name(edit->path), random_hex(4));
    loosen_parents(sides, HOST, edit->path);
    AUTO_CLOSE from = open_parent(sides, HOST, edit->path);
    AUTO_CLOSE to = open_path(sides, HOST, folder, O_PATH | O_DIRECTORY);
    if (renameat(from, path_name(edit->path), to, name) < 0 &&
        (errno == ENOENT || renameat(from, path_name(edit->path), from, name) < 0))
        return errno == ENOENT ? 0 : -1;
    if (!is_safely_held(holder, *edit, child_path(folder, name)) || unlinkat(to, name, 0) < 0)
        add_news(holder, NEWS_NOTICE, "",
                 arena_format("%s could not be stored, and was renamed to %s",
                              shown_path(sides, edit->path), name));
    return 0;
}

void take_back(struct holder *holder, const struct edit *edit)
{
    const struct sides *sides = &holder->store->sides;
    holder->wrote_workspace = holder->took_back = true;
    map_put(&holder->store->must_keep, edit->path, true);
    if ((edit->after.mode && with_modes_restored(sides, move_out(holder, edit)) < 0) ||
        (edit->before.mode && place_version(sides, edit->path, &edit->before) < 0))
        add_news(holder, NEWS_NOTICE, "",
                 arena_format("%s could not be put back as it was (%s): review it before the host "
                              "acts on it",
                              shown_path(sides, edit->path), strerror(errno)));
}
