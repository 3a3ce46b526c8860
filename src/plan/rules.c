/*
 * Grants as Landlock rules. A rule only allows, and covers all that lies below it. So a read-only
 * tree is granted piece by piece around what is hidden in it, and nothing inside a writable tree
 * can be hidden or made read-only.
 */
#include <fcntl.h>
#include <sys/param.h>

#include "base/file.h"
#include "base/host.h"
#include "base/text.h"
#include "plan/internal.h"

#define DEVICES "/dev/null /dev/zero /dev/full /dev/random /dev/urandom /dev/tty /dev/ptmx"
/* What the namespaces isolation writes afresh or mounts anew. */
#define HOST_FILES "/proc /etc/passwd /etc/group /etc/hosts /etc/nsswitch.conf"
/* Programs can see that these exist, and complain if they can't read them. */
#define EXPECTED_FILES                                                                             \
    "/etc/python3*/sitecustomize.py /etc/timezone /etc/magic /etc/dpkg/dpkg.cfg "                  \
    "/etc/dpkg/dpkg.cfg.d"

enum { MOST_RULES = 20000 };
enum { HOLDS_HIDDEN = 1, HOLDS_SECRET_NAMES }; /* the values of `split_folders` */

static void add_rule(struct plan *plan, const char *path, enum path_access access)
{
    size_t place = map_get(&plan->rule_at, path, strlen(path));
    if (place && plan->rules.items[place - 1].access >= access)
        return;
    APPEND(&plan->rules, (struct path_rule){path, access});
    map_set(&plan->rule_at, path, strlen(path), plan->rules.count);
}

enum path_access plan_access(const struct plan *plan, const char *path)
{
    enum path_access best = PATH_NONE;
    for (size_t size = 0; path[size] == '/';) {
        size += 1 + strcspn(path + size + 1, "/");
        size_t place = map_get(&plan->rule_at, path, size);
        if (place && (plan->rules.items[place - 1].access != PATH_LIST || !path[size]))
            best = MAX(best, plan->rules.items[place - 1].access);
    }
    return best;
}

static void allow_reading(struct plan *plan, const struct map *split_folders, const char *path)
{
    strings names = {0};
    size_t holds = map_get(split_folders, path, strlen(path));
    if (!holds) {
        add_rule(plan, path, PATH_READ);
        return;
    }
    if (map_get(&plan->rule_at, path, strlen(path)))
        return;
    add_rule(plan, path, PATH_LIST);
    if (holds == HOLDS_SECRET_NAMES)
        plan->broker_lists = plan->rules.items[plan->rules.count - 1].by_broker = true;
    list_folder(AT_FDCWD, path, &names);
    FOR_EACH(name, &names)
        if (plan->rules.count <= MOST_RULES && grants_show(plan->grants, path_join(path, *name)))
            allow_reading(plan, split_folders, path_join(path, *name));
}

static bool is_in_force(const struct grants *grants, const struct path_grant *grant)
{
    return grant_over(grants, grant->path) == grant;
}

/* Each folder above a hidden path. Hiding the names in a folder sends every open to the broker,
 * which is not worth it for the dot folders beside tools. */
static struct map folders_to_split(const struct grants *grants)
{
    struct map found = {0};
    FOR_EACH(grant, &grants->paths) {
        bool names_too =
            grant->is_folder && (grant->required_by || path_within(grant->path, grants->workspace));
        for (const char *path = grant->path; grant->kind == GRANT_HIDDEN && !equal(path, "/");) {
            path = path_parent(path);
            if (names_too || !map_get(&found, path, strlen(path)))
                map_set(&found, path, strlen(path), names_too ? HOLDS_SECRET_NAMES : HOLDS_HIDDEN);
        }
    }
    return found;
}

static void allow_granted(struct plan *plan)
{
    const struct grants *grants = plan->grants;
    struct map split_folders = folders_to_split(grants);
    FOR_EACH(grant, &grants->paths) {
        if (!is_in_force(grants, grant) || grant->kind == GRANT_HIDDEN || grant->is_link)
            continue;
        if (grant->kind == GRANT_HOST && grant->writable)
            add_rule(plan, grant->path, PATH_WRITE);
        else
            allow_reading(plan, &split_folders, grant->path);
    }
}

static void allow_all(struct plan *plan, const char *patterns, enum path_access access)
{
    strings list = split(patterns, " ");
    FOR_EACH(pattern, &list) {
        strings paths = path_expand(*pattern);
        FOR_EACH(path, &paths)
            add_rule(plan, path_real(*path), access);
    }
}

