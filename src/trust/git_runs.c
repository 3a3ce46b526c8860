/* What git would run or obey: its configuration, the hooks, and the scripts that settings name. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "git/config.h"
#include "git/layout.h"
#include "trust/host_runs.h"

/* The last part of each key whose value is a command line. */
#define COMMAND_KEYS                                                                               \
    " askpass clean cmd command driver editor external fsmonitor gitproxy helper pager path "      \
    "process program receivepack smudge sshcommand textconv tocmd uploadpack difffilter "
#define INTERPRETERS " . source sh bash dash zsh python node perl ruby php lua "
#define BEFORE_A_COMMAND                                                                           \
    " env exec command nice nohup timeout time xargs if then else elif while do "
#define HOOKS                                                                                      \
    "applypatch-msg pre-applypatch post-applypatch pre-commit pre-merge-commit "                   \
    "prepare-commit-msg commit-msg post-commit pre-rebase post-checkout post-merge pre-push "      \
    "pre-receive update proc-receive post-receive post-update reference-transaction "              \
    "push-to-checkout pre-auto-gc post-rewrite sendemail-validate post-index-change"

enum { MOST_GIT_FOLDERS = 256, MOST_MODULE_DEPTH = 8 };
enum { SPLIT_COST = 64 }; /* bytes of memory for each byte of a command line, at worst */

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

static void add_script(struct host_runs *found, const char *path)
{
    struct stat status;
    if (stat(path, &status) < 0 || S_ISREG(status.st_mode))
        host_runs_add(found, path, HOST_RUNS);
}

/* Git runs hooks and commands from the top of the work tree. */
static void add_commands(struct host_runs *found, struct git_commands commands, const char *top)
{
    FOR_EACH(folder, &commands.hook_folders)
        if (host_runs_spend(found, strlen(top) + strlen(*folder)))
            add_hooks(found, git_config_path(top, *folder));
    FOR_EACH(script, &commands.scripts)
        if (host_runs_spend(found, strlen(top) + strlen(*script)))
            add_script(found, git_config_path(top, *script));
}

static bool is_command(const struct git_setting *setting)
{
    return setting->value[0] == '!' || equal(setting->section, "pager") ||
           (!starts_with(setting->section, "include") && !equal(setting->section, "submodule") &&
            is_one_of(setting->name, COMMAND_KEYS));
}

/* Also with a version, as in python3.12. */
static bool is_interpreter(const char *word)
{
    const char *name = path_name(word);
    return is_one_of(arena_copy_n(name, strcspn(name, "0123456789")), INTERPRETERS);
}

/* The command's own word if it is a path, and an interpreter's first operand. Not its data. */
static void add_scripts_of(const char *command, strings *scripts)
{
    strings words = split(command, " \t\"'");
    bool interpreted = false;
    FOR_EACH(word, &words) {
        if (**word == '-' || strchr(*word, '=') || !(*word)[strspn(*word, "0123456789")] ||
            is_one_of(path_name(*word), BEFORE_A_COMMAND))
            continue;
        if (interpreted || strchr(*word, '/'))
            APPEND(scripts, *word);
        if (!(interpreted = is_interpreter(*word)))
            return;
    }
}

static struct git_commands commands_in(struct host_runs *found, const struct git_config *config)
{
    struct git_commands commands = {.work_tree = git_config_last(config, "core", "worktree")};
    FOR_EACH(setting, &config->settings) {
        if (*setting->value && is_one_of(setting->name, " hookspath templatedir "))
            APPEND(&commands.hook_folders, setting->value);
        if (!is_command(setting) || !host_runs_spend(found, SPLIT_COST * strlen(setting->value)))
            continue;
        strings parts = split(setting->value, "\n`;!&|(){}");
        FOR_EACH(part, &parts)
            add_scripts_of(*part, &commands.scripts);
    }
    return commands;
}

