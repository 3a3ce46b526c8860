/* Which staged paths the host would later run. */
#include <fnmatch.h>
#include <string.h>
#include <sys/stat.h>

#include "base/text.h"
#include "stage/parts.h"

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
        if (fnmatch(glob->items[i], names->items[from + i], FNM_CASEFOLD) != 0)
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
            (holds(stage, folder, "config") || holds(stage, folder, "hooks")))
            return true;
        in_dot_git = is_one_of(name, "/.git/");
        folder = arena_format("%s/%s", folder, name);
    }
    return (nested && S_ISLNK(staged)) ||
           (in_dot_git && ((staged && !S_ISDIR(staged)) || (host && !S_ISDIR(host))));
}

bool is_protected(const struct stage *stage, const struct change *change)
{
    const void *mark = arena_mark();
    strings names = split(change->path, "/");
    bool redirects = S_ISLNK(change->modes[STAGED]) || S_ISLNK(change->modes[HOST]);
    bool found = steers_git(stage, change, &names);
    FOR_EACH(text, &stage->protected) {
        strings glob = split(starts_with(*text, "./") ? *text + 2 : *text, "/");
        for (size_t from = 0; from < names.count && !found; from++)
            found = matches_at(&glob, &names, from, redirects);
    }
    arena_release(mark);
    return found;
}
