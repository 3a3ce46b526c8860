/*
 * Keeps a running jail's hidden and protected paths covered.
 *
 * Threat: the mounts that do that are made once. A .env that is written later has none, and a path
 * that the host replaces, as git does with .git/config, loses its own. So before each command, the
 * mounts that its fresh plan has and the jail lacks are added. Under --undo that is also done when
 * the recorder sees such a replacement.
 */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "base/units.h"
#include "confine/confine.h"
#include "sandbox/internal.h"

typedef LIST(struct mount) mount_list;

static bool is_still_the_hosts(int root, const char *path)
{
    AUTO_BUFFER theirs = {0};
    AUTO_BUFFER ours = {0};
    AUTO_CLOSE inside = open_no_links(root, path + 1, O_RDONLY | O_NONBLOCK, 0);
    AUTO_CLOSE outside = open_no_links(AT_FDCWD, path, O_RDONLY | O_NONBLOCK, 0);
    return read_all(inside, &theirs, MIB) == 0 && read_all(outside, &ours, MIB) == 0 &&
           equal(buffer_text(&theirs), buffer_text(&ours));
}

static bool is_private_copy(const struct mount *mount)
{
    return mount->kind == MOUNT_BIND && mount->source;
}

/* Whether the jail has, at `path`, the very file that the host has at `source`. */
static bool shows(int root, const char *path, const char *source)
{
    AUTO_CLOSE inside = open_no_links(root, path + 1, O_PATH | O_NOFOLLOW, 0);
    AUTO_CLOSE outside = open_no_links(AT_FDCWD, source, O_PATH | O_NOFOLLOW, 0);
    return inside >= 0 && outside >= 0 && same_file(inside, outside);
}

static bool is_mounted(int root, const char *path)
{
    struct statx status;
    AUTO_CLOSE there = open_no_links(root, path + 1, O_PATH | O_NOFOLLOW, 0);
    return statx(there, "", AT_EMPTY_PATH, STATX_MODE, &status) == 0 &&
           status.stx_attributes & STATX_ATTR_MOUNT_ROOT;
}

static bool is_removed(int root, const char *path)
{
    struct stat status;
    AUTO_CLOSE there = open_no_links(root, path + 1, O_PATH | O_NOFOLLOW, 0);
    return fstat(there, &status) == 0 && S_ISDIR(status.st_mode) && !status.st_nlink;
}

static bool is_missing(int root, const struct mount *mount)
{
    struct statx status;
    struct statvfs disk;
    if (mount->kind == MOUNT_REWRITE)
        return is_still_the_hosts(root, mount->path);
    AUTO_CLOSE there = open_no_links(root, mount->path + 1, O_PATH | O_NOFOLLOW, 0);
    if (there < 0 && errno == ENOENT)
        return false;
    if (mount->kind == MOUNT_REDIRECT)
        return !is_mounted(root, mount->path) || !equal(read_link(there, ""), mount->source);
    return statx(there, "", AT_EMPTY_PATH, STATX_MODE, &status) < 0 || fstatvfs(there, &disk) < 0 ||
           !(status.stx_attributes & STATX_ATTR_MOUNT_ROOT) ||
           (!mount->writable && !(disk.f_flag & ST_RDONLY)) ||
           (mount->kind == MOUNT_HIDE && (mount->source ? is_still_the_hosts(root, mount->path)
                                                        : status.stx_mode & ACCESSPERMS));
}

/* The deepest first, so that a process that is already in a folder gets the guards in it too. */
static mount_list missing_guards(const struct sandbox *sandbox)
{
    const mounts *all = &sandbox->plan->mounts;
    mount_list missing = {0};
    for (size_t i = all->count; i--;)
        if (all->items[i].rank >= RANK_PROTECT && !all->items[i].create &&
            !is_private_copy(&all->items[i]) &&
            is_missing(sandbox->limits.proc.root, &all->items[i]))
            APPEND(&missing, all->items[i]);
    FOR_EACH(file, &sandbox->plan->grants->other_worktrees) { /* see plan/text_files.c */
        AUTO_CLOSE there = open_no_links(sandbox->limits.proc.root, *file + 1, O_PATH, 0);
        if (there < 0 && errno == ENOENT)
            APPEND(&missing, (struct mount){MOUNT_TEXT, *file, ""});
    }
    return missing;
}

