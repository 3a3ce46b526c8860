/* Keeps the files that the host later runs read-only, or lists them for a stage to hold back. */
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/helpers.h"
#include "base/host.h"
#include "base/path.h"
#include "base/text.h"
#include "grants/internal.h"
#include "trust/host_runs.h"

static bool user_made_writable(const struct grants *grants, const char *path)
{
    const struct path_grant *over = grant_over(grants, path);
    return over && equal(over->path, path) && over->rank == RANK_USER && over->writable;
}

static bool is_recorded(const struct grants *grants, const char *path)
{
    return path_within(path, grants->workspace) ||
           (grants->git_folder && path_within(path, grants->git_folder));
}

static void watch(struct grants *grants, struct watched_path watched)
{
    watched.is_recorded = is_recorded(grants, watched.path);
    APPEND(&grants->watched, watched);
}

/* What the user has asked for, at or below the path, must hold as it was asked. */
static bool is_coverable(const struct grants *grants, const char *path)
{
    FOR_EACH(own, &grants->resolver->users_guards)
        if (path_within(path, *own))
            return false;
    FOR_EACH(grant, &grants->paths)
        if (grant->rank == RANK_USER && path_within(grant->path, path))
            return false;
    return is_recorded(grants, path);
}

static void protect(struct grants *grants, const struct host_path *file, enum rank rank,
                    const char *required_by)
{
    struct stat status;
    if (file->use != HOST_LISTS)
        APPEND(&grants->host_runs, file->path);
    if (!grants_write_through(grants, file->path) ||
        (rank == RANK_PROTECT && user_made_writable(grants, file->path)))
        return;
    struct path_grant grant = {GRANT_PROTECTED, file->path, .optional = true, .rank = rank,
                               .required_by = required_by};
    grant.is_coverable = rank == RANK_PROTECT && !required_by && is_coverable(grants, file->path);
    if (file->use == HOST_FOLLOWS) {
        grants_add(grants, (struct path_grant){GRANT_PROTECTED, file->path, .optional = true,
                                               .is_link = true, .rank = RANK_CONFIG,
                                               .is_coverable = grant.is_coverable});
        watch(grants, (struct watched_path){file->path, .read_only = true});
        return;
    }
    bool exists = file->use == HOST_RUNS && lstat(file->path, &status) == 0;
    bool will_be_made = !exists && strings_contain(&grants->reserved, file->path);
    if (!will_be_made)
        watch(grants, (struct watched_path){file->path, .is_glob = file->use == HOST_LISTS,
                                            .read_only = exists});
    grant.is_folder = will_be_made || (exists && S_ISDIR(status.st_mode));
    if (exists || will_be_made)
        grants_add(grants, grant);
}

/* The run's own profiles, policies and programs decide what the next run may do. */
static void add_configuration(const struct grants *grants, struct host_runs *found)
{
    const char *self = path_real("/proc/self/exe");
    FOR_EACH(path, &grants->resolver->config_paths)
        host_runs_add(found, *path, HOST_RUNS);
    host_runs_add(found, self, HOST_RUNS);
    const char *helpers[] = {SCOPE_HELPER, TLS_HELPER};
    for (size_t i = 0; i < COUNT(helpers); i++) {
        host_runs_add(found, path_join(path_parent(self), helpers[i]), HOST_RUNS);
        host_runs_add(found, arena_format("%s/" TO_LIBEXEC "/%s", path_parent(self), helpers[i]),
                      HOST_RUNS);
    }
}

static void add_users_guard(struct grants *grants, const char *path)
{
    APPEND(&grants->resolver->users_guards, path);
    APPEND(&grants->resolver->users_guards, path_real(path));
}

