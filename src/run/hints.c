/*
 * One hint for a run that failed against a wall of the jail. The kernel keeps no record of such
 * refusals, so they are read from the command's own error messages. The command chooses that text,
 * so a path in it is compared with the plan, and never looked up outside what the jail shows.
 */
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/escape.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "git/layout.h"
#include "run/parts.h"
#include "spec/options.h"

#define READ_ONLY                                                                                  \
    "Read-only file system|EROFS|readonly database|Device or resource busy|could not write config"
#define UNREADABLE "Permission denied|EACCES"
#define MISSING "No such file|not found|ENOENT|does not exist|cannot find"
#define OFFLINE                                                                                    \
    "Could not resolve|Couldn't resolve|name resolution|Name or service not known|"                \
    "unable to resolve|Network is unreachable|ENETUNREACH|EAI_AGAIN| "                             \
    "ENOTFOUND|'ENOTFOUND|UnknownHost|"                                                            \
    "failed to lookup address|no such host"

#define NO_PROCESS                                                                                 \
    "fork: retry|fork: Resource temporarily|Cannot fork|can't start new thread|"                   \
    "unable to create native thread"

#define PRIVATE_PLACES "/etc /run /var/run /var/lib /var/spool /var/mail /proc /sys /dev /boot"
#define PRIVATE_WORDS                                                                              \
    "/.|key|secret|token|credential|passw|wallet|kubeconfig|/id_|.pem|.p12|.pfx|/snap"

enum { MOST_PATHS_TRIED = 64 };

static bool output_mentions(const struct run *run, const char *texts)
{
    return text_mentions(buffer_text(&run->streams[0].pipeline.stored), texts) ||
           text_mentions(buffer_text(&run->streams[1].pipeline.stored), texts);
}

bool safe_to_advise(const struct plan *plan, const char *path)
{
    strings places = split(PRIVATE_PLACES, " ");
    FOR_EACH(place, &places)
        if (path_within(path, *place) || path_within(*place, path))
            return false;
    bool is_a_home = path_within(plan->home, path) || equal(path, "/root") ||
                     equal(path, "/home") || equal(path_parent(path), "/home");
    return !is_a_home && !strpbrk(path, "*?[") && !text_mentions(path, PRIVATE_WORDS);
}

/* In "prog: file: message", the first word is whoever printed the line. */
static void add_words(strings *found, const char *line)
{
    strings words = split(line, " \t'\"`:,;()[]");
    const char *colon = strchr(line, ':');
    for (size_t i = colon && strchr(colon + 1, ':');
         i < words.count && found->count < MOST_PATHS_TRIED; i++)
        if (strlen(words.items[i]) < PATH_MAX)
            APPEND(found, words.items[i]);
}

/* The words of the lines that hold one of these texts. */
static strings words_near(const struct run *run, const char *texts)
{
    strings found = {0};
    for (size_t i = COUNT(run->streams); i-- && output_mentions(run, texts);) {
        strings lines = split(buffer_text(&run->streams[i].pipeline.stored), "\n");
        FOR_EACH(line, &lines)
            if (found.count < MOST_PATHS_TRIED && text_mentions(*line, texts))
                add_words(&found, *line);
    }
    return found;
}

static const struct mount *mount_named(const struct run *run, const char *texts,
                                       enum mount_kind kind)
{
    strings names = words_near(run, texts);
    FOR_EACH(name, &names) {
        const struct mount *over =
            plan_mount_over(&run->plan.mounts, path_normal(run->plan.cwd, *name));
        if (over && over->kind == kind && !path_within(over->path, "/proc"))
            return over;
    }
    return NULL;
}

static const char *hint_hidden(const struct run *run)
{
    const struct mount *hidden = mount_named(run, UNREADABLE, MOUNT_HIDE);
    return hidden
               ? arena_format("%s is hidden on purpose, by --hide: work without it", hidden->path)
               : NULL;
}

static const char *hint_sealed(const struct run *run)
{
    const struct mount *sealed = mount_named(run, READ_ONLY, MOUNT_SEAL);
    if (!sealed)
        return NULL;
    if (sealed->is_link || sealed->rank > RANK_PROTECT)
        return arena_format(
            "%s is protected, because the host relies on it: change it outside the jail",
            sealed->path);
    return arena_format(
        "%s is protected, because the host acts on it later: to change it, add --rw %s",
        sealed->path, shell_quoted(sealed->path));
}

static bool is_other_read_only_path(const struct plan *plan, const char *path)
{
    const struct mount *over = plan_mount_over(&plan->mounts, path);
    return !(over && over->writable) && !path_within(path, plan->workspace) &&
           !(plan->git_folder && path_within(path, plan->git_folder));
}

