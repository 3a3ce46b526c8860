#include "changes/commit.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "changes/content.h"
#include "changes/swap.h"

int refuse_conflict(const struct commit *commit, const char *path, size_t count,
                    struct error *error)
{
    error_set(error, "nothing was %s, because %s also changed %s%s", commit->done, commit->rival,
              path, and_more(count));
    return with_hint(error, "%s", commit->conflict_hint);
}

static bool only_changes_mode(const struct change *change)
{
    return S_ISDIR(change->modes[STAGED]) && S_ISDIR(change->modes[HOST]);
}

/* A folder that comes or goes is one swap, with all that is in it. */
static swaps swaps_for(const changes *chosen)
{
    swaps list = {0};
    FOR_EACH(change, chosen)
        if (!only_changes_mode(change) &&
            !(list.count && is_under(change->path, list.items[list.count - 1].path)))
            APPEND(&list, (struct swap){change->path});
    return list;
}

static int copy_file(const struct sides *sides, const struct change *change, int folder,
                     const char *name)
{
    AUTO_CLOSE from = open_version(sides, STAGED, change);
    AUTO_CLOSE to = from < 0 ? -1 : open_no_links(folder, name, O_WRONLY | O_CREAT | O_EXCL, 0600);
    if (to < 0 || copy_content(from, to) < 0)
        return -1;
    sync_file_range(to, 0, 0, SYNC_FILE_RANGE_WRITE); /* so that flush_paths has less to wait for */
    return 0;
}

static int write_draft(const struct sides *sides, const struct change *change, const char *draft)
{
    mode_t mode = change->modes[STAGED];
    loosen_parents(sides, HOST, draft);
    AUTO_CLOSE folder = open_parent(sides, HOST, draft);
    if (folder < 0)
        return -1;
    if (S_ISFIFO(mode))
        return mknodat(folder, path_name(draft), S_IFIFO | 0600, 0);
    if (!S_ISLNK(mode))
        return S_ISDIR(mode) ? mkdirat(folder, path_name(draft), 0700)
                             : copy_file(sides, change, folder, path_name(draft));
    const char *text = version_link(sides, STAGED, change);
    return text ? symlinkat(text, folder, path_name(draft)) : -1;
}

/* A folder keeps the set-group-ID bit that it has, or has inherited, unless that is passed on. */
static int give_mode(const struct commit *commit, const struct change *change, const char *path)
{
    struct stat now;
    mode_t mode = change->modes[STAGED] & (S_IFMT | commit->mode_bits);
    if (status_of(commit->sides, HOST, path, &now) < 0)
        return -1;
    return set_mode(commit->sides, HOST, path,
                    mode | (S_ISDIR(mode) ? now.st_mode & S_ISGID & ~commit->mode_bits : 0));
}

static int write_drafts(const struct commit *commit, const swaps *list, const char **failed)
{
    const struct sides *sides = commit->sides;
    strings drafts = {0};
    changes drafted = {0};
    const struct swap *swap = list->items;
    FOR_EACH(change, commit->chosen) {
        if (only_changes_mode(change))
            continue;
        swap += !is_under(change->path, swap->path);
        const char *draft = arena_format("%s%s", swap->draft, change->path + strlen(swap->path));
        *failed = change->path;
        if (change->modes[STAGED] && write_draft(sides, change, draft) < 0)
            return -1;
        if (change->modes[STAGED] && !S_ISLNK(change->modes[STAGED])) {
            APPEND(&drafts, draft);
            APPEND(&drafted, *change);
        }
    }
    if (flush_paths(sides, HOST, &drafts) < 0)
        return -1;
    /* The deepest first, since a mode can close a folder. */
    for (size_t i = drafts.count; i--;)
        if (give_mode(commit, &drafted.items[i], drafts.items[i]) < 0)
            return -1;
    return restore_modes(sides);
}

int fail_to_commit(const struct commit *commit, const char *path, struct error *error)
{
    if (errno == ESTALE)
        return refuse_conflict(commit, path, 1, error);
    if (errno == ETXTBSY) {
        error_set(error, "nothing was %s, because another process is writing to %s", commit->done,
                  path);
        return with_hint(error, "close it there, and %s again", commit->verb);
    }
    error_set_errno(error, "nothing was %s: cannot write %s", commit->done, path);
    return with_hint(error, "%s has lost nothing: mend that, and %s again", commit->source,
                     commit->verb);
}

static int prepare(const struct commit *commit, swaps *list, struct error *error)
{
    const struct sides *sides = commit->sides;
    const char *failed = sides->folder;
    if (swaps_begin(sides, list) < 0 || write_drafts(commit, list, &failed) < 0 ||
        swaps_measure(sides, list, &failed) < 0)
        return fail_to_commit(commit, failed, error);
    if (restore_modes(sides) < 0)
        return fail_to_commit(commit, sides->folder, error);
    /* After the measuring, so that an edit is seen either here or when the swap is checked. */
    return commit->recheck(commit, error);
}

static int swap_all(const struct commit *commit, swaps *list, struct error *error)
{
    const char *failed = commit->sides->folder;
    if (swaps_commit(commit->sides, list, &failed) == 0)
        return 0;
    FOR_EACH(swap, list)
        if (swap->done) {
            error_set(error, "%s failed at %s, and could not put %s back as it was", commit->verb,
                      failed, swap->path);
            return with_hint(error, "%s", commit->stuck_hint);
        }
    return fail_to_commit(commit, failed, error);
}

static int change_folder_modes(const struct commit *commit, struct error *error)
{
    const struct sides *sides = commit->sides;
    const changes *chosen = commit->chosen;
    for (size_t i = chosen->count; i--;) {
        const struct change *change = &chosen->items[i];
        if (!only_changes_mode(change))
            continue;
        if (!equal(change->path, "."))
            loosen_parents(sides, HOST, change->path);
        if (give_mode(commit, change, change->path) < 0 || restore_modes(sides) < 0)
            return fail_errno(error, "the changes were %s, but not the mode of %s", commit->done,
                              change->path);
    }
    return 0;
}

int commit_changes(const struct commit *commit, struct error *error)
{
    const struct sides *sides = commit->sides;
    swaps list = swaps_for(commit->chosen);
    struct error untidy;
    sigset_t all, before;
    int status = prepare(commit, &list, error);
    /* Signals are blocked during the swaps, which are quick, so that Ctrl-C leaves no half-applied
     * tree. */
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &before);
    if (status == 0 && list.count)
        status = swap_all(commit, &list, error);
    sigprocmask(SIG_SETMASK, &before, NULL);
    if (status == 0 && restore_modes(sides) == 0)
        status = change_folder_modes(commit, error);
    if (swaps_recover(sides, commit->tidy, commit->context, &untidy) == 0 || status < 0)
        return status;
    *error = untidy;
    return with_place(error, "the changes were %s", commit->done);
}
