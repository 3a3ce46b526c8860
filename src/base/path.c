#include "base/path.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/host.h"
#include "base/nearest.h"
#include "base/text.h"

enum { MOST_LINKS = 40, MOST_REMEMBERED = 64 };

struct known_folder {
    const char *path;
    size_t size;
    mode_t mode;
};
static LIST(struct known_folder) known_folders;
static bool remembering;

void path_remember_folders(bool on)
{
    remembering = on;
    known_folders = (__typeof__(known_folders)){0};
}

/* 0, with errno, if it can't be had. */
static mode_t mode_of(const char *path)
{
    struct stat status;
    size_t size = strlen(path);
    FOR_EACH(known, &known_folders)
        if (known->size == size && equal(known->path, path))
            return known->mode;
    if (lstat(path, &status) < 0)
        return 0;
    if (remembering && S_ISDIR(status.st_mode) && known_folders.count < MOST_REMEMBERED)
        APPEND(&known_folders, (struct known_folder){path, size, status.st_mode});
    return status.st_mode;
}

char *path_join(const char *folder, const char *name)
{
    if (name[0] == '/')
        return arena_copy(name);
    char *path = arena_alloc(strlen(folder) + strlen(name) + 2), *end = stpcpy(path, folder);
    if (end == path || end[-1] != '/')
        *end++ = '/';
    stpcpy(end, name);
    return path;
}

char *path_absolute(const char *path)
{
    return path_join(current_folder() ?: "/", path);
}

char *path_parent(const char *path)
{
    const char *slash = strrchr(path, '/');
    if (!slash)
        return arena_copy(".");
    return arena_copy_n(path, slash == path ? 1 : (size_t)(slash - path));
}

const char *path_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

bool path_within(const char *path, const char *folder)
{
    size_t same = 0;
    while (folder[same] && folder[same] == path[same])
        same++;
    return !folder[same] && (same == 1 || !path[same] || path[same] == '/');
}

bool path_exists(const char *path)
{
    return access(path, F_OK) == 0;
}

static int walk(const char *path, struct resolved *resolved);

static int follow(const char *link, struct resolved *resolved)
{
    char text[PATH_MAX];
    ssize_t size = readlink(link, text, sizeof text);
    if (size < 0)
        return -1;
    if (resolved->links.count == MOST_LINKS) {
        errno = ELOOP;
        return -1;
    }
    const char *target = arena_copy_n(text, (size_t)size);
    APPEND(&resolved->links, (struct link){link, target});
    return walk(target, resolved);
}

static int walk(const char *path, struct resolved *resolved)
{
    if (path[0] == '/')
        resolved->path = "/";
    resolved->mode = S_IFDIR;
    strings names = split(path, "/");
    FOR_EACH(name, &names) {
        if (!strcmp(*name, "."))
            continue;
        const char *next =
            !strcmp(*name, "..") ? path_parent(resolved->path) : path_join(resolved->path, *name);
        mode_t mode = mode_of(next);
        if (!mode)
            return -1;
        if (!S_ISLNK(mode)) {
            resolved->path = next;
            resolved->mode = mode;
        } else if (follow(next, resolved) < 0) {
            return -1;
        }
    }
    return 0;
}

int path_resolve(const char *path, struct resolved *resolved)
{
    *resolved = (struct resolved){.path = "/"};
    return walk(path, resolved);
}

const char *path_real(const char *path)
{
    struct resolved resolved;
    if (path_resolve(path, &resolved) == 0 || !strchr(path, '/'))
        return resolved.path;
    return path_join(path_real(path_parent(path)), path_name(path));
}

strings path_expand(const char *pattern)
{
    strings paths = {0};
    glob_t found;
    /* A file that is really called "[id].js" means itself. */
    if (!strpbrk(pattern, "*?[") || path_exists(pattern)) {
        APPEND(&paths, pattern);
    } else if (glob(pattern, GLOB_PERIOD, NULL, &found) == 0) {
        for (size_t i = 0; i < found.gl_pathc; i++)
            if (!strstr(arena_format("%s/", found.gl_pathv[i]), "/../") || strstr(pattern, ".."))
                if (!ends_with(found.gl_pathv[i], "/."))
                    APPEND(&paths, arena_copy(found.gl_pathv[i]));
        globfree(&found);
    }
    return paths;
}

void error_set_path(struct error *error, const char *path)
{
    if (errno != ENOENT) {
        error_set_errno(error, "cannot open %s", path);
        return;
    }
    error_set(error, "%s does not exist", path);
    const char *missing = path;
    while (strchr(missing, '/') && !path_exists(path_parent(missing)))
        missing = path_parent(missing);
    strings names = {0};
    list_folder(AT_FDCWD, path_parent(missing), &names);
    const char *similar = nearest(path_name(missing), &names);
    if (similar && !equal(similar, path_name(missing)))
        error_hint(error, "did you mean %s%s?", path_join(path_parent(missing), similar),
                   path + strlen(missing));
    else
        error_hint(error, "check the path");
}
