/* What git would run or obey: its configuration, the hooks, and the scripts that settings name. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "git/layout.h"
#include "trust/host_runs.h"

/* The last part of each key whose value is a command line. */
#define COMMAND_KEYS                                                                               \
    " askpass clean cmd command driver editor external fsmonitor gitproxy helper pager path "      \
    "process program receivepack smudge sshcommand textconv tocmd uploadpack difffilter "
#define INTERPRETERS " sh bash dash zsh python python3 node perl ruby "
#define HOOKS                                                                                      \
    "applypatch-msg pre-applypatch post-applypatch pre-commit pre-merge-commit "                   \
    "prepare-commit-msg commit-msg post-commit pre-rebase post-checkout post-merge pre-push "      \
    "pre-receive update proc-receive post-receive post-update reference-transaction "              \
    "push-to-checkout pre-auto-gc post-rewrite sendemail-validate post-index-change"

enum { MOST_GIT_FOLDERS = 256, MOST_MODULE_DEPTH = 8, MOST_SETTINGS_FOLLOWED = 1000 };

static bool is_one_of(const char *word, const char *list)
{
    return strlen(word) < NAME_MAX && strstr(list, arena_format(" %s ", word));
}

static void add_hooks(struct host_runs *found, const char *folder)
{
    host_runs_add(found, folder, HOST_RUNS);
    /* The whole workspace can't be protected, so there it is each hook by its name. */
    strings names = equal(path_real(folder), found->workspace) ? split(HOOKS, " ") : (strings){0};
    FOR_EACH(name, &names)
        host_runs_add(found, path_join(folder, *name), HOST_RUNS);
}

/* The script in "./tool ARGS" or "python3 tool.py ARGS", or NULL. Git runs it from the top. */
static const char *script_of(const struct git_setting *setting)
{
    bool in_shell = setting->value[0] == '!';
    if (!in_shell &&
        (starts_with(setting->section, "include") || equal(setting->section, "submodule") ||
         (!equal(setting->section, "pager") && !is_one_of(setting->name, COMMAND_KEYS))))
        return NULL;
    strings words =
        split(arena_copy_n(setting->value + in_shell, strnlen(setting->value + in_shell, PATH_MAX)),
              " \t\"';");
    if (!words.count || !is_one_of(path_name(words.items[0]), INTERPRETERS))
        return words.count && strchr(words.items[0], '/') ? words.items[0] : NULL;
    return words.count > 1 && words.items[1][0] != '-' ? words.items[1] : NULL;
}

static void add_settings(struct host_runs *found, const struct git_config *config, const char *top)
{
    int followed = 0;
    FOR_EACH(setting, &config->settings) {
        bool names_hooks = equal(setting->name, "hookspath") || equal(setting->name, "templatedir");
        const char *value = names_hooks ? setting->value : script_of(setting);
        if (!value || !*value)
            continue;
        if (++followed > MOST_SETTINGS_FOLLOWED)
            found->incomplete = true;
        else if (names_hooks)
            add_hooks(found, git_config_path(top, value));
        else
            host_runs_add(found, git_config_path(top, value), HOST_RUNS);
    }
}

static void add_files(struct host_runs *found, const struct git_config *config)
{
    FOR_EACH(file, &config->files)
        host_runs_add(found, *file, HOST_RUNS);
    found->incomplete |= config->incomplete;
}

static void add_git_folder(struct host_runs *found, const char *folder, const char *top);

/* Not by HEAD, which a command can rename. */
static bool is_git_folder(const char *path)
{
    struct stat config;
    return (lstat(path_join(path, "config"), &config) == 0 && !S_ISDIR(config.st_mode)) ||
           path_exists(path_join(path, "commondir"));
}

/* A submodule's name may hold slashes, so its folder can lie deeper. */
static void add_children(struct host_runs *found, const char *parent, int depth)
{
    strings names = {0};
    if (list_folder(AT_FDCWD, parent, &names) < 0 && errno == EACCES)
        APPEND(&found->unreadable, parent);
    FOR_EACH(name, &names) {
        const char *child = path_join(parent, *name);
        if (++found->git_folders > MOST_GIT_FOLDERS) {
            found->incomplete = true;
            return;
        }
        if (is_git_folder(child))
            add_git_folder(found, child, NULL);
        else if (depth < MOST_MODULE_DEPTH)
            add_children(found, child, depth + 1);
    }
}

/* Returns whether this is the first time. */
static bool note_visit(struct host_runs *found, const char *folder, const char *top)
{
    const char *key = arena_format("git %s\n%s", folder, top ?: "");
    bool first = !map_get(&found->seen, key, strlen(key));
    map_set(&found->seen, key, strlen(key), true);
    return first;
}

static void add_dot_git(struct host_runs *found, const char *path)
{
    struct stat status;
    if (stat(path, &status) == 0 && S_ISDIR(status.st_mode))
        host_runs_add_links(found, path);
    else
        host_runs_add(found, path, HOST_RUNS);
}

static const char *top_of(const char *folder)
{
    const char *pointer = git_pointer(path_join(folder, "gitdir"), "");
    return git_work_tree_of(folder)
               ?: pointer                        ? path_parent(pointer)
              : equal(path_name(folder), ".git") ? path_parent(folder)
                                                 : NULL;
}

/* `top` is the work tree in which git was found to use this folder, or NULL. */
static void add_git_folder(struct host_runs *found, const char *folder, const char *top)
{
    host_runs_add_links(found, folder);
    folder = path_real(folder);
    top = top ?: top_of(folder);
    if (!note_visit(found, folder, top))
        return;
    const char *common = git_pointer(path_join(folder, "commondir"), "");
    strings names = split("hooks config config.worktree commondir gitdir", " ");
    FOR_EACH(name, &names)
        host_runs_add(found, path_join(folder, *name), HOST_RUNS);
    host_runs_add(found, path_join(folder, "rebase-merge/git-rebase-todo"), HOST_RESUMES);
    struct git_config config = {FOLLOW_ALL_INCLUDES};
    git_config_read(&config, path_join(common ?: folder, "config"));
    git_config_read(&config, path_join(folder, "config.worktree"));
    add_files(found, &config);
    add_settings(found, &config, top ?: folder);
    add_settings(found, &found->global, top ?: folder);
    if (top)
        add_dot_git(found, path_join(top, ".git"));
    if (common && ++found->git_folders <= MOST_GIT_FOLDERS)
        add_git_folder(found, common, NULL);
    add_children(found, path_join(folder, "worktrees"), MOST_MODULE_DEPTH);
    add_children(found, path_join(folder, "modules"), 0);
}

void host_runs_add_git(struct host_runs *found, const char *folder)
{
    if (!found->global.files.count) {
        found->global.includes = FOLLOW_ALL_INCLUDES;
        git_config_read_global(&found->global);
        add_files(found, &found->global);
        add_settings(found, &found->global, found->workspace);
    }
    if (git_is_repository(folder) && is_git_folder(folder))
        add_git_folder(found, folder, NULL);
    /* A repository further up can have its hooks in here too. */
    for (const char *top = git_top_above(folder); top;
         top = equal(top, "/") ? NULL : git_top_above(path_parent(top))) {
        const char *dot_git = path_join(top, ".git");
        add_git_folder(found, git_pointer(dot_git, "gitdir: ") ?: dot_git, top);
    }
}
