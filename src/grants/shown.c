/* The host's paths that the jail shows: the workspace, the system, --ro and --rw. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/host.h"
#include "base/path.h"
#include "base/text.h"
#include "base/units.h"
#include "grants/internal.h"

#define KERNEL_FILESYSTEMS                                                                         \
    "proc sysfs cgroup cgroup2 debugfs tracefs securityfs configfs efivarfs binfmt_misc"

/* Threat: through a writable cgroupfs or /sys, a command raises its own limits or, as root, sets
 * sysctls. */
static const char *kernel_filesystem_at(struct grants *grants, const char *path)
{
    if (!grants->resolver->kernel_mounts.count)
        grants->resolver->kernel_mounts = mount_points(KERNEL_FILESYSTEMS);
    FOR_EACH(mount, &grants->resolver->kernel_mounts)
        if (path_within(*mount, path) || path_within(path, *mount))
            return *mount;
    return NULL;
}

static int add_shown(struct grants *grants, struct path_grant grant, struct error *error)
{
    const struct path_grant *over = grant_over(grants, grant.path);
    if (equal(grant.path, "/")) {
        error_set(error, "/ cannot be shown whole");
        return with_hint(error, "name the folders that the command needs");
    }
    if (path_within(grant.path, "/proc") || path_within(grant.path, "/dev/pts") ||
        equal(grant.path, "/dev")) {
        error_set(error, "the host's %s cannot be shown", grant.path);
        return with_hint(error, "the jail has its own");
    }
    if (grant.rank == RANK_USER && over && over->kind == GRANT_LAYERED &&
        equal(grant.path, grants->workspace)) {
        grant.kind = GRANT_LAYERED; /* --ro keeps the layer in view, and stops writes to it */
        grant.optional = false;
    }
    if (grant.rank == RANK_USER && grant.kind == GRANT_LAYERED && grant.writable) {
        error_set(error, "%s is the workspace, whose writes go to a layer", grant.path);
        return with_hint(error, "drop the option, or change --workspace-mode");
    }
    const char *controls = grant.writable && grant.kind == GRANT_HOST
                               ? kernel_filesystem_at(grants, grant.path)
                               : NULL;
    if (controls) {
        error_set(error, "%s controls the kernel, so %s cannot be writable", controls, grant.path);
        return with_hint(error, "use --ro");
    }
    grants_add(grants, grant);
    return 0;
}

int show_resolved(struct grants *grants, const struct resolved *found, struct path_grant grant,
                  struct error *error)
{
    const char *planted = trust_planted_link(&grants->trust, found);
    if (planted && (grant.writable || !grants_show(grants, found->path)))
        return trust_check_links(&grants->trust, found, error);
    if (S_ISCHR(found->mode) || S_ISBLK(found->mode)) {
        error_set(error, "%s is a device, and the jail gets none of the host's", found->path);
        return with_hint(error, "drop the option");
    }
    /* Threat: a planted link leads through the host's links, so that the jail reveals their
     * targets. */
    FOR_EACH(link, &found->links) {
        APPEND(&grants->links, (struct granted_link){link->path, link->text, grant.rank});
        if (link->path == planted)
            break;
    }
    grant.path = found->path;
    grant.is_folder = S_ISDIR(found->mode);
    grant.is_socket = S_ISSOCK(found->mode);
    return grant.rank == RANK_TOOLCHAIN && grants_show(grants, grant.path)
               ? 0
               : add_shown(grants, grant, error);
}

static int show_path(struct grants *grants, const char *path, struct path_grant grant,
                     struct error *error)
{
    struct resolved found;
    if (path_resolve(path, &found) == 0)
        return show_resolved(grants, &found, grant, error);
    if (grant.optional && (errno == ENOENT || errno == ENOTDIR || errno == EACCES))
        return 0;
    /* Threat: the error suggests names from the folder that a planted link leads to. */
    int cause = errno;
    if (trust_check_links(&grants->trust, &found, error) < 0)
        return -1;
    errno = cause;
    return fail_path(error, path);
}

/* Threat: a bundle or folder of certificates also holds a key. What can't be read might. */
static bool may_hold_key(const char *path, bool or_in_folder)
{
    AUTO_BUFFER text = {0};
    struct stat status;
    strings names = {0};
    if (lstat(path, &status) < 0 || S_ISLNK(status.st_mode))
        return false;
    if (!S_ISREG(status.st_mode) && (!or_in_folder || list_folder(AT_FDCWD, path, &names) < 0))
        return true;
    FOR_EACH(name, &names)
        if (may_hold_key(path_join(path, *name), false))
            return true;
    AUTO_CLOSE fd =
        S_ISREG(status.st_mode) ? open_no_links(AT_FDCWD, path, O_RDONLY | O_NONBLOCK, 0) : -1;
    return S_ISREG(status.st_mode) &&
           (read_all(fd, &text, 4 * MIB) < 0 ||
            memmem(buffer_text(&text), text.size, "PRIVATE KEY", strlen("PRIVATE KEY")));
}

