/* --hide-git-logins: a CI checkout leaves its token in the repository's settings. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "base/units.h"
#include "git/config.h"
#include "git/layout.h"
#include "grants/internal.h"

#define LOGIN_KEYS " extraheader helper password token smtppass pass "

enum { MOST_FILES = 10000, MOST_FOLDERS = 500000 };

/* As in https://user:token@host. */
static const char *without_url_logins(const char *line)
{
    char *copy = arena_copy(line);
    for (char *at = copy; (at = strstr(at, "://"));) {
        bool is_ssh = at - copy >= 3 && starts_with(at - 3, "ssh");
        at += strlen("://");
        char *end = is_ssh ? NULL : memrchr(at, '@', strcspn(at, "/ \t\""));
        if (end)
            memmove(at, end + 1, strlen(end + 1) + 1);
    }
    return copy;
}

/* An included file is added to `files`. One that is not shown is dropped, or git might stop at it.
 */
static bool is_dropped(const struct grants *grants, const char *file, const char *line,
                       strings *files)
{
    const char *start = line + strspn(line, " \t");
    start = *start == '[' && strchr(start, ']') ? strchr(start, ']') + 1 : start;
    const char *key = lower_case(trim(arena_copy_n(start, strcspn(start, "=")))),
               *equals = strchr(start, '=');
    if (!equals || !equal(key, "path"))
        return equals && ((*key && strstr(LOGIN_KEYS, arena_format(" %s ", key))) ||
                          (equal(key, "proxy") && strchr(equals, '@')));
    strings value = split(trim(arena_copy(equals + 1)), "\"");
    const char *included = value.count ? git_config_path(path_parent(file), value.items[0]) : NULL;
    if (included && grants_show(grants, path_real(included)))
        strings_add_once(files, path_real(included));
    return included && !grants_show(grants, path_real(included)) && path_exists(included);
}

static const char *without_logins(const struct grants *grants, const char *file, const char *text,
                                  strings *files)
{
    struct buffer out = {0};
    for (size_t size; *text; text += size) {
        for (size = 0; text[size] && text[size] != '\n';)
            size += starts_with(text + size, "\\\r\n")     ? 3
                    : text[size] == '\\' && text[size + 1] ? 2
                                                           : 1;
        const char *line = arena_copy_n(text, size += text[size] == '\n');
        if (!is_dropped(grants, file, line, files))
            buffer_add(&out, without_url_logins(line));
    }
    return buffer_to_arena(&out);
}

static bool is_kind(const char *folder, const char *name, mode_t kind)
{
    struct stat status;
    return lstat(path_join(folder, name), &status) == 0 && (status.st_mode & S_IFMT) == kind;
}

/* Adds the folders in it to `folders`, and its settings to `files` if it may be git's. */
static int look_in(const char *folder, strings *folders, strings *files)
{
    struct stat status;
    int fd = open_no_links(AT_FDCWD, folder, O_RDONLY | O_DIRECTORY, 0);
    DIR *stream = fd < 0 ? NULL : fdopendir(fd);
    /* Threat: a command closes a folder of the caller's, and opens it again in the next run. */
    if (!stream)
        return errno == ENOENT || (errno == EACCES && lstat(folder, &status) == 0 &&
                                   status.st_uid != geteuid())
                   ? 0
                   : -1;
    for (const struct dirent *entry; (entry = readdir(stream));) {
        const char *name = entry->d_name;
        if (equal(name, "HEAD") &&
            (strstr(folder, "/.git") || is_kind(folder, "objects", S_IFDIR))) {
            APPEND(files, path_join(folder, "config"));
            APPEND(files, path_join(folder, "config.worktree"));
        }
        if (!equal(name, ".") && !equal(name, "..") &&
            (entry->d_type == DT_UNKNOWN ? is_kind(folder, name, S_IFDIR)
                                         : entry->d_type == DT_DIR))
            APPEND(folders, path_join(folder, name));
    }
    closedir(stream);
    return 0;
}

/* Threat: the request chooses the names of its folders and submodules, so none is skipped. */
static int find_settings(const char *top, strings *files, struct error *error)
{
    strings folders = {0};
    APPEND(&folders, top);
    for (size_t i = 0; i < folders.count && folders.count <= MOST_FOLDERS; i++)
        if (look_in(folders.items[i], &folders, files) < 0) {
            error_set_errno(error, "cannot search %s for git's logins", folders.items[i]);
            return with_hint(error, "make it readable, or remove it");
        }
    if (folders.count <= MOST_FOLDERS)
        return 0;
    error_set(error, "%s has over %d folders to search for git's logins", top, MOST_FOLDERS);
    return with_hint(error, "remove the tokens yourself, and pass --no-hide-git-logins");
}

static int fail_too_large(const char *place, struct error *error)
{
    error_set(error, "%s: git's settings are over 1M, or are in over %d files", place, MOST_FILES);
    return with_hint(error, "remove the token from them, and pass --no-hide-git-logins");
}

/* A step may start in a subfolder, and be shown the rest with --ro. */
static const char *shown_repository(const struct grants *grants)
{
    const char *top = grants->git_folder ? NULL : git_top_above(grants->workspace);
    const char *folder = top ? path_join(top, ".git") : grants->git_folder;
    return folder && is_kind(folder, ".", S_IFDIR) ? path_real(folder) : NULL;
}

int resolve_git_logins(struct grants *grants, struct error *error)
{
    if (!grants->spec->hide_git_logins)
        return 0;
    const char *place = spec_origin(grants->spec, "hide-git-logins").place,
               *top = shown_repository(grants);
    strings files = {0};
    if ((top && !path_within(top, grants->workspace) && find_settings(top, &files, error) < 0) ||
        (!grants->workspace_is_empty && find_settings(grants->workspace, &files, error) < 0))
        return with_place(error, "%s", place);
    for (size_t i = 0; i < files.count; i++) {
        AUTO_BUFFER text = {0};
        const char *file = path_real(files.items[i]);
        AUTO_CLOSE fd = grants_show(grants, file)
                            ? open_no_links(AT_FDCWD, file, O_RDONLY | O_NONBLOCK, 0)
                            : -1;
        struct stat status;
        if (fd < 0 || fstat(fd, &status) < 0 || !S_ISREG(status.st_mode))
            continue;
        if (files.count > MOST_FILES || read_all(fd, &text, MIB) < 0)
            return fail_too_large(place, error);
        const char *clean = without_logins(grants, file, buffer_text(&text), &files);
        if (!equal(clean, buffer_text(&text)) && text.size)
            grants_add(grants, (struct path_grant){GRANT_HIDDEN, file, .rank = RANK_HIDE,
                                                   .required_by = place, .stand_in = clean});
    }
    return 0;
}
