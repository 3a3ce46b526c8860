/*
 * Makes the caller's PATH work inside. Each of its folders is shown read-only, with those
 * neighbours that a `toolchain` rule names and no others, since credentials lie among them. A PATH
 * folder can be one that commands write to, so each link and marker is checked by trust/trust.h.
 */
#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/host.h"
#include "base/path.h"
#include "base/text.h"
#include "grants/internal.h"

enum { MOST_FOLDERS = 64, MOST_LINKS_FOLLOWED = 128 };

struct search {
    struct grants *grants;
    strings visited;
    size_t links_followed;
};

static bool is_system(const struct grants *grants, const char *path)
{
    const struct path_grant *over = grant_over(grants, path);
    return over && over->rank == RANK_SYSTEM;
}

/* A folder that holds the home folder, or that everyone writes to, is no toolchain's. */
static bool may_show(const struct grants *grants, const struct resolved *found)
{
    return !path_within(grants->home, found->path) && !(found->mode & S_ISVTX) &&
           (S_ISDIR(found->mode) || S_ISREG(found->mode));
}

static bool show(struct search *search, const struct resolved *found)
{
    return may_show(search->grants, found) &&
           show_resolved(search->grants, found,
                         (struct path_grant){GRANT_HOST, .optional = true, .rank = RANK_TOOLCHAIN},
                         &(struct error){0}) == 0;
}

/*
 * The record of earlier runs can be missing, so a link out of a project's own environment is never
 * followed. Tools that live in a dot folder of the home, such as pyenv, may be moved that way.
 */
static bool leaves_environment(const struct grants *grants, const char *folder,
                               const struct resolved *found)
{
    const char *prefix = path_parent(folder ?: "/");
    return folder && found->links.count && path_within(found->links.items[0].path, prefix) &&
           !path_within(found->path, prefix) && !grants_show(grants, found->path) &&
           !starts_with(prefix, path_join(grants->home, "."));
}

/* `marker` is the file that the rule relies on, or NULL. */
static void show_neighbour(struct search *search, const char *folder, const char *marker,
                           const char *path)
{
    struct grants *grants = search->grants;
    struct resolved found;
    if (path_resolve(path, &found) == 0 && !leaves_environment(grants, folder, &found) &&
        (!marker || trust_may_vouch(&grants->trust, marker, found.path)))
        show(search, &found);
}

/* An item counts from the PATH folder, or starts with ~ or a $VARIABLE. NULL if that is unset. */
static const char *locate(const char *folder, const char *item)
{
    const char *rest = item + strcspn(item, "/");
    if (item[0] != '~' && item[0] != '$')
        return path_join(folder ?: "/", item);
    const char *base = item[0] == '~'
                           ? caller_home()
                           : nonempty_env(arena_copy_n(item + 1, (size_t)(rest - item - 1)));
    return base && base[0] == '/' ? arena_format("%s%s", base, rest) : NULL;
}

static bool rule_applies(const char *test, const char *folder, const char **marker)
{
    if (!folder || equal(test, "-")) /* a rule for no folder in particular, which applies once */
        return !folder && equal(test, "-");
    if (test[0] == '/')
        return fnmatch(test, folder, 0) == 0;
    strings found = path_expand(path_normal(folder, test));
    return found.count && path_exists(*marker = found.items[0]);
}

/* "PATH[KEY,KEY]" is a settings file, of which only those keys are shown. */
static void show_item(struct search *search, const char *folder, const char *marker,
                      const char *pattern)
{
    const char *keys = ends_with(pattern, "]") ? strrchr(pattern, '[') : NULL;
    if (keys && strpbrk(keys, ",*")) {
        strings globs = split(keys, "[,]");
        const char *path = path_normal("/", arena_copy_n(pattern, (size_t)(keys - pattern)));
        strings files = path_expand(path);
        FOR_EACH(file, &files)
            if (!marker || trust_may_vouch(&search->grants->trust, marker, *file))
                show_settings(search->grants, *file, &globs);
        return;
    }
    strings paths = path_expand(pattern);
    FOR_EACH(path, &paths)
        show_neighbour(search, folder, marker, *path);
}

/*
 * "^NAME" is a file of that name in any folder above the workspace, where version managers look.
 * Threat: an unpacked archive, or another user of /tmp, has left a link there.
 */
static void show_above(struct search *search, const char *folder, const char *marker,
                       const char *item)
{
    const char *name = arena_copy_n(item, strcspn(item, "["));
    for (const char *above = search->grants->workspace; !equal(above, "/");) {
        struct stat status;
        above = path_parent(above);
        if (lstat(path_join(above, name), &status) == 0 && S_ISREG(status.st_mode) &&
            (status.st_uid == geteuid() || status.st_uid == 0))
            show_item(search, folder, marker, path_join(above, item));
    }
}