static const char *hint_read_only(const struct run *run)
{
    if (!output_mentions(run, "Read-only file system|EROFS|readonly database"))
        return NULL;
    strings names = words_near(run, READ_ONLY);
    FOR_EACH(name, &names) {
        const char *path = path_normal("/", *name);
        if (**name == '/' && is_other_read_only_path(&run->plan, path))
            return arena_format("%s is read-only: write under /tmp instead%s", path,
                                safe_to_advise(&run->plan, path_parent(path))
                                    ? ", or allow its folder with --rw"
                                    : "");
    }
    if (run->spec->workspace_mode == WORKSPACE_RO)
        return "the workspace is read-only: add --write, --stage NAME or --scratch";
    if (run->spec->workspace_mode == WORKSPACE_STAGE &&
        !plan_mount_over(&run->plan.mounts, run->plan.workspace)->writable)
        return "this run was asked to only read the stage: run it again without that";
    return "that path is read-only: allow it with --rw PATH, or use --write to commit in a linked "
           "worktree";
}

static const char *limit_suggested(const struct run *run)
{
    const struct limit *of = run->limits.of;
    if ((of[LIMIT_PIDS].by == BY_RLIMIT || of[LIMIT_PIDS].by == BY_KERNEL) &&
        (output_mentions(run, NO_PROCESS) ||
         (spec_user_set(run->spec, "pids") &&
          output_mentions(run, "Resource temporarily unavailable|EAGAIN"))))
        return "pids";
    if (of[LIMIT_FILE_SIZE].by != BY_NONE &&
        (run->result.exit_code == EXIT_SIGNAL_BASE + SIGXFSZ ||
         output_mentions(run, "File too large|File size limit exceeded")))
        return "file-size";
    return of[LIMIT_TMP_SIZE].by != BY_NONE && !run->plan.writable.count &&
                   output_mentions(run, "No space left on device")
               ? "tmp-size"
               : NULL;
}

static const char *hint_limit(const struct run *run)
{
    const char *option = run->result.limit_hit ? NULL : limit_suggested(run);
    return option
               ? arena_format("the command may have reached its limit of --%s %s: raise it if the "
                              "work needs more",
                              option, option_values(run->spec, option_named(option)).items[0].value)
               : NULL;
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
    if (output_mentions(run, "invalid gitfile format"))
        return "the repository's other worktrees are not shown in the jail: name one with --ro or "
               "--rw";
    const char *top =
        output_mentions(run, "not a git repository") ? git_top_above(run->plan.workspace) : NULL;
    return top && !equal(top, run->plan.workspace) && !path_within(run->plan.home, top) &&
                   !path_within(top, "/etc")
               ? arena_format("the repository starts above the workspace: add --workspace %s",
                              shell_quoted(top))
               : NULL;
}

int open_shown_folder(const struct plan *plan, const char *path)
{
    return plan_shows(plan, path) ? open_no_links(AT_FDCWD, path, O_PATH | O_DIRECTORY, 0) : -1;
}

/* It reads only links that the command could read too. */
static bool leads_out(const struct plan *plan, const char *path)
{
    enum { MOST_HOPS = 4 };
    for (int links = 0; links < MOST_HOPS; links++) {
        AUTO_CLOSE folder = open_shown_folder(plan, path_parent(path));
        const char *text = folder < 0 ? NULL : read_link(folder, path_name(path));
        if (!text)
            break;
        if (plan_lacks(plan, path = path_normal(path_parent(path), text)))
            return true;
    }
    return false;
}

const char *hint_link_out(const struct plan *plan, const char *name)
{
    strings places = plan_places_for(plan, name);
    APPEND(&places, name);
    FOR_EACH(place, &places)
        if (leads_out(plan, path_normal(plan->cwd, *place)))
            return arena_format(
                "%s is a link to something that the jail does not show: see where it leads, and "
                "if the command should have that, name it with --ro",
                path_normal(plan->cwd, *place));
    return NULL;
}

static const char *hint_not_shown(const struct run *run)
{
    const struct plan *plan = &run->plan;
    strings names = words_near(run, MISSING);
    FOR_EACH(name, &names) {
        const char *path = path_normal(plan->cwd, *name);
        const char *hint = hint_link_out(plan, *name);
        if (hint)
            return hint;
        if (!strchr(*name, '/') || !plan_lacks(plan, path))
            continue;
        if (!safe_to_advise(plan, path))
            return arena_format("the host's %s, if there is one, is not shown in the jail: such "
                                "paths can hold credentials",
                                path);
        return arena_format("the host's %s, if there is one, is not shown in the jail: if the "
                            "command should see it, add --ro %s",
                            path, shell_quoted(path));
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
    AUTO_CLOSE proc = list_processes(run->limits.proc, &pids);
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
        hint_input,   hint_limit,   hint_hidden,     hint_sealed,   hint_read_only,
        hint_overlay, hint_offline, hint_repository, hint_not_shown};
    for (size_t i = 0; run->result.exit_status && !run->result.error.message[0] &&
                       i < COUNT(finders) && !run->result.hints.count;
         i++) {
        const char *hint = finders[i](run);
        if (hint)
            APPEND(&run->result.hints, hint);
    }
}