/* Parents first, since each hides what was mounted below its place. */
static mount_list missing_copies(const struct sandbox *sandbox)
{
    mount_list missing = {0};
    FOR_EACH(mount, &sandbox->plan->mounts) {
        bool is_buried = false;
        if (mount->rank < RANK_PROTECT || !is_private_copy(mount))
            continue;
        FOR_EACH(above, &missing)
            is_buried |= path_within(mount->path, above->path);
        if (is_buried || !shows(sandbox->limits.proc.root, mount->path, mount->source))
            APPEND(&missing, *mount);
    }
    return missing;
}

/*
 * An earlier command's cover goes if git has begun to track the file, and so must be able to
 * replace it. So does a copy that was removed while the jail was idle. Threat: a background process
 * writes between an unmount and the next mount. So a path that is to be read-only now gets that on
 * top of its copy.
 */
static mount_list outdated_covers(const struct sandbox *sandbox)
{
    const struct plan *plan = sandbox->plan;
    int root = sandbox->limits.proc.root;
    mount_list steps = {0};
    FOR_EACH(grant, &plan->grants->paths) {
        const char *path = grant->path;
        const struct mount *mount = plan_mount_at(&plan->mounts, path);
        if (!plan->covers || !grant->is_coverable || grant_over(plan->grants, path) != grant ||
            !is_mounted(root, path))
            continue;
        if (!mount || is_removed(root, path))
            APPEND(&steps, (struct mount){MOUNT_UNCOVER, path});
        else if (mount->kind == MOUNT_READ_ONLY && !shows(root, path, path))
            APPEND(&steps,
                   (struct mount){MOUNT_BIND, path, path, .optional = true, .is_link = true});
    }
    return steps;
}

static int carry_out(const struct sandbox *sandbox, mount_list steps, struct error *error)
{
    int kept[] = {sandbox->mounts, sandbox->limits.proc.root};
    AUTO_CLOSE socket = -1;
    struct message outcome = {.value = ECHILD};
    if (!steps.count)
        return 0;
    pid_t helper = fork_helper(&socket, kept, COUNT(kept));
    if (helper == 0) {
        outcome.detail = (int)jail_add_mounts(kept[0], kept[1], steps.items, steps.count);
        outcome.value = errno;
        _exit(channel_send(socket, outcome, -1, 0) < 0);
    }
    channel_receive(socket, &outcome, &(int){0}, 0);
    end_helper(&helper);
    if ((size_t)outcome.detail >= steps.count)
        return 0;
    errno = outcome.value;
    return fail_errno(error, "cannot hide or protect %s in the running jail",
                      steps.items[outcome.detail].path);
}

/* The host may replace a path again while it is being covered. */
static int restore_guards(const struct sandbox *sandbox, struct error *error)
{
    enum { MOST_TRIES = 5 };
    int status = -1;
    for (int i = 0; status < 0 && i < MOST_TRIES; i++)
        status = carry_out(sandbox, missing_copies(sandbox), error) < 0
                     ? -1
                     : carry_out(sandbox, missing_guards(sandbox), error);
    return status;
}

int renew_guards(const struct sandbox *sandbox, struct error *error)
{
    struct error failure = {0};
    if (plan_is_landlock(sandbox->plan) ||
        (carry_out(sandbox, outdated_covers(sandbox), &failure) == 0 &&
         restore_guards(sandbox, &failure) == 0))
        return 0;
    *error = failure;
    return with_hint(error,
                     "end the jail with tsjail session stop, and the next run starts a new one");
}

void sandbox_cover_again(struct sandbox *sandbox)
{
    struct error error;
    bool has_processes = !sandbox->ended || sandbox->ending.left_running;
    const void *mark = arena_mark();
    if (sandbox->mounts >= 0 && sandbox->limits.proc.root >= 0 && has_processes &&
        restore_guards(sandbox, &error) < 0) {
        sandbox->error = error;
        sandbox_stop(sandbox, STOP_FAILURE, SIGKILL);
    }
    arena_release(mark);
}

int sandbox_use_covers(struct sandbox *sandbox, const covers *list, struct error *error)
{
    const struct plan *plan = plan_is_landlock(sandbox->plan)
                                  ? sandbox->plan
                                  : plan_with_covers(sandbox->plan, list, error);
    sandbox->plan = plan ?: sandbox->plan;
    return plan ? 0 : -1;
}
