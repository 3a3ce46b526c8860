/*
 * Makes the caller's PATH work inside. Each of its folders is shown read-only, with those
 * neighbours that a `toolchain` rule names and no others, since credentials lie among them.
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

static void show(struct search *search, const char *path)
{
    struct resolved found;
    struct error skipped;
    if (path_resolve(path, &found) == 0 && may_show(search->plan, &found))
        plan_show(search->plan, &found,
                  (struct mount){MOUNT_BIND, .optional = true, .rank = RANK_TOOLCHAIN}, &skipped);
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

static bool rule_applies(const char *marker, const char *folder)
{
    if (marker[0] == '/')
        return fnmatch(marker, folder, 0) == 0;
    strings found = path_expand(path_join(folder, marker));
    return found.count && path_exists(found.items[0]);
}

/* Returns whether any rule knows the folder. */
static bool apply_rules(struct search *search, const char *folder)
{
    bool known = false;
    FOR_EACH(rule, &search->spec->toolchains) {
        const char *colon = strchr(rule->value, ':');
        if (!rule_applies(trim(arena_copy_n(rule->value, (size_t)(colon - rule->value))), folder))
            continue;
        known = true;
        strings items = split(colon + 1, " \t");
        FOR_EACH(item, &items) {
            strings paths =
                locate(folder, *item) ? path_expand(locate(folder, *item)) : (strings){0};
            FOR_EACH(path, &paths)
                show(search, *path);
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
        !S_ISREG(found.mode) || !(found.mode & S_IXUSR))
        return;
    const char *home = path_parent(found.path);
    bool known = strings_contain(&search->visited, home) || is_system(plan, home) ||
                 (!plan_commands_write(plan, home) && apply_rules(search, home));
    /* A command may have planted a link in the workspace, so that one gets only to a toolchain. */
    if (plan_commands_write(plan, link) && !known)
        return;
    FOR_EACH(step, &found.links)
        APPEND(&plan->mounts,
               (struct mount){MOUNT_LINK, step->path, step->text, .rank = RANK_TOOLCHAIN});
    if (known)
        visit_folder(search, home);
    else
        show(search, found.path);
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
            if (!program && entry->d_type != DT_LNK && !plan_commands_write(search->plan, folder))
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
    struct error skipped;
    if (is_system(search->plan, path) || path_resolve(path, &found) < 0 || !S_ISDIR(found.mode) ||
        !may_show(search->plan, &found) ||
        plan_show(search->plan, &found,
                  (struct mount){MOUNT_BIND, .optional = true, .rank = RANK_TOOLCHAIN},
                  &skipped) < 0 ||
        is_system(search->plan, found.path) || strings_contain(&search->visited, found.path) ||
        search->visited.count == MOST_FOLDERS)
        return;
    APPEND(&search->visited, found.path);
    /* Markers in the workspace are a command's to forge, so they bring in nothing from outside. */
    if (!plan_commands_write(search->plan, found.path))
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
    /* For .venv/bin/python, when the environment is not activated. */
    strings venvs = split(".venv/bin venv/bin", " ");
    FOR_EACH(folder, &venvs)
        if (path_exists(arena_format("%s/%s", plan->cwd, *folder)))
            visit_folder(&search, path_join(plan->cwd, *folder));
    /* /usr/local/bin/node is often a link into /opt. */
    const char *program = spec->argv.count ? find_program(spec->argv.items[0], plan->cwd) : NULL;
    if (program && plan_shows(plan, path_real(path_parent(program))) &&
        !plan_shows(plan, path_real(program)))
        follow_link(&search, path_join(path_real(path_parent(program)), path_name(program)));
}
