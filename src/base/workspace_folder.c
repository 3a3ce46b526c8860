#include "base/workspace_folder.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sha2.h>
#include <sys/stat.h>
#include <time.h>

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"

#define LABEL "workspace" /* holds the path, and its time is that of the last use */

enum { MOST_UNUSED_SECONDS = 30 * 24 * 3600 };

const char *short_hash(const char *text)
{
    char digest[SHA256_DIGEST_STRING_LENGTH];
    return arena_copy_n(SHA256Data((const uint8_t *)text, strlen(text), digest), 32);
}

const char *workspace_folder_of(const char *parent, const char *workspace)
{
    return path_join(path_real(parent), short_hash(workspace));
}

workspace_folders workspace_folders_in(const char *parent)
{
    workspace_folders found = {0};
    strings names = {0};
    char path[PATH_MAX];
    list_folder(AT_FDCWD, parent, &names);
    FOR_EACH(name, &names) {
        const char *folder = path_join(path_real(parent), *name);
        if (read_file_at(AT_FDCWD, path_join(folder, LABEL), path, sizeof path) > 0 &&
            equal(short_hash(path), *name))
            APPEND(&found, (struct workspace_folder){folder, arena_copy(path)});
    }
    return found;
}

static void remove_unused(const char *parent)
{
    workspace_folders all = workspace_folders_in(parent);
    struct stat status;
    FOR_EACH(other, &all)
        if (stat(path_join(other->folder, LABEL), &status) == 0 &&
            time(NULL) - status.st_mtime > MOST_UNUSED_SECONDS &&
            !path_exists(path_join(other->folder, HELD_FILE)))
            remove_tree(AT_FDCWD, other->folder);
}

int workspace_folder_use(const char *parent, const char *workspace)
{
    const char *folder = workspace_folder_of(parent, workspace), *label = path_join(folder, LABEL);
    if (utimensat(AT_FDCWD, label, NULL, 0) == 0)
        return 0;
    remove_unused(parent);
    return make_folders(folder) < 0
               ? -1
               : replace_file(label, workspace, strlen(workspace), &(struct error){0});
}

const char *workspace_with_folder(const char *parent, const char *folder)
{
    for (; !path_exists(workspace_folder_of(parent, folder)); folder = path_parent(folder))
        if (equal(folder, "/"))
            return NULL;
    return folder;
}