/* Each is read once, however many worktrees share it. NULL stands for the global ones. */
static struct git_commands read_config(struct host_runs *found, const char *file)
{
    const char *key = arena_format("config %s", file ?: "");
    size_t place = map_get(&found->seen, key, strlen(key));
    if (place)
        return found->configs.items[place - 1];
    struct git_config config = {FOLLOW_ALL_INCLUDES, .bytes = found->config_bytes};
    if (file)
        git_config_read(&config, file);
    else
        git_config_read_global(&config);
    found->config_bytes = config.bytes;
    found->incomplete |= config.incomplete;
    FOR_EACH(path, &config.files)
        host_runs_add(found, *path, HOST_RUNS);
    strings names = split(file ? "excludesfile attributesfile hookspath" : "", " ");
    for (size_t i = 1; file && i < config.files.count; i++)
        APPEND(&found->git_lists, config.files.items[i]);
    FOR_EACH(name, &names) {
        const char *list = git_config_last(&config, "core", *name);
        if (list && strlen(list) < PATH_MAX)
            APPEND(&found->git_lists, git_config_path(found->workspace, list));
    }
    APPEND(&found->configs, commands_in(found, &config));
    map_set(&found->seen, key, strlen(key), found->configs.count);
    return found->configs.items[found->configs.count - 1];
}

static void add_git_folder(struct host_runs *found, const char *folder, const char *top);

/* It does not go by HEAD, which a command could rename to pass for an ordinary folder. */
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
    host_runs_add(found, path_join(parent, "*"), HOST_LISTS);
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

static const char *top_of(struct host_runs *found, const char *folder)
{
    const char *pointer = git_pointer(path_join(folder, "gitdir"), "");
    const char *tree = read_config(found, path_join(folder, "config.worktree")).work_tree
                           ?: read_config(found, path_join(folder, "config")).work_tree;
    if (tree && strlen(tree) < PATH_MAX)
        return path_join(folder, tree);
    return pointer                            ? path_parent(pointer)
           : equal(path_name(folder), ".git") ? path_parent(folder)
                                              : NULL;
}

/* `top` is the work tree in which git was found to use this folder, or NULL. */
static void add_git_folder(struct host_runs *found, const char *folder, const char *top)
{
    host_runs_add_links(found, folder);
    folder = path_real(folder);
    top = top ?: top_of(found, folder);
    if (!note_visit(found, folder, top))
        return;
    const char *common = git_pointer(path_join(folder, "commondir"), "");
    strings names = split("hooks config config.worktree commondir gitdir", " ");
    FOR_EACH(name, &names)
        host_runs_add(found, path_join(folder, *name), HOST_RUNS);
    host_runs_add(found, path_join(folder, "rebase-merge/git-rebase-todo"), HOST_RESUMES);
    const char *configs[] = {NULL, path_join(path_real(common ?: folder), "config"),
                             path_join(folder, "config.worktree")};
    for (size_t i = 0; i < COUNT(configs); i++)
        add_commands(found, read_config(found, configs[i]), top ?: folder);
    if (top)
        add_dot_git(found, path_join(top, ".git"));
    if (common && ++found->git_folders <= MOST_GIT_FOLDERS)
        add_git_folder(found, common, NULL);
    if (!common)
        add_children(found, path_join(folder, "worktrees"), MOST_MODULE_DEPTH);
    add_children(found, path_join(folder, "modules"), 0);
}

void host_runs_add_git(struct host_runs *found, const char *folder)
{
    if (!found->configs.count)
        add_commands(found, read_config(found, NULL), found->workspace);
    if (git_is_repository(folder) && is_git_folder(folder))
        add_git_folder(found, folder, NULL);
    /* A repository further up can have its hooks in here too. */
    for (const char *top = git_top_above(folder); top;
         top = equal(top, "/") ? NULL : git_top_above(path_parent(top))) {
        const char *dot_git = path_join(top, ".git");
        add_git_folder(found, git_pointer(dot_git, "gitdir: ") ?: dot_git, top);
    }
}
