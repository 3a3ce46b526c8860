#include <errno.h>
#include <limits.h>
#include <stdalign.h>
#include <sys/inotify.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/file.h"
#include "base/host.h"
#include "base/path.h"
#include "base/units.h"
#include "changes/content.h"
#include "recorder/internal.h"

enum {
    ARRIVES = IN_CREATE | IN_MOVED_TO,
    LEAVES = IN_DELETE | IN_MOVED_FROM,
    WRITES = IN_MODIFY | IN_CLOSE_WRITE,
    SAVE_US = 200000,  /* an editor may remove a file just before it writes the new one */
    OWN_LOCK_USES = 2, /* git opens its lock file once, and closes it */
};

struct watched_file {
    const char *path;
    int folder; /* the watch on the folder that holds it */
    bool is_folder, is_config;
    int64_t exposed_at; /* when it counts as removed, or NONE */
    /* For git's configuration, since it was last known to be the user's own. */
    struct buffer clean_text;
    int arrivals, lock_uses;
    bool was_written, is_doubtful;
};

struct settings_folder {
    const char *path;
    int watch;
};

static bool read_config(const struct watch *watch, const char *path, struct buffer *text)
{
    struct stat status;
    AUTO_CLOSE file = open_content(watch->sides, HOST, path, S_IFREG | S_IRUSR);
    buffer_resize(text, 0);
    return read_all(file, text, MIB) == 0 && fstat(file, &status) == 0 && status.st_nlink == 1 &&
           !is_open_for_writing(file);
}

static int watch_folder(const struct watch *watch, const char *path, uint32_t events)
{
    return inotify_add_watch(watch->fd, host_path(watch->sides, path),
                             events | IN_MASK_ADD | IN_ONLYDIR);
}

static void watch_settings_folders(struct watch *watch)
{
    FOR_EACH(folder, &watch->settings)
        folder->watch = watch_folder(watch, folder->path, ARRIVES | IN_CLOSE_WRITE);
}

bool watch_start(struct watch *watch, const struct sides *sides, const strings *covered,
                 const strings *protected_globs)
{
    *watch = (struct watch){sides, inotify_init1(IN_NONBLOCK | IN_CLOEXEC)};
    bool is_whole = watch->fd >= 0;
    FOR_EACH(glob, protected_globs)
        if (is_harness_name(path_name(*glob))) {
            watch_folder(watch, path_parent(*glob), ARRIVES | IN_CLOSE_WRITE);
            APPEND(&watch->settings, (struct settings_folder){*glob});
        }
    watch_settings_folders(watch);
    FOR_EACH(path, covered) {
        struct stat status;
        status_of(sides, HOST, *path, &status);
        struct watched_file file = {*path, .is_folder = S_ISDIR(status.st_mode),
                                    .exposed_at = NONE};
        file.is_config = git_folder_of(*path) && starts_with(path_name(*path), "config");
        file.folder = watch_folder(watch, path_parent(*path),
                                   ARRIVES | LEAVES | (file.is_config ? WRITES | IN_OPEN : 0));
        if (file.is_config)
            read_config(watch, *path, &file.clean_text);
        is_whole &= file.folder >= 0 || errno == ENOENT;
        APPEND(&watch->files, file);
    }
    return is_whole;
}

/* Threat: a command writes to the lock file that the host's git is about to rename. */
static void note_lock_event(struct watched_file *file, uint32_t event)
{
    if (event & ARRIVES)
        file->lock_uses = event & IN_CREATE ? 0 : OWN_LOCK_USES + 1;
    file->lock_uses += (event & (IN_OPEN | IN_CLOSE_WRITE)) != 0;
}

static void note_event(struct watch *watch, struct watched_file *file, uint32_t event)
{
    if (event & LEAVES)
        file->exposed_at = monotonic_us() + (file->is_folder ? 0 : SAVE_US);
    if (event & ARRIVES && !file->is_folder)
        file->exposed_at = NONE;
    watch->needs_cover |= (event & ARRIVES) != 0;
    /* Once it has arrived, a command can write it too. */
    file->is_doubtful |= event & (ARRIVES | WRITES) && file->arrivals;
    file->is_doubtful |= event & ARRIVES && file->lock_uses > OWN_LOCK_USES;
    file->arrivals += (event & ARRIVES) != 0;
    file->was_written |= (event & WRITES) != 0;
}

static void take_event(struct watch *watch, const struct inotify_event *event)
{
    const char *name = event->len ? event->name : "";
    watch->saw_settings |= is_harness_name(name);
    FOR_EACH(folder, &watch->settings)
        watch->saw_settings |= event->wd >= 0 && event->wd == folder->watch;
    FOR_EACH(file, &watch->files) {
        const char *own = path_name(file->path);
        file->is_doubtful |= (event->mask & IN_Q_OVERFLOW) != 0;
        if (event->mask & IN_Q_OVERFLOW)
            note_event(watch, file, ARRIVES);
        else if (event->wd == file->folder && equal(name, own))
            note_event(watch, file, event->mask);
        else if (event->wd == file->folder && starts_with(name, own) &&
                 equal(name + strlen(own), ".lock"))
            note_lock_event(file, event->mask);
    }
}

static void read_events(struct watch *watch)
{
    enum { MOST_READS = 64 }; /* a command can make events without end */
    alignas(struct inotify_event) char events[32768];
    ssize_t size = 0;
    for (int i = 0; i < MOST_READS && (size = read(watch->fd, events, sizeof events)) > 0; i++)
        for (const char *at = events; at < events + size;) {
            const struct inotify_event *event = (const void *)at;
            take_event(watch, event);
            at += sizeof *event + event->len;
        }
}

/* The text counts only if no event shows that the cover was gone while it was read. */
static bool take_as_clean(struct watch *watch, struct watched_file *file)
{
    AUTO_BUFFER text = {0};
    int arrivals = file->arrivals;
    file->was_written = false;
    bool is_alone = read_config(watch, file->path, &text);
    read_events(watch);
    if (file->is_doubtful || file->arrivals != arrivals || (arrivals && !is_alone))
        return false;
    buffer_resize(&file->clean_text, 0);
    buffer_append(&file->clean_text, text.data, text.size);
    return true;
}

void watch_read(struct watch *watch)
{
    read_events(watch);
    if (watch->saw_settings)
        watch_settings_folders(watch);
    FOR_EACH(file, &watch->files)
        if (file->is_config && file->was_written && !file->arrivals)
            take_as_clean(watch, file);
}

doubts watch_take_doubts(struct watch *watch)
{
    doubts found = {0};
    FOR_EACH(file, &watch->files) {
        if (file->is_config && file->arrivals && !take_as_clean(watch, file))
            APPEND(&found, (struct doubt){file->path, arena_copy(buffer_text(&file->clean_text))});
        if (!watch->needs_cover) /* or the cover is gone again */
            file->arrivals = file->is_doubtful = false;
    }
    return found;
}

int64_t watch_due(const struct watch *watch)
{
    int64_t due = NONE;
    FOR_EACH(file, &watch->files)
        due = MIN(due, file->exposed_at);
    return due;
}

strings watch_take_exposed(struct watch *watch, bool at_once)
{
    strings paths = {0};
    FOR_EACH(file, &watch->files)
        if (file->exposed_at != NONE && (at_once || file->exposed_at <= monotonic_us())) {
            APPEND(&paths, file->path);
            file->exposed_at = NONE;
        }
    return paths;
}
