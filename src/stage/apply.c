/* Each step can be repeated, and nothing leaves the stage before the workspace is on disk. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/encode.h"
#include "base/file.h"
#include "base/nearest.h"
#include "base/path.h"
#include "base/text.h"
#include "base/units.h"
#include "stage/parts.h"

static bool is_under(const char *path, const char *folder)
{
    return equal(folder, ".") || path_within(path, folder);
}

static bool makes_folder(const struct change *change)
{
    return S_ISDIR(change->modes[STAGED]) && !S_ISDIR(change->modes[HOST]);
}

static bool removes_folder(const struct change *change)
{
    return S_ISDIR(change->modes[HOST]) && !S_ISDIR(change->modes[STAGED]);
}

static bool is_wanted(const struct change *change, const strings *paths)
{
    FOR_EACH(path, paths)
        if (is_under(change->path, *path) ||
            (makes_folder(change) && is_under(*path, change->path)))
            return true;
    return !paths->count;
}

static int check_paths(const changes *all, const strings *paths, struct error *error)
{
    FOR_EACH(path, paths) {
        bool found = equal(*path, ".");
        FOR_EACH(change, all)
            found |= is_under(change->path, *path);
        if (!found) {
            strings changed = {0};
            FOR_EACH(change, all)
                APPEND(&changed, change->path);
            error_set(error, "the stage has no change at %s", *path);
            return with_suggestion(error, *path, &changed,
                                   "tsjail stage status lists those that are left");
        }
    }
    return 0;
}

/* A folder can't go while something in it stays. */
static bool must_hold(const changes *all, const struct change *change, bool include_protected)
{
    const struct change *end = removes_folder(change) ? all->items + all->count : change + 1;
    for (const struct change *at = change; at < end && is_under(at->path, change->path); at++)
        if (at->special || (at->protected && !include_protected))
            return true;
    return false;
}

static int refuse_conflicts(const changes *chosen, struct error *error)
{
    strings paths = {0};
    FOR_EACH(change, chosen)
        if (change->conflict)
            APPEND(&paths, change->path);
    if (!paths.count)
        return 0;
    error_set(error, "nothing was applied, because the host also changed %s%s", paths.items[0],
              paths.count > 1 ? arena_format(" and %zu more", paths.count - 1) : "");
    return with_hint(error, "see tsjail stage status, then name the paths to apply, or discard");
}

int stage_plan_apply(const struct stage *stage, struct apply_request request,
                     struct apply_plan *plan, struct error *error)
{
    changes all = {0};
    const char *blocked = NULL;
    *plan = (struct apply_plan){0};
    if (stage_changes(stage, &all, error) < 0 || check_paths(&all, &request.paths, error) < 0)
        return -1;
    FOR_EACH(change, &all) {
        if (!is_wanted(change, &request.paths))
            continue;
        bool is_blocked = blocked && is_under(change->path, blocked);
        bool held = is_blocked || must_hold(&all, change, request.include_protected);
        if (held && !is_blocked && (makes_folder(change) || change->special))
            blocked = change->path;
        changes *list = held ? &plan->held : &plan->chosen;
        APPEND(list, *change);
    }
    return refuse_conflicts(&plan->chosen, error);
}

static const char *draft_name(const char *path)
{
    return arena_format(".tsjail-apply-%016" PRIx64, quick_hash(path, strlen(path)));
}

static int remove_from_host(const struct stage *stage, const struct change *change)
{
    if (!removes_folder(change) && !(change->modes[HOST] && makes_folder(change)) &&
        change->modes[STAGED])
        return 0;
    loosen_parents(stage, HOST, change->path);
    AUTO_CLOSE parent = open_parent(stage, HOST, change->path);
    return parent < 0 ? -1
                      : unlinkat(parent, path_name(change->path),
                                 removes_folder(change) ? AT_REMOVEDIR : 0);
}

