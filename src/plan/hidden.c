/* What the jail covers up in the trees that it shows: --hide, and tsjail's own files. */
#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/escape.h"
#include "base/file.h"
#include "base/host.h"
#include "base/path.h"
#include "base/text.h"
#include "plan/parts.h"

bool plan_is_writable(const struct plan *plan, const char *path)
{
    const struct mount *over = plan_mount_over(&plan->mounts, path);
    return over && over->kind == MOUNT_BIND && over->writable;
}

/* A mount point can't be renamed. Unpinned, `mv .git old` would make room for a new .git. */
static void pin_parents(struct plan *plan, const char *path)
{
    for (path = path_parent(path); !equal(path, "/"); path = path_parent(path))
        if (plan_is_writable(plan, path) &&
            !equal(plan_mount_over(&plan->mounts, path)->path, path))
            plan_add(plan, (struct mount){MOUNT_BIND, path, .is_folder = true, .writable = true,
                                          .rank = RANK_PROTECT});
}

void plan_cover(struct plan *plan, struct mount cover)
{
    pin_parents(plan, cover.path);
    plan_add(plan, cover);
}

void plan_pin_link(struct plan *plan, const char *link)
{
    const struct mount *over = plan_mount_over(&plan->mounts, link);
    if (over && over->writable && plan_shows(plan, link))
        plan_cover(plan, (struct mount){MOUNT_SEAL, link, .optional = true, .is_link = true,
                                        .rank = RANK_CONFIG});
}

/* A command could lock a folder so that the next plan sees nothing in it, and unlock it then. */
static int check_unlocked(const struct plan *plan, const char *path, struct error *error)
{
    for (path = path_real(path); !equal(path, "/"); path = path_parent(path)) {
        const struct mount *over = plan_mount_over(&plan->mounts, path);
        struct stat status;
        if (!over || !over->writable || !plan_shows(plan, path) || lstat(path, &status) < 0 ||
            !S_ISDIR(status.st_mode) || status.st_uid != geteuid() ||
            access(path, R_OK | X_OK) == 0)
            continue;
        error_set(error, "%s cannot be read, so what is hidden or protected in it cannot be found",
                  path);
        return with_hint(error, "run chmod u+rx %s", shell_quoted(path));
    }
    return 0;
}

static bool holds_a_bind(const struct plan *plan, const char *folder)
{
    FOR_EACH(mount, &plan->mounts)
        if ((mount->kind == MOUNT_BIND || mount->kind == MOUNT_OVERLAY) &&
            path_within(mount->path, folder))
            return true;
    return false;
}

/* With a link gone or pointed elsewhere, the next run would hide nothing. */
static int resolve_and_pin(struct plan *plan, const char *path, struct resolved *found)
{
    int status = path_resolve(path, found), cause = errno;
    FOR_EACH(link, &found->links) {
        plan_pin_link(plan, link->path);
        APPEND(&plan->hidden, link->path);
    }
    APPEND(&plan->hidden, found->path);
    errno = cause;
    return status;
}

/* Returns whether there was anything to hide, or -1. */
static int hide(struct plan *plan, const char *path, struct error *error)
{
    struct resolved found;
    if (resolve_and_pin(plan, path, &found) < 0)
        return errno == EACCES ? check_unlocked(plan, path, error)
               : errno == ENOENT || errno == ENOTDIR || errno == ELOOP ? 0
                                                                       : fail_path(error, path);
    if (path_within(plan->cwd, found.path) && !plan->workspace_is_empty) {
        error_set(error, "%s is hidden, and holds the working folder", found.path);
        return with_hint(error, "work in another folder");
    }
    const struct mount *over = plan_mount_over(&plan->mounts, found.path);
    if (!plan_shows(plan, found.path) && !holds_a_bind(plan, found.path) &&
        !(over && over->kind == MOUNT_PROC))
        return over && over->kind == MOUNT_HIDE;
    /* A stage may have deleted it, and then there is nothing to see. */
    plan_cover(plan,
               (struct mount){MOUNT_HIDE, found.path, .is_folder = S_ISDIR(found.mode),
                              .optional = over && over->kind == MOUNT_OVERLAY, .rank = RANK_HIDE});
    plan_watch(plan, (struct watched){found.path, .hidden = true});
    return true;
}

