#include "git/layout.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "confine/confine.h"
#include "git/config.h"

const char *git_top_above(const char *path)
{
    for (struct stat status; lstat(path_join(path, ".git"), &status) < 0; path = path_parent(path))
        if (equal(path, path_parent(path)))
            return NULL;
    return path;
}

const char *git_pointer(const char *file, const char *prefix)
{
    char text[PATH_MAX];
    struct stat status;
    if (stat(file, &status) < 0 || !S_ISREG(status.st_mode) ||
        read_file_at(AT_FDCWD, file, text, sizeof text) <= 0 || !starts_with(text, prefix))
        return NULL;
    return path_join(path_parent(file), trim(text + strlen(prefix)));
}

static strings read_work_tree(void *git_folder)
{
    strings answer = {0};
    struct git_config config = {FOLLOW_NO_INCLUDES};
    git_config_read(&config, path_join(git_folder, "config"));
    git_config_read(&config, path_join(git_folder, "config.worktree"));
    const char *tree = git_config_last(&config, "core", "worktree");
    if (tree && strlen(tree) < PATH_MAX)
        APPEND(&answer, path_join(git_folder, tree));
    return answer;
}

const char *git_work_tree_of(const char *git_folder)
{
    strings answer = {0};
    run_confined(&(struct confined_task){"git.bpf", .run = read_work_tree, (void *)git_folder},
                 &answer);
    return answer.count && answer.items[0][0] == '/' ? answer.items[0] : NULL;
}

bool git_is_repository(const char *folder)
{
    return path_exists(path_join(folder, "HEAD")) && path_exists(path_join(folder, "objects"));
}