static int write_draft(const struct stage *stage, const struct change *change, int parent,
                       const char *draft)
{
    mode_t mode = change->modes[STAGED];
    if (S_ISLNK(mode)) {
        const char *text = link_text(stage, STAGED, change->path);
        return text ? symlinkat(text, parent, draft) : -1;
    }
    AUTO_CLOSE from = open_content(stage, STAGED, change->path, mode);
    AUTO_CLOSE to = from < 0 ? -1 : open_no_links(parent, draft, O_WRONLY | O_CREAT | O_EXCL, 0600);
    if (to < 0)
        return -1;
    for (ssize_t size; (size = sendfile(to, from, NULL, GIB)) != 0;)
        if (size < 0)
            return -1;
    /* New files are synced together at the end; one that replaces another can't wait. */
    return fchmod(to, mode & 01777) < 0 || (change->modes[HOST] && fsync(to) < 0) ? -1 : 0;
}

static int put_on_host(const struct stage *stage, const struct change *change)
{
    struct stat now;
    const char *name = path_name(change->path), *draft = draft_name(change->path);
    loosen_parents(stage, HOST, change->path);
    loosen_parents(stage, STAGED, change->path);
    AUTO_CLOSE parent = open_parent(stage, HOST, change->path);
    if (parent < 0)
        return -1;
    if (S_ISDIR(change->modes[STAGED])) {
        if ((makes_folder(change) && mkdirat(parent, name, 0700) < 0) ||
            status_of(stage, HOST, change->path, &now) < 0)
            return -1;
        return set_mode(stage, HOST, change->path,
                        S_IFDIR | (change->modes[STAGED] & 01777) | (now.st_mode & S_ISGID));
    }
    unlinkat(parent, draft, 0);
    if (write_draft(stage, change, parent, draft) == 0 &&
        renameat(parent, draft, parent, name) == 0)
        return 0;
    int cause = errno;
    unlinkat(parent, draft, 0);
    errno = cause;
    return -1;
}

/* Notes the changes that take two steps, so that the state between them is not a conflict. */
static int note_intent(const struct stage *stage, const changes *chosen)
{
    AUTO_JSON *notes = NULL;
    if (load_notes(stage, &notes) < 0)
        return -1;
    FOR_EACH(change, chosen)
        if (makes_folder(change) || removes_folder(change))
            json_set_bool(notes, note_key(NOTE_APPLYING, change->path), true);
    return store_write(stage->lock, "bases.json", json_line(notes), true);
}

/* An approval may have taken minutes. */
static int check_host_again(const struct stage *stage, const changes *chosen, struct error *error)
{
    changes now = {0};
    if (stage_changes(stage, &now, error) < 0)
        return -1;
    size_t matched = 0;
    FOR_EACH(change, &now)
        if (matched < chosen->count && equal(change->path, chosen->items[matched].path) &&
            !change->conflict)
            matched++;
    if (matched == chosen->count)
        return 0;
    return fail(error, "nothing was applied, because the host also changed %s",
                chosen->items[matched].path);
}

static int interrupted(const char *path, struct error *error)
{
    error_set_errno(error, "cannot apply %s", path);
    return with_hint(error, "the stage has lost nothing: mend that, and apply again");
}

static int sync_host(const struct stage *stage)
{
    loosen_parents(stage, HOST, ".");
    AUTO_CLOSE fd = open_no_links(stage->roots[HOST], ".", O_RDONLY | O_DIRECTORY, 0);
    return fd < 0 || syncfs(fd) < 0 ? -1 : restore_modes(stage);
}

int stage_apply(const struct stage *stage, const struct apply_plan *plan, struct error *error)
{
    const changes *chosen = &plan->chosen;
    if (check_host_again(stage, chosen, error) < 0)
        return -1;
    if (note_intent(stage, chosen) < 0)
        return interrupted("the stage", error);
    for (size_t i = chosen->count; i-- > 0;)
        if (remove_from_host(stage, &chosen->items[i]) < 0)
            return interrupted(chosen->items[i].path, error);
    if (restore_modes(stage) < 0)
        return interrupted("the stage", error);
    FOR_EACH(change, chosen)
        if (change->modes[STAGED] && put_on_host(stage, change) < 0)
            return interrupted(change->path, error);
    if (chosen->count && sync_host(stage) < 0)
        return interrupted("the stage", error);
    return scan_stage(stage, SCAN_PRUNE, &(changes){0}, error);
}
