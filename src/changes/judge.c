#include "changes/judge.h"

#include <errno.h>
#include <fnmatch.h>
#include <string.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "changes/content.h"
#include "git/index.h"
#include "trust/host_runs.h"

#define HARNESS_NAMES                                                                              \
    "/.claude/.codex/.cursor/.gemini/.opencode/opencode.json/opencode.jsonc/.mcp.json/"

/* In any letter case, since some file systems ignore it. */
static bool is_one_of(const char *name, const char *choices)
{
    size_t size = strlen(name);
    for (const char *at = choices; at[1]; at = strchr(at + 1, '/'))
        if (!strncasecmp(at + 1, name, size) && at[size + 1] == '/')
            return true;
    return false;
}

bool is_harness_name(const char *name)
{
    return is_one_of(name, HARNESS_NAMES);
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

/* The least depth, below `depths`, at which a glob matches. SIZE_MAX if none does. */
static size_t first_match(const strings *globs, const strings *names, size_t depths, bool redirects)
{
    size_t first = SIZE_MAX;
    FOR_EACH(text, globs) {
        /* The part after two stars is looked for at any depth, which can only match more. */
        const char *deep = strstr(*text, "**/");
        strings glob =
            split(deep ? deep + strlen("**/") : *text + 2 * starts_with(*text, "./"), "/");
        for (size_t from = 0; from < (deep ? names->count : depths) && from < first; from++)
            if (matches_at(&glob, names, from, redirects))
                first = from;
    }
    return first;
}

bool is_hidden_by(const strings *globs, const char *path)
{
    const void *mark = arena_mark();
    strings names = split(path, "/");
    bool hidden = first_match(globs, &names, 1, false) != SIZE_MAX;
    arena_release(mark);
    return hidden;
}

static bool holds(const struct sides *sides, const char *folder, const char *name)
{
    struct stat status;
    const char *path = child_path(folder, name);
    return (!sides->staged_by_hash && status_of(sides, STAGED, path, &status) == 0 &&
            status.st_mode) ||
           (status_of(sides, HOST, path, &status) == 0 && status.st_mode);
}

/* Git takes a folder of any name for its own, if it looks like one. The folder that worktrees have
 * in common needs no HEAD. */
static bool looks_like_git_folder(const struct sides *sides, const char *folder)
{
    if (holds(sides, folder, "objects"))
        return holds(sides, folder, "HEAD") || holds(sides, folder, "worktrees");
    return holds(sides, folder, "commondir") && holds(sides, folder, "HEAD");
}

/* What the names from `first` on are to git, if the folder above them is one of git's. */
static enum host_act act_in_git_folder(const struct change *change, const strings *names,
                                       size_t first)
{
    const char *name = names->items[first], *next = names->items[first + 1];
    mode_t staged = change->modes[STAGED];
    if (is_one_of(name, "/hooks/"))
        return ACT_GIT_HOOK;
    if (is_one_of(name, "/rebase-merge/sequencer/"))
        return (next ? staged && is_one_of(next, "/git-rebase-todo/strategy/opts/")
                     : S_ISLNK(staged))
                   ? ACT_GIT_RESUMES
                   : ACT_NONE;
    /* Git still reads remotes from these two. */
    if (is_one_of(name, "/remotes/branches/") && staged && !S_ISDIR(staged) &&
        names->count - first <= 2)
        return ACT_GIT_POINTER;
    if (next || S_ISDIR(staged ?: change->modes[HOST]))
        return ACT_NONE;
    if (is_one_of(name, "/config/config.worktree/"))
        return ACT_GIT_CONFIG;
    return is_one_of(name, "/commondir/gitdir/") ? ACT_GIT_POINTER : ACT_NONE;
}

/* The settings may have been written earlier, while the folder did not look like git's. */
static bool completes_git_folder(const struct sides *sides, const struct change *change)
{
    const char *folder = path_parent(change->path);
    return change->modes[STAGED] && !change->modes[HOST] &&
           is_one_of(path_name(change->path), "/head/objects/worktrees/") &&
           looks_like_git_folder(sides, folder) &&
           (holds(sides, folder, "config") || holds(sides, folder, "config.worktree") ||
            holds(sides, folder, "hooks") || holds(sides, folder, "commondir"));
}

/* Where a path has got to among git's folders, by their names alone. */
enum git_place {
    OUTSIDE_GIT,
    IN_DOT_GIT,
    IN_NEST,   /* modules or worktrees, whose children may have any name */
    IN_NESTED, /* one of those children, or below it */
};

static enum git_place next_place(const struct sides *sides, enum git_place place,
                                 const char *folder, const char *name)
{
    if (is_one_of(name, "/.git/" OUTSIDE_REPOSITORY "/"))
        return IN_DOT_GIT;
    if (place == IN_NEST)
        return IN_NESTED;
    if (is_one_of(name, "/modules/worktrees/") &&
        (place != OUTSIDE_GIT || looks_like_git_folder(sides, folder)))
        return IN_NEST;
    /* A branch may have any name. */
    return place == IN_NESTED && !is_one_of(name, "/refs/logs/") ? IN_NESTED : OUTSIDE_GIT;
}

bool is_nested_git_folder(const struct sides *sides, const char *path)
{
    strings names = split(path, "/");
    enum git_place place = OUTSIDE_GIT;
    const char *folder = ".";
    bool is_entered = false;
    FOR_EACH(name, &names) {
        place = next_place(sides, place, folder, *name);
        if (is_entered && place == OUTSIDE_GIT)
            return false;
        is_entered |= place == IN_DOT_GIT;
        folder = child_path(folder, *name);
    }
    return is_entered && place == IN_NESTED;
}

/* As git checks a path that it adds, but not one that it reads. */
static bool is_forged(const struct git_entry *entry)
{
    /* The entries of a split index may have no path, and those of a sparse one end in a slash. */
    for (const char *name = entry->path; *name; name += *name == '/') {
        size_t size = strcspn(name, "/");
        if (size <= 2 && strspn(name, ".") == size)
            return true;
        name += size;
    }
    return entry->mode == GIT_LINK_MODE && strlen(entry->path) > MOST_REPOSITORY_PATH;
}

/* Threat: git status enters each repository that the index lists, even one outside the workspace or
 * too deep for a scan. */
bool is_forged_index(const struct sides *sides, enum side side, const char *path, mode_t mode)
{
    const char *name = path_name(path);
    if (!mode || S_ISDIR(mode) || !(equal(name, "index") || starts_with(name, "sharedindex.")) ||
        !(strcasestr(path, ".git/") || is_under(path, OUTSIDE_REPOSITORY)))
        return false;
    if (!S_ISREG(mode) || strlen(path) > MOST_REPOSITORY_PATH)
        return true;
    const void *mark = arena_mark();
    AUTO_BUFFER bytes = {0};
    AUTO_CLOSE file = open_content(sides, side, path, mode);
    git_entries entries = {0};
    bool is_whole = read_all(file, &bytes, GIT_MOST_INDEX_BYTES) == 0;
    bool forged =
        (!is_whole && errno == EFBIG) || (starts_with(buffer_text(&bytes), "DIRC") &&
                                          !git_index_list(bytes.data, bytes.size, &entries));
    for (size_t i = 0; !forged && i < entries.count; i++)
        forged = is_forged(&entries.items[i]);
    arena_release(mark);
    return forged;
}

static struct ruling judge_git(const struct sides *sides, const struct change *change,
                               const strings *names)
{
    mode_t staged = change->modes[STAGED], host = change->modes[HOST];
    enum git_place place = OUTSIDE_GIT;
    const char *folder = ".";
    size_t governed = 0;
    bool is_below_dot_git = false, is_by_name = false;
    for (size_t i = 0; i < names->count; i++) {
        enum host_act act = act_in_git_folder(change, names, i);
        if (act &&
            (place == IN_DOT_GIT || place == IN_NESTED || looks_like_git_folder(sides, folder)))
            return (struct ruling){act, place == OUTSIDE_GIT ? 0 : governed};
        /* Elsewhere, what a folder looks like can change from one run to the next. */
        is_by_name = is_below_dot_git && place != IN_NEST;
        place = next_place(sides, place, folder, names->items[i]);
        is_below_dot_git = place == IN_DOT_GIT || (is_below_dot_git && place != OUTSIDE_GIT);
        if (place == IN_DOT_GIT)
            governed = i ? strlen(folder) : 0;
        folder = child_path(folder, names->items[i]);
    }
    if ((place >= IN_NEST && S_ISLNK(staged)) ||
        (place == IN_DOT_GIT && ((staged && !S_ISDIR(staged)) || (host && !S_ISDIR(host)))))
        return (struct ruling){ACT_GIT_POINTER, governed};
    return (struct ruling){!is_by_name && completes_git_folder(sides, change) ? ACT_GIT_FOLDER
                                                                              : ACT_NONE};
}

/* The links among the protected names of one folder, and what its repository uses. */
static void ask_folder(const struct judge *judge, const char *folder, struct host_runs *found)
{
    struct stat status;
    FOR_EACH(glob, &judge->guarded->globs) {
        strings paths = path_expand_all(path_join(folder, *glob), NULL);
        FOR_EACH(path, &paths)
            if (lstat(*path, &status) == 0)
                host_runs_add(found, *path, HOST_RUNS);
    }
    if (equal(folder, judge->sides->workspace) || path_exists(path_join(folder, ".git")))
        host_runs_add_git(found, folder);
}

/* The host is asked again now, since its configuration may have changed after the runs. */
static struct host_runs ask_host(const struct judge *judge, const changes *all)
{
    const struct sides *sides = judge->sides;
    struct host_runs found = {sides->workspace};
    struct map asked = {0};
    struct stat status;
    FOR_EACH(path, &judge->guarded->paths)
        host_runs_add(&found, host_path(sides, *path), HOST_RUNS);
    ask_folder(judge, sides->workspace, &found);
    FOR_EACH(change, all)
        for (const char *end = change->path; (end = strchr(end + 1, '/'));) {
            size_t size = (size_t)(end - change->path);
            if (map_get(&asked, change->path, size))
                continue;
            map_set(&asked, change->path, size, true);
            const char *folder = host_path(sides, arena_copy_n(change->path, size));
            if (lstat(folder, &status) == 0 && S_ISDIR(status.st_mode))
                ask_folder(judge, folder, &found);
        }
    return found;
}

enum { LEADS_TO_ONE = 1, IS_ONE }; /* the values of `host_runs`, whose keys are in lower case */

void judge_ask_host(struct judge *judge, const changes *all)
{
    struct host_runs found = ask_host(judge, all);
    judge->incomplete = found.incomplete;
    FOR_EACH(file, &found.paths) {
        const char *inside = path_on_host_side(judge->sides, file->path);
        if (file->use == HOST_LISTS || !inside)
            continue;
        const char *path = lower_case(inside);
        for (const char *end = path; (end = strchr(end + 1, '/'));)
            if (!map_get(&judge->host_runs, path, (size_t)(end - path)))
                map_set(&judge->host_runs, path, (size_t)(end - path), LEADS_TO_ONE);
        map_put(&judge->host_runs, path, IS_ONE);
    }
}

/* The size of the start of the path that names a harness's worktree, or 0. */
static size_t harness_worktree_size(const char *path)
{
    if (!starts_with(path, HARNESS_WORKTREES "/"))
        return 0;
    const char *end = strchr(path + strlen(HARNESS_WORKTREES "/"), '/');
    return end ? (size_t)(end - path) : 0;
}

static bool is_run_by_host(const struct map *index, const struct change *change, bool redirects)
{
    const char *path = lower_case(change->path);
    for (const char *end = path + harness_worktree_size(change->path);
         (end = strchr(end + 1, '/'));)
        if (map_get(index, path, (size_t)(end - path)) == IS_ONE)
            return true;
    /* Git removes this one when a rebase is done. */
    if (!change->modes[STAGED] && equal(path_name(path), "git-rebase-todo"))
        return false;
    return map_find(index, path) >= (redirects ? LEADS_TO_ONE : IS_ONE);
}

static bool is_in_dot_git(const strings *names, size_t depth)
{
    for (size_t i = 0; i < depth; i++)
        if (is_one_of(names->items[i], "/.git/" OUTSIDE_REPOSITORY "/"))
            return true;
    return false;
}

static struct ruling judge_name(const struct judge *judge, const char *path, bool redirects)
{
    size_t skipped = harness_worktree_size(path);
    strings names = split(path + skipped, "/");
    size_t depth = first_match(&judge->guarded->globs, &names, names.count, redirects);
    struct ruling ruling = {ACT_RUNS, skipped};
    /* A branch or a worktree may have any name. */
    if (depth == SIZE_MAX || is_in_dot_git(&names, depth))
        return (struct ruling){ACT_NONE};
    for (size_t i = 0; i < depth; i++)
        ruling.governed_size += strlen(names.items[i]) + (ruling.governed_size > 0);
    for (size_t i = depth; i < names.count; i++)
        if (is_harness_name(names.items[i]))
            ruling.kind = ACT_HARNESS;
    return ruling;
}

struct ruling judge_change(const struct judge *judge, const struct change *change)
{
    const void *mark = arena_mark();
    strings names = split(change->path, "/");
    bool redirects = S_ISLNK(change->modes[STAGED]) || S_ISLNK(change->modes[HOST]);
    struct ruling ruling = judge_git(judge->sides, change, &names);
    struct ruling by_name = judge_name(judge, change->path, redirects);
    /* Threat: a folder of settings is made to look like git's, to be judged more lightly. */
    if (by_name.kind && (!ruling.kind || by_name.governed_size >= ruling.governed_size))
        ruling = by_name;
    if (!ruling.kind && is_run_by_host(&judge->host_runs, change, redirects))
        ruling.kind = ACT_RUNS;
    arena_release(mark);
    return ruling;
}