/* Returns whether any rule knows the folder. */
static bool apply_rules(struct search *search, const char *folder)
{
    bool known = false;
    FOR_EACH(rule, &search->grants->spec->toolchains) {
        const char *colon = strchr(rule->value, ':'), *marker = NULL;
        if (!rule_applies(trim(arena_copy_n(rule->value, (size_t)(colon - rule->value))), folder,
                          &marker))
            continue;
        known = true;
        strings items = split(colon + 1, " \t");
        FOR_EACH(item, &items) {
            if (**item == '^')
                show_above(search, folder, marker, *item + 1);
            else if (locate(folder, *item))
                show_item(search, folder, marker, locate(folder, *item));
        }
    }
    return known;
}

static void visit_folder(struct search *search, const char *path);

/* Follows a link to a program whose toolchain is elsewhere, as pipx and virtual environments make.
 */
static void follow_link(struct search *search, const char *link)
{
    struct grants *grants = search->grants;
    struct resolved found;
    if (search->links_followed++ >= MOST_LINKS_FOLLOWED || path_resolve(link, &found) < 0 ||
        !S_ISREG(found.mode) || !(found.mode & S_IXUSR) ||
        trust_planted_link(&grants->trust, &found))
        return;
    const char *home = path_parent(found.path);
    bool known = strings_contain(&search->visited, home) || is_system(grants, home) ||
                 apply_rules(search, home);
    FOR_EACH(step, &found.links)
        APPEND(&grants->links, (struct granted_link){step->path, step->text, RANK_TOOLCHAIN});
    /* A program of npm's, Yarn's or Bun's needs the packages beside it. */
    const char *packages = strstr(found.path, "/node_modules/");
    if (packages)
        show_neighbour(
            search, home, NULL,
            arena_copy_n(found.path, (size_t)(packages - found.path) + strlen("/node_modules")));
    if (known)
        visit_folder(search, home);
    else
        show(search, &found);
}

static bool leads_far(int folder, const char *name)
{
    char start[8] = {0};
    return readlinkat(folder, name, start, sizeof start - 1) > 0 &&
           (start[0] == '/' || starts_with(start, "../"));
}

static void look_inside(struct search *search, const char *folder)
{
    DIR *stream = opendir(folder);
    for (const struct dirent *entry; stream && (entry = readdir(stream));) {
        const char *name = entry->d_name;
        if (name[0] == '.' && !equal(name, ".") && !equal(name, "..")) {
            /* Such as ~/bin/.env. Wrappers like Nix's .foo-wrapped are programs. */
            bool program = entry->d_type != DT_DIR && faccessat(dirfd(stream), name, X_OK, 0) == 0;
            if (!program && entry->d_type != DT_LNK &&
                !path_within(folder, search->grants->workspace) &&
                !grants_write_through(search->grants, folder))
                APPEND(&search->grants->resolver->beside_tools, path_join(folder, name));
        } else if ((entry->d_type == DT_LNK || entry->d_type == DT_UNKNOWN) &&
                   leads_far(dirfd(stream), name)) {
            follow_link(search, path_join(folder, name));
        }
    }
    if (stream)
        closedir(stream);
}

static bool has_only_data(const char *folder)
{
    strings names = {0};
    list_folder(AT_FDCWD, folder, &names);
    FOR_EACH(name, &names) {
        struct stat status;
        if (stat(path_join(folder, *name), &status) == 0 && S_ISREG(status.st_mode) &&
            status.st_mode & S_IXUSR)
            return false;
    }
    return names.count > 0;
}

/* Threat: PATH names ~/.ssh, to get it past a ceiling. ~/.docker/bin holds only programs. */
static bool may_hold_tools(const struct grants *grants, const char *folder)
{
    return ends_with(folder, "bin") || grants_show(grants, folder) ||
           !(meets_credentials(grants, folder) || has_only_data(folder));
}

static void visit_folder(struct search *search, const char *path)
{
    struct resolved found;
    if (is_system(search->grants, path) || path_resolve(path, &found) < 0 || !S_ISDIR(found.mode) ||
        !may_hold_tools(search->grants, found.path) || !show(search, &found) ||
        is_system(search->grants, found.path) || strings_contain(&search->visited, found.path) ||
        search->visited.count == MOST_FOLDERS || trust_planted_link(&search->grants->trust, &found))
        return;
    APPEND(&search->visited, found.path);
    apply_rules(search, found.path);
    look_inside(search, found.path);
}

void resolve_toolchains(struct grants *grants)
{
    struct search search = {grants};
    if (!grants->spec->toolchains.count)
        return;
    strings folders = split(nonempty_env("PATH") ?: "", ":");
    apply_rules(&search, NULL);
    FOR_EACH(folder, &folders)
        if (**folder == '/')
            visit_folder(&search, *folder);
    /* /usr/local/bin/node is often a link into /opt. */
    const char *program =
        grants->spec->argv.count ? find_program(grants->spec->argv.items[0], grants->cwd) : NULL;
    if (program && grants_show(grants, path_real(path_parent(program))) &&
        !grants_show(grants, path_real(program)))
        follow_link(&search, program);
}