static void allow_private(struct plan *plan)
{
    const struct path_grant *workspace = grant_over(plan->grants, plan->grants->workspace);
    add_rule(plan, path_join(plan->private_folder, "home"), PATH_WRITE);
    add_rule(plan, path_join(plan->private_folder, "tmp"), PATH_WRITE);
    add_rule(plan, path_join(plan->private_folder, "shm"), PATH_WRITE);
    for (enum trust_file i = 0; i < TRUST_FILES && plan->trust_files[i]; i++)
        add_rule(plan, plan->trust_files[i], PATH_READ);
    FOR_EACH(cache, &plan->grants->caches)
        add_rule(plan, cache->source, PATH_WRITE);
    if (plan->workspace != plan->grants->workspace)
        add_rule(plan, plan->workspace,
                 plan->scratch && (!workspace || workspace->writable) ? PATH_WRITE : PATH_READ);
}

static bool is_unheld(const struct plan *plan, const struct path_grant *grant)
{
    return is_in_force(plan->grants, grant) && !grant->writable &&
           plan_access(plan, grant->path) >= (grant->kind == GRANT_HIDDEN ? PATH_READ : PATH_WRITE);
}

static int refuse_unheld(const struct path_grant *grant, struct error *error)
{
    error_set(
        error, "%s: the landlock isolation cannot %s inside a %s", grant->required_by,
        arena_format(grant->kind == GRANT_HIDDEN ? "hide %s" : "keep %s read-only", grant->path),
        path_within(grant->path, "/proc") ? "folder that every program needs" : "writable folder");
    return with_hint(error, "use --scratch, make only other folders writable with --rw, or see "
                            "tsjail doctor for how to get namespaces");
}

static void note(struct plan *plan, const char *cannot, const strings *paths, const char *rest)
{
    if (paths->count)
        APPEND(&plan->notices, arena_format("the landlock isolation cannot %s %s%s%s", cannot,
                                            paths->items[0], and_more(paths->count), rest));
}

/* A link from the copy to the host's path would not do: the command can replace it. */
static int check_not_in_copy(const struct plan *plan, const struct path_grant *grant,
                             struct error *error)
{
    if (grant->kind != GRANT_HOST || !grant->required_by || !is_in_force(plan->grants, grant) ||
        plan_inside(plan, grant->path) == grant->path)
        return 0;
    error_set(error,
              "%s: under the landlock isolation --scratch works on a copy, which cannot "
              "include the host's %s",
              grant->required_by, grant->path);
    return with_hint(error, "name a folder outside the workspace, or drop --scratch");
}

static int check_held(struct plan *plan, struct error *error)
{
    strings exposed = {0}, writable = {0};
    FOR_EACH(grant, &plan->grants->paths) {
        bool unheld = is_unheld(plan, grant), hidden = grant->kind == GRANT_HIDDEN;
        if (check_not_in_copy(plan, grant, error) < 0)
            return -1;
        if (unheld && grant->required_by)
            return refuse_unheld(grant, error);
        if (unheld)
            APPEND(hidden ? &exposed : &writable, grant->path);
    }
    note(plan, "hide", &exposed, " in a writable folder: --scratch can");
    note(plan, "protect", &writable,
         spec_records_undo(plan->grants->spec)
             ? " from writes, but a change will be taken back and held"
             : " from writes, but a change will be reported");
    return 0;
}

static int refuse_devices(const char *folder, struct error *error)
{
    error_set(error, "%s holds devices, which the landlock isolation cannot close off", folder);
    return with_hint(error,
                     "show only other folders, or see tsjail doctor for how to get namespaces");
}

/* Landlock has no nodev. A mount of one file is passed over: containers mask with /dev/null. */
static int check_no_devices(const struct plan *plan, struct error *error)
{
    strings mounted = mount_points("devtmpfs devpts");
    FOR_EACH(folder, &mounted)
        if (plan_access(plan, *folder) >= PATH_READ && path_exists(path_join(*folder, ".")))
            return refuse_devices(*folder, error);
    FOR_EACH(grant, &plan->grants->paths)
        if (grant->is_folder && path_within(grant->path, "/dev") &&
            !path_within(grant->path, "/dev/shm"))
            return refuse_devices(grant->path, error);
    return 0;
}

int plan_rules(struct plan *plan, struct error *error)
{
    allow_granted(plan);
    if (plan->rules.count > MOST_RULES) {
        error_set(error,
                  "the folders around the hidden paths have over %d entries, and the "
                  "landlock isolation needs a rule for each",
                  MOST_RULES);
        return with_hint(error, "hide a whole folder, or show less");
    }
    path_remember_folders(true); /* safe, since a path that has become a link gets no rule */
    allow_all(plan, DEVICES, PATH_DEVICE);
    allow_all(plan, HOST_FILES " " EXPECTED_FILES, PATH_READ);
    path_remember_folders(false);
    if (plan_access(plan, plan->private_folder))
        APPEND(&plan->notices, arena_format("%s is shown, and with it the private folders of other "
                                            "runs: set TMPDIR to another folder",
                                            path_parent(plan->private_folder)));
    allow_private(plan);
    return check_no_devices(plan, error) < 0 ? -1 : check_held(plan, error);
}
