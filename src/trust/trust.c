#include "trust/trust.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/encode.h"
#include "base/escape.h"
#include "base/file.h"
#include "base/host.h"
#include "base/mask.h"
#include "base/text.h"
#include "git/layout.h"

/* A record is a link that is named after the path's hash. A collision only makes one more folder
 * untrusted. */
static const char *record_of(const char *state, const char *path)
{
    return arena_format("%s/written/%016" PRIx64, state, quick_hash(path, strlen(path)));
}

int trust_record_writable(const char *path)
{
    const char *record = record_of(state_folder(), path);
    struct stat status;
    if (lstat(record, &status) == 0)
        return 0;
    if (make_folders(path_parent(record)) < 0)
        return -1;
    return symlink(masked(path), record) < 0 && errno != EEXIST ? -1 : 0;
}

int trust_record_repository(const char *path)
{
    return trust_record_writable(arena_format("git:%s", path));
}

bool trust_is_recorded_repository(const char *path)
{
    struct stat status;
    return lstat(record_of(state_folder(), arena_format("git:%s", path)), &status) == 0;
}

void trust_add_writable(struct trust *trust, const char *path)
{
    map_set(&trust->writable, path, strlen(path), true);
}

const char *trust_written_root(const struct trust *trust, const char *path)
{
    const char *state = state_folder();
    for (struct stat status; path[0] == '/' && path[1]; path = path_parent(path))
        if (map_get(&trust->writable, path, strlen(path)) ||
            lstat(record_of(state, path), &status) == 0)
            return path;
    return NULL;
}

/* Dotfiles, ~/.pyenv or /etc under etckeeper: the caller already runs what they hold. */
static bool is_callers_own(const char *top)
{
    const char *home = path_real(caller_home());
    return path_within(home, top) || path_within(top, "/etc") || path_within(top, "/usr") ||
           (path_name(top)[0] == '.' && equal(path_parent(top), home));
}

/* The nearest untrusted folder that holds a file. */
static const char *untrusted_folder_of(const struct trust *trust, const char *file)
{
    const char *folder = path_parent(file);
    const char *written = trust_written_root(trust, folder);
    const char *top = equal(folder, "/") ? NULL : git_top_above(folder);
    return top && !is_callers_own(top) && (!written || path_within(top, written)) ? top : written;
}

const char *trust_planted_link(const struct trust *trust, const struct resolved *found)
{
    FOR_EACH(link, &found->links)
        if (untrusted_folder_of(trust, link->path))
            return link->path;
    return NULL;
}

/* The target is not named: a command chose it, and it could be the caller's credentials. */
int trust_check_links(const struct trust *trust, const struct resolved *found, struct error *error)
{
    const char *link = trust_planted_link(trust, found);
    if (!link)
        return 0;
    error_set(error, "%s is a link in %s, where a command or a repository could have planted it",
              link, untrusted_folder_of(trust, link));
    return with_hint(error, "check where it leads, and name that path if you mean it");
}

bool trust_may_vouch(const struct trust *trust, const char *file, const char *path)
{
    const char *folder = untrusted_folder_of(trust, file);
    return !folder || path_within(path, folder);
}

/* Of the file, or of any link on the way to it. */
static const char *written_root_on_way(const struct trust *trust, const char *path)
{
    struct resolved found;
    path_resolve(path_absolute(path), &found);
    const char *root = trust_written_root(trust, found.path);
    FOR_EACH(link, &found.links)
        root = root ?: trust_written_root(trust, link->path);
    return root;
}

static int check_unwritten(const struct trust *trust, const char *path, struct error *error)
{
    const char *root = written_root_on_way(trust, path);
    if (!root)
        return 0;
    error_set(error, "a jailed command could have written %s, so the host does not run it", path);
    if (map_get(&trust->writable, root, strlen(root)))
        return with_hint(error, "keep it outside %s", root);
    return with_hint(
        error, "an earlier run could write %s: keep it elsewhere, or check that folder and rm %s",
        root, shell_quoted(record_of(state_folder(), root)));
}

static strings trusted_search_path(const struct trust *trust)
{
    strings all = split(nonempty_env("PATH") ?: "", ":"), kept = {0};
    FOR_EACH(folder, &all)
        if (**folder == '/' && !written_root_on_way(trust, *folder))
            APPEND(&kept, *folder);
    return kept;
}

/* It also finds a program that lies only in an untrusted folder, so that the error can explain the
 * refusal. */
static const char *find_host_program(const char *name, const strings *folders)
{
    FOR_EACH(folder, folders)
        if (!strchr(name, '/') && access(path_join(*folder, name), X_OK) == 0)
            return path_join(*folder, name);
    return find_program(name, path_absolute("."));
}

int trust_host_program(const struct trust *trust, struct host_program *program, struct error *error)
{
    strings folders = trusted_search_path(trust), files = {0};
    if (!(program->file = find_host_program(program->argv[0], &folders))) {
        error_set(error, "there is no program %s", program->argv[0]);
        return with_hint(error, "give its path; no shell reads it");
    }
    APPEND(&files, program->file);
    strings shebang = read_shebang(program->file);
    if (shebang.count)
        APPEND(&files, shebang.items[0]);
    for (const char *const *word = program->argv + 1; *word; word++) {
        const char *path = strchr(*word, '=') ? strchr(*word, '=') + 1 : *word;
        if (strchr(path, '/') && path_exists(path))
            APPEND(&files, path);
    }
    FOR_EACH(file, &files)
        if (check_unwritten(trust, *file, error) < 0)
            return -1;
    /* An interpreter loads modules from its folder, and `#!/usr/bin/env` searches PATH. */
    program->search_path = folders.count ? join(&folders, ":") : "/usr/bin:/bin";
    program->folder = written_root_on_way(trust, ".") ? "/" : NULL;
    return 0;
}
