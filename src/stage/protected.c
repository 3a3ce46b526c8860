/* Which staged paths the host would later run, and which it keeps hidden. */
#include <fnmatch.h>
#include <string.h>
#include <sys/stat.h>

#include "base/path.h"
#include "base/text.h"
#include "stage/internal.h"
#include "trust/host_runs.h"

static bool is_one_of(const char *name, const char *choices)
{
    return strstr(choices, arena_format("/%s/", lower_case(name))) != NULL;
}

/* A link in place of a folder on the way to a protected path would supply that path too. */
static bool matches_at(const strings *glob, const strings *names, size_t from, bool redirects)
{
    for (size_t i = 0; i < glob->count; i++) {
        if (from + i == names->count)
            return redirects;
        if (!equal(glob->items[i], names->items[from + i]) &&
            fnmatch(glob->items[i], names->items[from + i], FNM_CASEFOLD) != 0)
            return false;
    }
    return glob->count > 0;
}

static bool holds(const struct stage *stage, const char *folder, const char *name)
{
    struct stat status;
    const char *path = arena_format("%s/%s", folder, name);
    return (status_of(stage, STAGED, path, &status) == 0 && status.st_mode) ||
           (status_of(stage, HOST, path, &status) == 0 && status.st_mode);
}

/* Git takes a folder of any name for its own, if it looks like one. */
static bool looks_like_git_folder(const struct stage *stage, const char *folder)
{
    return holds(stage, folder, "HEAD") &&
           (holds(stage, folder, "objects") || holds(stage, folder, "commondir"));
}

static bool steers_git(const struct stage *stage, const struct change *change, const strings *names)
{
    mode_t staged = change->modes[STAGED], host = change->modes[HOST];
    const char *folder = ".";
    bool in_dot_git = false, nested = false;
    for (size_t i = 0; i < names->count; i++) {
        const char *name = names->items[i];
        bool is_setting = is_one_of(name, "/hooks/config/config.worktree/commondir/gitdir/");
        is_setting |= is_one_of(name, "/rebase-merge/") && staged &&
                      (i + 1 < names->count ? is_one_of(names->items[i + 1], "/git-rebase-todo/")
                                            : S_ISLNK(staged));
        bool is_nest = is_one_of(name, "/modules/worktrees/");
        if ((is_setting || is_nest) &&
            (nested || in_dot_git || looks_like_git_folder(stage, folder))) {
            if (is_setting)
                return true;
            nested = true;
        }
        /* The settings may have been applied earlier, while the folder did not look like git's. */
        if (i + 1 == names->count && staged && !host && is_one_of(name, "/head/objects/") &&
            !in_dot_git && !nested && looks_like_git_folder(stage, folder) &&
            (holds(stage, folder, "config") || holds(stage, folder, "hooks") ||
             holds(stage, folder, "commondir")))
            return true;
        in_dot_git = is_one_of(name, "/.git/");
        folder = arena_format("%s/%s", folder, name);
    }
    return (nested && S_ISLNK(staged)) ||
           (in_dot_git && ((staged && !S_ISDIR(staged)) || (host && !S_ISDIR(host))));
}

static bool matches_any(const strings *globs, const strings *names, size_t depths, bool redirects)
{
    FOR_EACH(text, globs) {
        strings glob = split(starts_with(*text, "./") ? *text + 2 : *text, "/");
        /* For two stars, the part after them is looked for at any depth, which can only hide more.
         */
        const char *deep = strstr(*text, "**/");
        glob = deep ? split(deep + strlen("**/"), "/") : glob;
        for (size_t from = 0; from < (deep ? names->count : depths); from++)
            if (matches_at(&glob, names, from, redirects))
                return true;
    }
    return false;
}

/* The links among the protected names of one folder, and what its repository uses. */
static void ask_folder(const struct stage *stage, const char *folder, struct host_runs *found)
{
    struct stat status;
    FOR_EACH(glob, &stage->protected) {
        strings paths = path_expand_all(path_join(folder, *glob), NULL);
        FOR_EACH(path, &paths)
            if (lstat(*path, &status) == 0)
                host_runs_add(found, *path, HOST_RUNS);
    }
    if (equal(folder, stage->workspace) || path_exists(path_join(folder, ".git")))
        host_runs_add_git(found, folder);
}

/* The host is asked again now, since its configuration may have changed after the runs. */
static struct host_runs ask_host(const struct stage *stage, const changes *all)
{
    struct host_runs found = {stage->workspace};
    struct map asked = {0};
    struct stat status;
    FOR_EACH(path, &stage->host_runs)
        host_runs_add(&found, path_join(stage->workspace, *path), HOST_RUNS);
    ask_folder(stage, stage->workspace, &found);
    FOR_EACH(change, all)
        for (const char *end = change->path; (end = strchr(end + 1, '/'));) {
            size_t size = (size_t)(end - change->path);
            if (map_get(&asked, change->path, size))
                continue;
            map_set(&asked, change->path, size, true);
            const char *folder = path_join(stage->workspace, arena_copy_n(change->path, size));
            if (lstat(folder, &status) == 0 && S_ISDIR(status.st_mode))
                ask_folder(stage, folder, &found);
        }
    return found;
}

enum { LEADS_TO_ONE = 1, IS_ONE };

/* By their paths from the workspace, in lower case, since some file systems ignore it. */
static struct map index_host_runs(const struct stage *stage, const struct host_runs *found)
{
    struct map index = {0};
    FOR_EACH(file, &found->paths) {
        if (file->use == HOST_LISTS || !path_within(file->path, stage->workspace))
            continue;
        const char *path = lower_case(path_relative(file->path, stage->workspace));
        for (const char *end = path; (end = strchr(end + 1, '/'));)
            if (!map_get(&index, path, (size_t)(end - path)))
                map_set(&index, path, (size_t)(end - path), LEADS_TO_ONE);
        map_set(&index, path, strlen(path), IS_ONE);
    }
    return index;
}

static bool is_indexed(const struct map *index, const struct change *change, bool redirects)
{
    const char *path = lower_case(change->path);
    for (const char *end = path; (end = strchr(end + 1, '/'));)
        if (map_get(index, path, (size_t)(end - path)) == IS_ONE)
            return true;
    /* Git removes this one when a rebase is done. */
    if (!change->modes[STAGED] && equal(path_name(path), "git-rebase-todo"))
        return false;
    return map_get(index, path, strlen(path)) >= (redirects ? LEADS_TO_ONE : IS_ONE);
}

bool mark_protected(const struct stage *stage, changes *found)
{
    struct host_runs host_runs = ask_host(stage, found);
    struct map index = index_host_runs(stage, &host_runs);
    FOR_EACH(change, found) {
        const void *mark = arena_mark();
        strings names = split(change->path, "/");
        bool redirects = S_ISLNK(change->modes[STAGED]) || S_ISLNK(change->modes[HOST]);
        change->hidden = change->modes[HOST] && matches_any(&stage->hidden, &names, 1, false);
        change->protected = change->hidden || is_indexed(&index, change, redirects) ||
                            steers_git(stage, change, &names) ||
                            matches_any(&stage->protected, &names, names.count, redirects);
        arena_release(mark);
    }
    return !host_runs.incomplete;
}