/* A slip in a name looks just like this, and would leave the real file in view. */
static void note_nothing_hidden(struct plan *plan, const struct entry *entry, const char *pattern)
{
    const char *place = entry->origin.place;
    bool shown = plan_shows(plan, path_real(pattern));
    if (shown && entry->origin.by_user && entry->value[0] != '-')
        APPEND(&plan->notices, arena_format("%s: nothing is hidden, because there is no %s: check "
                                            "the name, or put a - before it",
                                            place, pattern));
    else if (!shown && entry->was_relative)
        APPEND(&plan->notices, arena_format("%s: nothing is hidden, because that means %s, outside "
                                            "the workspace: start it with " WORKSPACE_VARIABLE "/",
                                            place, pattern));
}

static int hide_entry(struct plan *plan, const struct entry *entry, struct error *error)
{
    const char *pattern = entry_path(plan, entry);
    strings paths = path_expand_all(pattern, &plan->unreadable);
    int hid = false;
    APPEND(&plan->hidden, pattern);
    FOR_EACH(path, &paths)
        if ((hid |= hide(plan, *path, error)) < 0)
            return with_place(error, "%s", entry->origin.place);
    if (!hid)
        note_nothing_hidden(plan, entry, pattern);
    return 0;
}

static int hide_own_folder(struct plan *plan, const char *folder, bool must_exist,
                           struct error *error)
{
    const char *real = path_real(folder);
    APPEND(&plan->host_runs, real);
    /* If it were absent, the command could make it, and configure the next run. */
    if ((plan_is_writable(plan, real) || (must_exist && plan_shows(plan, real))) &&
        make_folders(real) < 0 && errno != EACCES && errno != EROFS)
        return fail_errno(error, "cannot make %s, to keep it from the command", real);
    return hide(plan, folder, error);
}

/* SQLite would replay a journal that a command had left beside the store. */
static void hide_audit_store(struct plan *plan, const char *path)
{
    static const char *const suffixes[] = {"", "-wal", "-shm", "-journal"};
    struct resolved found;
    resolve_and_pin(plan, path, &found);
    const char *store = found.path;
    bool writable = plan_is_writable(plan, store);
    if (!plan_shows(plan, store))
        return;
    for (size_t i = 0; i < COUNT(suffixes); i++) {
        const char *file = arena_format("%s%s", store, suffixes[i]);
        APPEND(&plan->hidden, file);
        bool journal = i == COUNT(suffixes) - 1;
        if (journal && !writable)
            continue;
        APPEND(&plan->audit_files, file);
        plan_cover(plan, (struct mount){MOUNT_HIDE, file, .rank = RANK_HIDE});
    }
}

static int hide_own_files(const struct spec *spec, struct plan *plan, struct error *error)
{
    if (hide_own_folder(plan, state_folder(), !spec->no_audit, error) < 0 ||
        hide_own_folder(plan, cache_folder(), false, error) < 0 ||
        hide_own_folder(plan, config_folder(), false, error) < 0 ||
        hide_own_folder(plan, SYSTEM_CONFIG_FOLDER, false, error) < 0)
        return -1;
    if (spec->audit_db && !spec->no_audit)
        hide_audit_store(plan, spec->audit_db);
    return 0;
}

int plan_hidden_paths(const struct spec *spec, struct plan *plan, struct error *error)
{
    for (size_t i = 0; i < plan->mounts.count; i++)
        if (plan->mounts.items[i].rank == RANK_USER || plan->mounts.items[i].rank == RANK_WORKSPACE)
            pin_parents(plan, plan->mounts.items[i].path);
    FOR_EACH(entry, &spec->hide)
        if (hide_entry(plan, entry, error) < 0)
            return -1;
    FOR_EACH(path, &plan->unreadable)
        if (check_unlocked(plan, *path, error) < 0)
            return -1;
    FOR_EACH(path, &plan->beside_tools)
        if (!path_within(plan->workspace, *path) && hide(plan, *path, error) < 0)
            return -1;
    return hide_own_files(spec, plan, error);
}