/* "$NAME/REST" shows that path, and passes the variable. A list of paths is not looked at. */
static void show_by_variable(struct grants *grants, const char *pattern, struct path_grant grant)
{
    const char *rest = pattern + strcspn(pattern, "/");
    const char *name = arena_copy_n(pattern + 1, (size_t)(rest - pattern - 1));
    const char *value = nonempty_env(name), *path = arena_format("%s%s", value ?: "", rest);
    struct resolved found;
    if (!value || value[0] != '/' || path_resolve(path, &found) < 0 ||
        path_within(grants->home, found.path))
        return;
    if (!grants_show(grants, found.path) && text_mentions(name, "CERT|_CA") &&
        !strstr(name, "CACHE") &&
        (trust_planted_link(&grants->trust, &found) || may_hold_key(found.path, true))) {
        APPEND(&grants->notices, arena_format("$%s does not pass, since %s may hold a private key: "
                                              "name a file of certificates alone",
                                              name, path));
        return;
    }
    if (!grants_show(grants, found.path) && meets_credentials(grants, found.path))
        APPEND(
            &grants->notices,
            arena_format(
                "$%s does not pass, since credentials are kept in or around %s: name another place",
                name, path));
    else if (show_resolved(grants, &found, grant, &(struct error){0}) == 0)
        strings_add_once(&grants->variables, arena_format("%s=%s", name, value));
}

static int show_all(struct grants *grants, const entries *list, struct path_grant grant,
                    struct error *error)
{
    FOR_EACH(entry, list) {
        if (grants->rootfs && grant.rank == RANK_SYSTEM && !entry->origin.by_user)
            continue;
        bool dashed = entry->value[0] == '-';
        const char *pattern = entry_path(grants, entry);
        grant.optional = dashed || grant.rank == RANK_SYSTEM;
        grant.required_by = users_place(entry);
        if (pattern[0] == '$') {
            /* A ceiling that takes no folder from the caller's PATH takes none from another
             * variable. */
            if (!grants->resolver->only_compared || grants->spec->toolchains.count)
                show_by_variable(grants, pattern, grant);
            continue;
        }
        bool is_lenient = grants->resolver->only_compared;
        strings paths = path_expand(is_lenient && equal(pattern, "/") ? "/*" : pattern);
        if (!paths.count && !grant.optional)
            APPEND(&paths, pattern);
        /* A built-in path that can't be shown is left out: the caller did not ask for it. */
        FOR_EACH(path, &paths) {
            struct error why;
            if (show_path(grants, *path, grant, &why) < 0 && entry->origin.by_user && !is_lenient) {
                *error = why;
                return with_place(error, "%s", entry->origin.place);
            }
        }
    }
    return 0;
}

int resolve_shown_paths(struct grants *grants, struct error *error)
{
    struct path_grant workspace = {GRANT_HOST, grants->workspace, .is_folder = true,
                                   .writable = grants->spec->workspace_mode != WORKSPACE_RO,
                                   .rank = RANK_WORKSPACE};
    if (spec_overlays_workspace(grants->spec))
        workspace.kind = GRANT_LAYERED;
    if (!grants->workspace_is_empty && add_shown(grants, workspace, error) < 0)
        return with_place(error, "the workspace");
    struct path_grant system = {GRANT_HOST, .rank = RANK_SYSTEM};
    struct path_grant ro = {GRANT_HOST, .rank = RANK_USER};
    struct path_grant rw = {GRANT_HOST, .writable = true, .rank = RANK_USER};
    /* --ro comes last, so that it wins a path that --rw names too. */
    if (show_all(grants, &grants->spec->system_paths, system, error) < 0 ||
        show_all(grants, &grants->spec->rw, rw, error) < 0)
        return -1;
    if (grants->spec->host_network)
        show_path(grants, "/etc/resolv.conf", system, &(struct error){0});
    if (!grants->resolver->has_network &&
        show_all(grants, &grants->spec->offline_paths, system, error) < 0)
        return -1;
    return show_all(grants, &grants->spec->ro, ro, error);
}
