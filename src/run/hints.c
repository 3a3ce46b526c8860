/*
 * One hint for a run that failed against a wall of the jail. The kernel keeps no record of such
 * refusals, so they are read from the command's own error messages.
 */
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/escape.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "run/parts.h"

#define READ_ONLY                                                                                  \
    "Read-only file system|EROFS|readonly database|Device or resource busy|could not write config"
#define UNREADABLE "Permission denied|EACCES"
#define MISSING "No such file|not found|ENOENT|does not exist|cannot find"
#define OFFLINE                                                                                    \
    "Could not resolve|Couldn't resolve|name resolution|Name or service not known|"                \
    "unable to resolve|Network is unreachable|ENETUNREACH|EAI_AGAIN|ENOTFOUND|UnknownHost|"        \
    "failed to lookup address|no such host"

enum { MOST_PATHS_TRIED = 64 };

/* The words of the lines that hold one of these texts. */
static strings words_near(const struct run *run, const char *texts)
{
    strings found = {0};
    for (size_t i = COUNT(run->streams); i--;) {
        strings lines = split(buffer_text(&run->streams[i].pipeline.stored), "\n");
        FOR_EACH(line, &lines) {
            strings all =
                text_mentions(*line, texts) ? split(*line, " \t'\"`:,;()[]") : (strings){0};
            FOR_EACH(word, &all)
                if (found.count < MOST_PATHS_TRIED)
                    APPEND(&found, *word);
        }
    }
    return found;
}

static const struct mount *mount_named(const struct run *run, const char *texts,
                                       enum mount_kind kind)
{
    strings names = words_near(run, texts);
    FOR_EACH(name, &names) {
        const struct mount *over =
            plan_mount_over(&run->plan.mounts, path_real(path_join(run->plan.cwd, *name)));
        if (over && over->kind == kind && !path_within(over->path, "/proc"))
            return over;
    }
    return NULL;
}

static const char *hint_hidden(const struct run *run)
{
    const struct mount *hidden = mount_named(run, UNREADABLE, MOUNT_HIDE);
    return hidden ? arena_format("%s is hidden on purpose: work without it, or have it taken off "
                                 "the --hide list",
                                 hidden->path)
                  : NULL;
}

/* A message often starts with the path of the program or script that prints it. */
static bool is_other_read_only_path(const struct plan *plan, const char *word)
{
    struct stat status;
    const struct mount *over = plan_mount_over(&plan->mounts, word);
    bool is_program = stat(word, &status) == 0 && S_ISREG(status.st_mode) && status.st_mode & 0111;
    return *word == '/' && !is_program && !(over && over->writable) &&
           !path_within(word, plan->workspace) &&
           !(plan->git_folder && path_within(word, plan->git_folder));
}

static const char *hint_read_only(const struct run *run)
{
    const struct mount *sealed = mount_named(run, READ_ONLY, MOUNT_SEAL);
    if (sealed)
        return arena_format(
            "%s is protected, because the host acts on it later: to change it, add --rw %s",
            sealed->path, shell_quoted(sealed->path));
    if (!output_mentions(run, "Read-only file system|EROFS|readonly database"))
        return NULL;
    strings names = words_near(run, READ_ONLY);
    FOR_EACH(name, &names)
        if (is_other_read_only_path(&run->plan, *name))
            return arena_format(
                "%s is read-only: write under /tmp instead, or allow its folder with --rw", *name);
    if (run->spec->workspace_mode == WORKSPACE_RO)
        return "the workspace is read-only: add --write, --stage NAME or --scratch";
    return "that path is read-only: allow it with --rw PATH, or use --write to commit in a linked "
           "worktree";
}

static const char *hint_overlay(const struct run *run)
{
    if (!spec_overlays_workspace(run->spec))
        return NULL;
    if (output_mentions(run, "Invalid cross-device link|EXDEV"))
        return "a folder of the workspace can't be renamed in one step under --stage or --scratch: "
               "use mv, which copies it, or --write";
    if (output_mentions(run, "Value too large for defined data type|EOVERFLOW"))
        return "a file of another owner or group can't be changed under --stage or --scratch: "
               "chown it on the host, or use --write";
    return NULL;
}

static const char *hint_offline(const struct run *run)
{
    if (run->plan.host_network || !output_mentions(run, OFFLINE))
        return NULL;
    if (run->spec->allow_hosts.count)
        return "allowed hosts are reached only through the proxy: make the tool use $HTTPS_PROXY "
               "or $TSJAIL_SOCKS_PROXY";
    return "the jail has no network: add --allow-host HOST for each host that the command needs";
}

static const char *hint_repository(const struct run *run)
{
    if (!output_mentions(run, "not a git repository"))
        return NULL;
    for (const char *top = run->plan.workspace; !equal(top, "/");)
        if (path_exists(path_join(top = path_parent(top), ".git")))
            return arena_format("the repository starts above the workspace: add --workspace %s",
                                shell_quoted(top));
    return NULL;
}

static const char *hint_not_shown(const struct run *run)
{
    strings names = words_near(run, MISSING);
    FOR_EACH(name, &names) {
        const char *path = path_real(path_join(run->plan.cwd, *name));
        const struct mount *over = plan_mount_over(&run->plan.mounts, path);
        if (strchr(*name, '/') && (!over || over->kind == MOUNT_PRIVATE) && path_exists(path) &&
            !path_within(run->plan.workspace, path))
            return arena_format(
                "%s is not shown in the jail: if the command should see it, add --ro %s", path,
                shell_quoted(path));
    }
    return NULL;
}

static bool is_reading_input(int proc, const char *pid, ino_t input)
{
    char call[256], *rest = NULL;
    struct stat file;
    if (read_file_at(proc, arena_format("%s/syscall", pid), call, sizeof call) <= 0 ||
        strtol(call, &rest, 10) != SYS_read || rest == call)
        return false;
    return fstatat(proc, arena_format("%s/fd/%ld", pid, strtol(rest, NULL, 16)), &file, 0) == 0 &&
           file.st_ino == input;
}

void note_waiting_for_input(struct run *run)
{
    struct stat input;
    strings pids = {0};
    AUTO_CLOSE proc = list_processes(run->limits.site, &pids);
    if (fstat(run->input.pipe, &input) < 0)
        return;
    FOR_EACH(pid, &pids)
        run->waited_for_input |= is_reading_input(proc, *pid, input.st_ino);
}

static const char *hint_input(const struct run *run)
{
    bool prompted = false;
    for (size_t i = 0; i < COUNT(run->streams); i++) {
        const char *text = buffer_text(&run->streams[i].pipeline.stored);
        prompted |= ends_with(text, "? ") || ends_with(text, ": ") || ends_with(text, "> ") ||
                    ends_with(text, "] ") || ends_with(text, ") ");
    }
    if (run->result.status != STATUS_TIMEOUT || (!run->waited_for_input && !prompted))
        return NULL;
    return "the command was waiting for input: pipe the answers in, add --no-stdin, or pass its "
           "own flag for running unattended, such as --yes";
}

void add_hint(struct run *run)
{
    static const char *(*const finders[])(const struct run *) = {
        hint_input,   hint_hidden,     hint_read_only, hint_overlay,
        hint_offline, hint_repository, hint_not_shown};
    for (size_t i = 0; run->result.exit_status && !run->result.error.message[0] &&
                       i < COUNT(finders) && !run->result.hints.count;
         i++) {
        const char *hint = finders[i](run);
        if (hint)
            APPEND(&run->result.hints, hint);
    }
}