/* `required_by` gets an item for each path found so far. */
static void add_listed(struct grants *grants, struct host_runs *found, strings *required_by)
{
    while (required_by->count < found->paths.count)
        APPEND(required_by, NULL);
    FOR_EACH(entry, &grants->spec->protect) {
        const char *pattern =
            path_normal(grants->workspace, starts_with(entry->value, "~/")
                                               ? path_join(grants->home, entry->value + 2)
                                               : with_workspace(entry->value, grants->workspace));
        strings paths = path_expand_all(pattern, &found->unreadable);
        if (strchr(entry->value, ' ') && (!paths.count || !path_exists(paths.items[0])))
            APPEND(&grants->notices,
                   arena_format("%s: there is no \"%s\" to protect: give each path on its own",
                                entry->origin.place, entry->value));
        if (strpbrk(entry->value, "*?[") && grants_write_through(grants, pattern))
            watch(grants, (struct watched_path){pattern, .is_glob = true});
        else if (!paths.count)
            APPEND(&paths, pattern);
        FOR_EACH(path, &paths) {
            host_runs_add(found, *path, HOST_RUNS);
            if (entry->origin.by_user)
                add_users_guard(grants, *path);
        }
        while (required_by->count < found->paths.count)
            APPEND(required_by, users_place(entry));
        if (path_within(pattern, grants->workspace))
            APPEND(&grants->protected_globs, path_relative(pattern, grants->workspace));
    }
}

static void add_reserved(struct grants *grants, struct host_runs *found)
{
    FOR_EACH(entry, &grants->spec->reserve) {
        const char *path =
            path_normal(grants->workspace, with_workspace(entry->value, grants->workspace));
        if (grants_write_through(grants, path) && grants->spec->isolation != ISOLATION_LANDLOCK &&
            path_exists(path_parent(path)))
            APPEND(&grants->reserved, path);
        host_runs_add(found, path, HOST_RUNS);
        add_users_guard(grants, path);
    }
}

/* Not the run's own files, which --rw does not lift. */
static void find_unprotected(struct grants *grants, const struct host_runs *found, size_t first)
{
    FOR_EACH(grant, &grants->paths)
        for (size_t i = first;
             grant->rank == RANK_USER && grant->writable && i < found->paths.count; i++)
            if (path_within(grant->path, found->paths.items[i].path))
                strings_add_once(&grants->unprotected, grant->path);
}

static strings writable_on_host(const struct grants *grants)
{
    strings paths = {0};
    FOR_EACH(grant, &grants->paths)
        if (grant->writable &&
            (grant->kind == GRANT_HOST ||
             (grant->kind == GRANT_LAYERED && grants->spec->workspace_mode == WORKSPACE_STAGE)))
            APPEND(&paths, grant->path);
    return paths;
}

/* Git goes on without them, and says nothing. No flag is spelt out: the repository chose the path.
 */
static void note_missing(struct grants *grants, strings paths)
{
    const char *hooks = path_join(grants->git_folder ?: "/", "hooks");
    strings names = {0}, missing = {0};
    if (grants->git_folder && grants_show(grants, path_real(hooks)))
        list_folder(AT_FDCWD, hooks, &names);
    FOR_EACH(name, &names)
        if (!ends_with(*name, ".sample"))
            APPEND(&paths, path_join(hooks, *name));
    FOR_EACH(path, &paths)
        if (!grants_show(grants, path_real(*path)) && !path_within(*path, "/dev"))
            strings_add_once(&missing, *path);
    if (missing.count)
        APPEND(&grants->notices,
               arena_format(
                   "git will go without %s%s, which the repository uses and the jail does not "
                   "show: if you know what it leads to, name that with --ro",
                   missing.items[0], and_more(missing.count)));
}

int resolve_protected_paths(struct grants *grants, struct error *error)
{
    struct host_runs found = {grants->workspace};
    grants->writable = writable_on_host(grants);
    if (!grants->writable.count)
        return 0;
    add_configuration(grants, &found);
    size_t configuration = found.paths.count;
    strings required_by = {0};
    add_reserved(grants, &found);
    add_listed(grants, &found, &required_by);
    /* A new .git would bring hooks. A stage finds those by their names. */
    if (grants_write_through(grants, grants->workspace) &&
        !path_exists(path_join(grants->workspace, ".git")))
        host_runs_add(&found, path_join(grants->workspace, ".git"), HOST_RUNS);
    if (host_runs_ask_git(&found, &grants->writable, error) < 0)
        return -1;
    for (size_t i = 0; i < found.paths.count; i++)
        protect(grants, &found.paths.items[i], i < configuration ? RANK_CONFIG : RANK_PROTECT,
                i < required_by.count ? required_by.items[i] : NULL);
    find_unprotected(grants, &found, configuration);
    note_missing(grants, found.git_lists);
    grants->resolver->unreadable = found.unreadable;
    if (found.incomplete)
        APPEND(&grants->notices, HOST_RUNS_INCOMPLETE);
    return 0;
}
