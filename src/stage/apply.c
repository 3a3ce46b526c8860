/* Moves changes into the workspace: all of them, or none. Nothing leaves the stage before that. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/param.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "base/units.h"
#include "stage/internal.h"
#include "stage/swap.h"
#include "trust/trust.h"

static int refuse_conflict(const char *path, size_t count, struct error *error)
{
    error_set(error, "nothing was applied, because the host also changed %s%s", path,
              and_more(count));
    return with_hint(error, "see tsjail stage status, then name the paths to apply, or discard");
}

/* After a partial apply the same ID stays valid for the changes that are left, until the next run.
 */
static int check_reviewed(const struct stage *stage, const char *id, const char *reviewed,
                          struct error *error)
{
    char earlier[80];
    if (!reviewed || equal(reviewed, id) ||
        (read_file_at(stage->lock, "reviewed", earlier, sizeof earlier) > 0 &&
         equal(reviewed, earlier)))
        return 0;
    error_set(error, "nothing was applied, because the changes are not those that were reviewed");
    return with_hint(error, "review them again");
}

int stage_plan_apply(const struct stage *stage, struct selection selection, const char *reviewed,
                     struct apply_plan *plan, struct error *error)
{
    struct review review;
    strings conflicts = {0};
    if (stage_review(stage, selection, &review, error) < 0)
        return -1;
    *plan = (struct apply_plan){.reviewed = reviewed, .incomplete = review.incomplete};
    FOR_EACH(change, &review.changes) {
        changes *list = change->held ? &plan->held : &plan->chosen;
        APPEND(list, *change);
        if (change->conflict && !change->held)
            APPEND(&conflicts, change->path);
    }
    return conflicts.count ? refuse_conflict(conflicts.items[0], conflicts.count, error)
                           : check_reviewed(stage, review.id, reviewed, error);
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

/* Holes stay holes. */
static int copy_data(int from, int to)
{
    for (off_t at = 0; (at = lseek(from, at, SEEK_DATA)) >= 0;) {
        off_t end = lseek(from, at, SEEK_HOLE);
        if (end < 0 || lseek(to, at, SEEK_SET) < 0 ||
            sendfile(to, from, &at, (size_t)MIN(end - at, GIB)) <= 0)
            return -1;
    }
    return errno == ENXIO ? ftruncate(to, lseek(from, 0, SEEK_END)) : -1;
}

static int copy_file(const struct stage *stage, const struct change *change, int folder,
                     const char *name)
{
    AUTO_CLOSE from = open_content(stage, STAGED, change->path, change->modes[STAGED]);
    AUTO_CLOSE to = from < 0 ? -1 : open_no_links(folder, name, O_WRONLY | O_CREAT | O_EXCL, 0600);
    if (to < 0 || copy_data(from, to) < 0)
        return -1;
    sync_file_range(to, 0, 0, SYNC_FILE_RANGE_WRITE); /* so that flush_paths has less to wait for */
    return 0;
}

static int write_draft(const struct stage *stage, const struct change *change, const char *draft)
{
    mode_t mode = change->modes[STAGED];
    loosen_parents(stage, HOST, draft);
    loosen_parents(stage, STAGED, change->path);
    AUTO_CLOSE folder = open_parent(stage, HOST, draft);
    if (folder < 0)
        return -1;
    if (!S_ISLNK(mode))
        return S_ISDIR(mode) ? mkdirat(folder, path_name(draft), 0700)
                             : copy_file(stage, change, folder, path_name(draft));
    const char *text = link_text(stage, STAGED, change->path);
    return text ? symlinkat(text, folder, path_name(draft)) : -1;
}

/* A folder keeps the set-group-ID bit that it has, or has inherited. */
static int give_mode(const struct stage *stage, const struct change *change, const char *path)
{
    struct stat now;
    mode_t mode = change->modes[STAGED] & (S_IFMT | APPLIED_MODE_BITS);
    if (status_of(stage, HOST, path, &now) < 0)
        return -1;
    return set_mode(stage, HOST, path, mode | (S_ISDIR(mode) ? now.st_mode & S_ISGID : 0));
}

static int write_drafts(const struct stage *stage, const changes *chosen, const swaps *list,
                        const char **failed)
{
    strings drafts = {0};
    changes drafted = {0};
    const struct swap *swap = list->items;
    FOR_EACH(change, chosen) {
        if (only_changes_mode(change))
            continue;
        swap += !is_under(change->path, swap->path);
        const char *draft = arena_format("%s%s", swap->draft, change->path + strlen(swap->path));
        *failed = change->path;
        if (change->modes[STAGED] && write_draft(stage, change, draft) < 0)
            return -1;
        if (change->modes[STAGED] && !S_ISLNK(change->modes[STAGED])) {
            APPEND(&drafts, draft);
            APPEND(&drafted, *change);
        }
    }
    if (flush_paths(stage, HOST, &drafts) < 0)
        return -1;
    /* The deepest first, since a mode can close a folder. */
    for (size_t i = drafts.count; i--;)
        if (give_mode(stage, &drafted.items[i], drafts.items[i]) < 0)
            return -1;
    return restore_modes(stage);
}

/* An approval or the copying may have taken minutes. Returns a path that has changed, or NULL. */
static const char *changed_meanwhile(const changes *chosen, const changes *now)
{
    size_t matched = 0;
    const char *removed = NULL;
    FOR_EACH(change, now) {
        bool is_next = matched < chosen->count && equal(change->path, chosen->items[matched].path);
        if (is_next ? change->conflict : removed && is_under(change->path, removed))
            return change->path;
        if (is_next && removes_folder(change) && !(removed && is_under(change->path, removed)))
            removed = change->path;
        matched += is_next;
    }
    return matched < chosen->count ? chosen->items[matched].path : NULL;
}

static int word_failure(const char *path, struct error *error)
{
    if (errno == ESTALE)
        return refuse_conflict(path, 1, error);
    if (errno == ETXTBSY) {
        error_set(error, "nothing was applied, because another process is writing to %s", path);
        return with_hint(error, "close it there, and apply again");
    }
    error_set_errno(error, "nothing was applied: cannot write %s", path);
    return with_hint(error, "the stage has lost nothing: mend that, and apply again");
}

static int prepare(const struct stage *stage, const struct apply_plan *plan, swaps *list,
                   struct error *error)
{
    changes now = {0};
    const char *failed = stage->folder;
    if ((plan->reviewed && store_write(stage->lock, "reviewed", plan->reviewed, false) < 0) ||
        swaps_begin(stage, list) < 0 || write_drafts(stage, &plan->chosen, list, &failed) < 0 ||
        swaps_measure(stage, list, &failed) < 0)
        return word_failure(failed, error);
    /* After the measuring, so that an edit is seen either here or when the swap is checked. */
    if (restore_modes(stage) < 0)
        return word_failure(stage->folder, error);
    if (scan_stage(stage, SCAN_COMPARE, &now, error) < 0)
        return -1;
    failed = changed_meanwhile(&plan->chosen, &now);
    return failed ? refuse_conflict(failed, 1, error) : 0;
}

static int commit(const struct stage *stage, swaps *list, struct error *error)
{
    const char *failed = stage->folder;
    if (swaps_commit(stage, list, &failed) == 0)
        return 0;
    FOR_EACH(swap, list)
        if (swap->done) {
            error_set(error, "apply failed at %s, and could not put %s back as it was", failed,
                      swap->path);
            return with_hint(error, "tsjail stage status lists what is left to apply");
        }
    return word_failure(failed, error);
}

static int change_folder_modes(const struct stage *stage, const changes *chosen,
                               struct error *error)
{
    for (size_t i = chosen->count; i--;) {
        const struct change *change = &chosen->items[i];
        if (!only_changes_mode(change))
            continue;
        if (!equal(change->path, "."))
            loosen_parents(stage, HOST, change->path);
        if (give_mode(stage, change, change->path) < 0 || restore_modes(stage) < 0)
            return fail_errno(error, "the files were applied, but not the mode of %s",
                              change->path);
    }
    return 0;
}

int stage_apply(const struct stage *stage, const struct apply_plan *plan, struct error *error)
{
    swaps list = swaps_for(&plan->chosen);
    struct error untidy;
    sigset_t all, before;
    int status = prepare(stage, plan, &list, error);
    /* Signals are blocked during the swaps, which are quick, so that Ctrl-C leaves no half-applied
     * tree. */
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &before);
    if (status == 0 && list.count)
        status = commit(stage, &list, error);
    sigprocmask(SIG_SETMASK, &before, NULL);
    if (status == 0 && restore_modes(stage) == 0)
        status = change_folder_modes(stage, &plan->chosen, error);
    if (swaps_recover(stage, &untidy) == 0 || status < 0)
        return status;
    *error = untidy;
    return with_place(error, "the changes were applied");
}
