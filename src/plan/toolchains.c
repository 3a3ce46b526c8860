/*
 * Makes the caller's PATH work inside. Each of its folders is shown read-only, with those
 * neighbours that a `toolchain` rule names and no others, since credentials lie among them. A PATH
 * folder can be one that commands write to, so each link and marker is put to trust/trust.h.
 */
#include <dirent.h>
#include <fnmatch.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/host.h"
#include "base/path.h"
#include "base/text.h"
#include "plan/parts.h"

enum { MOST_FOLDERS = 64, MOST_LINKS_FOLLOWED = 128 };

struct search {
    const struct spec *spec;
    struct plan *plan;
    strings visited;
    size_t links_followed;
};

static bool is_system(const struct plan *plan, const char *path)
{
    const struct mount *over = plan_mount_over(&plan->mounts, path);
    return over && over->rank == RANK_SYSTEM;
}

/* A folder that holds the home folder, or that everyone writes to, is no toolchain's. */
static bool may_show(const struct plan *plan, const struct resolved *found)
{
    return !path_within(plan->home, found->path) && !(found->mode & S_ISVTX) &&
           (S_ISDIR(found->mode) || S_ISREG(found->mode));
}

static bool show(struct search *search, const struct resolved *found)
{
    return may_show(search->plan, found) &&
           plan_show(search->plan, found,
                     (struct mount){MOUNT_BIND, .optional = true, .rank = RANK_TOOLCHAIN},
                     &(struct error){0}) == 0;
}

/*
 * The record of earlier runs can be missing, so a link out of a project's own environment is never
 * followed. Tools that live in a dot folder of the home, such as pyenv, may be moved that way.
 */
static bool leaves_environment(const struct plan *plan, const char *folder,
                               const struct resolved *found)
{
    const char *prefix = path_parent(folder);
    return found->links.count && path_within(found->links.items[0].path, prefix) &&
           !path_within(found->path, prefix) && !plan_shows(plan, found->path) &&
           !starts_with(prefix, path_join(plan->home, "."));
}

/* `marker` is the file that the rule relies on, or NULL. */
static void show_neighbour(struct search *search, const char *folder, const char *marker,
                           const char *path)
{
    struct plan *plan = search->plan;
    struct resolved found;
    if (path_resolve(path, &found) == 0 && !leaves_environment(plan, folder, &found) &&
        (!marker || trust_may_vouch(&plan->trust, marker, found.path)))
        show(search, &found);
}

/* An item counts from the PATH folder, or starts with ~ or a $VARIABLE. NULL if that is unset. */
static const char *locate(const char *folder, const char *item)
{
    const char *rest = item + strcspn(item, "/");
    if (item[0] != '~' && item[0] != '$')
        return path_join(folder, item);
    const char *base = item[0] == '~'
                           ? caller_home()
                           : nonempty_env(arena_copy_n(item + 1, (size_t)(rest - item - 1)));
    return base && base[0] == '/' ? arena_format("%s%s", base, rest) : NULL;
}

static bool rule_applies(const char *test, const char *folder, const char **marker)
{
    if (test[0] == '/')
        return fnmatch(test, folder, 0) == 0;
    strings found = path_expand(path_normal(folder, test));
    return found.count && path_exists(*marker = found.items[0]);
}

/* Returns whether any rule knows the folder. */
static bool apply_rules(struct search *search, const char *folder)
{
    bool known = false;
    FOR_EACH(rule, &search->spec->toolchains) {
        const char *colon = strchr(rule->value, ':'), *marker = NULL;
        if (!rule_applies(trim(arena_copy_n(rule->value, (size_t)(colon - rule->value))), folder,
                          &marker))
            continue;
        known = true;
        strings items = split(colon + 1, " \t");
        FOR_EACH(item, &items) {
            const char *pattern = locate(folder, *item);
            strings paths = pattern ? path_expand(pattern) : (strings){0};
            FOR_EACH(path, &paths)
                show_neighbour(search, folder, marker, *path);
        }
    }
    return known;
}

static void visit_folder(struct search *search, const char *path);

/* As pipx and virtual environments make them: to a program whose toolchain is somewhere else. */
static void follow_link(struct search *search, const char *link)
{
    struct plan *plan = search->plan;
    struct resolved found;
    if (search->links_followed++ >= MOST_LINKS_FOLLOWED || path_resolve(link, &found) < 0 ||
        !S_ISREG(found.mode) || !(found.mode & S_IXUSR) || trust_planted_link(&plan->trust, &found))
        return;
    const char *home = path_parent(found.path);
    bool known = strings_contain(&search->visited, home) || is_system(plan, home) ||
                 apply_rules(search, home);
    FOR_EACH(step, &found.links)
        plan_add(plan, (struct mount){MOUNT_LINK, step->path, step->text, .rank = RANK_TOOLCHAIN});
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
                !path_within(folder, search->plan->workspace) &&
                !plan_is_writable(search->plan, folder))
                APPEND(&search->plan->beside_tools, path_join(folder, name));
        } else if ((entry->d_type == DT_LNK || entry->d_type == DT_UNKNOWN) &&
                   leads_far(dirfd(stream), name)) {
            follow_link(search, path_join(folder, name));
        }
    }
    if (stream)
        closedir(stream);
}

static void visit_folder(struct search *search, const char *path)
{
    struct resolved found;
    if (is_system(search->plan, path) || path_resolve(path, &found) < 0 || !S_ISDIR(found.mode) ||
        !show(search, &found) || is_system(search->plan, found.path) ||
        strings_contain(&search->visited, found.path) || search->visited.count == MOST_FOLDERS ||
        trust_planted_link(&search->plan->trust, &found))
        return;
    APPEND(&search->visited, found.path);
    apply_rules(search, found.path);
    look_inside(search, found.path);
}

void plan_toolchains(const struct spec *spec, struct plan *plan)
{
    struct search search = {spec, plan};
    if (!spec->toolchains.count)
        return;
    strings folders = split(nonempty_env("PATH") ?: "", ":");
    FOR_EACH(folder, &folders)
        if (**folder == '/')
            visit_folder(&search, *folder);
    /* /usr/local/bin/node is often a link into /opt. */
    const char *program = spec->argv.count ? find_program(spec->argv.items[0], plan->cwd) : NULL;
    if (program && plan_shows(plan, path_real(path_parent(program))) &&
        !plan_shows(plan, path_real(program)))
        follow_link(&search, program);
}
