/*
 * One hint for a job that failed against a wall of the jail. Most come from the error messages that
 * output/clues.h finds. The command chooses that text, so a path in it is only compared with the
 * grants, and no hint advises showing a path that may hold credentials.
 */
#include <signal.h>
#include <string.h>
#include <sys/wait.h>

#include "base/escape.h"
#include "base/path.h"
#include "base/text.h"
#include "base/units.h"
#include "report/internal.h"

#define PRIVATE_PLACES "/etc /run /var/run /var/lib /var/spool /var/mail /proc /sys /dev /boot"
#define PRIVATE_WORDS                                                                              \
    "/.|key|secret|token|credential|passw|wallet|kubeconfig|/id_|.pem|.p12|.pfx|/snap"

bool safe_to_advise(const struct grants *grants, const char *path)
{
    strings places = split(PRIVATE_PLACES, " ");
    FOR_EACH(place, &places)
        if (path_within(path, *place) || path_within(*place, path))
            return false;
    bool is_a_home = path_within(grants->home, path) || equal(path, "/root") ||
                     equal(path, "/home") || equal(path_parent(path), "/home");
    return !is_a_home && !strpbrk(path, "*?[") && !text_mentions(path, PRIVATE_WORDS);
}

static bool seen(const struct facts *facts, enum symptom symptom)
{
    return has_symptom(&facts->output->clues, symptom);
}

static const char *hint_input(const struct facts *facts)
{
    enum stop_reason stopped = facts->ending.stop_reason;
    if ((stopped != STOP_DEADLINE && stopped != STOP_IDLE) ||
        (!facts->waited_for_input && !seen(facts, SYMPTOM_PROMPT)))
        return NULL;
    return "the command was waiting for input: pipe the answers in, add --no-stdin, or pass its "
           "own flag for running unattended, such as --yes";
}

static const char *limit_suggested(const struct facts *facts)
{
    const struct limit *of = facts->limits->of;
    if ((of[LIMIT_PIDS].by == BY_RLIMIT || of[LIMIT_PIDS].by == BY_KERNEL) &&
        (seen(facts, SYMPTOM_NO_PROCESS) ||
         (spec_user_set(facts->spec, "pids") && seen(facts, SYMPTOM_TRY_AGAIN))))
        return "pids";
    if (of[LIMIT_FILE_SIZE].by != BY_NONE &&
        (facts->ending.wait_status == W_EXITCODE(EXIT_SIGNAL_BASE + SIGXFSZ, 0) ||
         seen(facts, SYMPTOM_FILE_TOO_LARGE)))
        return "file-size";
    if (of[LIMIT_TMP_SIZE].by == BY_KERNEL && !facts->grants->writable.count &&
        seen(facts, SYMPTOM_NO_SPACE))
        return "tmp-size";
    return NULL;
}

static const char *hint_limit(const struct facts *facts)
{
    const char *option = limit_hit(facts) ? NULL : limit_suggested(facts);
    return option
               ? arena_format("the command may have reached its limit of --%s %s: raise it if the "
                              "work needs more",
                              option, option_text(facts, option))
               : NULL;
}

/* A grant of this kind that covers a path from a message of that symptom, or NULL. */
static const struct path_grant *grant_named(const struct facts *facts, enum symptom symptom,
                                            enum grant_kind kind)
{
    FOR_EACH(word, &facts->output->clues.words[symptom]) {
        const struct path_grant *over =
            grant_over(facts->grants, path_normal(facts->grants->cwd, *word));
        if (over && over->kind == kind)
            return over;
    }
    return NULL;
}

static const char *hint_hidden(const struct facts *facts)
{
    const struct path_grant *hidden = grant_named(facts, SYMPTOM_UNREADABLE, GRANT_HIDDEN);
    return hidden
               ? arena_format("%s is hidden on purpose, by --hide: work without it", hidden->path)
               : NULL;
}

const char *hint_protected(const struct facts *facts)
{
    const struct path_grant *grant = grant_named(facts, SYMPTOM_UNWRITABLE, GRANT_PROTECTED);
    if (!grant)
        return NULL;
    if (grant->is_link || grant->rank > RANK_PROTECT)
        return arena_format(
            "%s is protected, because the host relies on it: change it outside the jail",
            grant->path);
    if (grant->is_coverable && grant->is_folder && facts->recorded.is_judged &&
        !facts->spec->lock_protected)
        return arena_format("%s is protected, because the host acts on it later: make that change "
                            "outside the jail",
                            grant->path);
    return arena_format(
        "%s is protected, because the host acts on it later: to change it, add --rw %s",
        grant->path, shell_quoted(grant->path));
}

static bool is_read_only_elsewhere(const struct facts *facts, const char *path)
{
    const struct grants *grants = facts->grants;
    return !plan_can_write(facts->plan, path) && !path_within(path, grants->workspace) &&
           !(grants->git_folder && path_within(path, grants->git_folder));
}

static const char *word_read_only(const struct facts *facts, const char *path)
{
    const struct path_grant *over = grant_over(facts->grants, path);
    if (over && over->rank == RANK_USER)
        return arena_format("%s is read-only, by --ro: name it with --rw in place of that",
                            over->path);
    return arena_format(
        "%s is read-only: write under %s instead%s", path,
        plan_is_landlock(facts->plan) ? "$TMPDIR" : "/tmp",
        safe_to_advise(facts->grants, path_parent(path)) ? ", or allow its folder with --rw" : "");
}

static const char *hint_read_only(const struct facts *facts)
{
    if (!seen(facts, SYMPTOM_READ_ONLY) || plan_is_landlock(facts->plan))
        return NULL;
    FOR_EACH(word, &facts->output->clues.words[SYMPTOM_UNWRITABLE]) {
        const char *path = path_normal("/", *word);
        if (**word == '/' && is_read_only_elsewhere(facts, path))
            return word_read_only(facts, path);
    }
    if (facts->spec->workspace_mode == WORKSPACE_RO)
        return "the workspace is read-only: add --write, --stage NAME or --scratch";
    if (facts->spec->workspace_mode == WORKSPACE_STAGE &&
        !plan_can_write(facts->plan, facts->grants->workspace))
        return "this run was asked to only read the stage: run it again without that";
    return "that path is read-only: name it with --rw, in place of any --ro, or use --write to "
           "commit in a linked worktree";
}

static const char *hint_overlay(const struct facts *facts)
{
    if (!spec_overlays_workspace(facts->spec) || plan_is_landlock(facts->plan))
        return NULL;
    if (seen(facts, SYMPTOM_CROSS_DEVICE))
        return "a folder of the workspace can't be renamed in one step under --stage or --scratch: "
               "use mv, which copies it, or --write";
    if (seen(facts, SYMPTOM_OVERFLOW))
        return "a file of another owner or group can't be changed under --stage or --scratch: "
               "chown it on the host, or use --write";
    return NULL;
}

static const char *hint_offline(const struct facts *facts)
{
    if (seen(facts, SYMPTOM_REFUSED) && !seen(facts, SYMPTOM_OFFLINE) &&
        spec_reaches_hosts(facts->spec))
        return "if that server is outside the jail, only its allowed ports are open: add "
               "--allow-host NAME:PORT, or --host-port PORT if it is on this machine";
    if (facts->spec->host_network || !seen(facts, SYMPTOM_OFFLINE))
        return NULL;
    if (spec_reaches_hosts(facts->spec) && facts->spec->isolation == ISOLATION_LANDLOCK)
        return "allowed hosts are reached only through the proxy: make the tool use $HTTPS_PROXY "
               "or $TSJAIL_SOCKS_PROXY; one that can't needs --isolation namespaces";
    if (spec_reaches_hosts(facts->spec))
        return "a tool that uses no proxy reaches a host only by its name, over TCP, on a port "
               "that is allowed: "
               "add --allow-host NAME:PORT, or make it use $HTTPS_PROXY";
    return "the jail has no network: add --allow-host HOST for each host that the command needs";
}

/* The workspace names these folders, so only one with git's kind of name is advised. */
static const char *git_folder_named(const struct facts *facts, enum symptom symptom)
{
    FOR_EACH(word, &facts->output->clues.words[symptom]) {
        const char *path = path_normal("/", *word),
                   *inner = strstr(path, ".git/worktrees/") ?: strstr(path, ".git/modules/");
        path = ends_with(path, "/objects/pack") ? path_parent(path) : path;
        path = inner ? arena_copy_n(path, (size_t)(inner - path) + strlen(".git")) : path;
        const char *folder = ends_with(path, "/objects") ? path_parent(path) : path;
        const char *project = ends_with(folder, "/.git") ? path_parent(folder) : folder;
        if (**word == '/' && (folder != path || strstr(path_name(path), "git")) &&
            plan_lacks(facts->plan, path) && safe_to_advise(facts->grants, project))
            return path;
    }
    return NULL;
}

static const char *hint_git_elsewhere(const struct facts *facts)
{
    const char *objects = git_folder_named(facts, SYMPTOM_BORROWED_OBJECTS);
    const char *folder = git_folder_named(facts, SYMPTOM_NO_REPOSITORY);
    if (objects)
        return arena_format(
            "the repository borrows objects from another: if you know that one, add --ro %s",
            shell_quoted(objects));
    return folder ? arena_format(
                        "the repository's .git leads outside: if you know that folder, add %s %s",
                        facts->spec->workspace_mode == WORKSPACE_WRITE ? "--rw" : "--ro",
                        shell_quoted(folder))
                  : NULL;
}

/* As for <(...), which the caller's shell passes as /dev/fd/63. */
static const char *hint_descriptor(const struct facts *facts)
{
    int64_t number;
    FOR_EACH(word, &facts->output->clues.words[SYMPTOM_MISSING])
        if (starts_with(*word, "/dev/fd/") && parse_count(*word + strlen("/dev/fd/"), &number) &&
            number > 2)
            return arena_format("only descriptors 0 to 2 pass into the jail: add --keep-fd %s",
                                path_name(*word));
    return NULL;
}

static const char *hint_withheld(const struct facts *facts)
{
    return seen(facts, SYMPTOM_WITHHELD)
               ? "a filter or alias of your git settings may hold a secret, and so did not pass: "
                 "give it to git yourself, with git -c NAME=VALUE"
               : NULL;
}

static const char *hint_owner(const struct facts *facts)
{
    if (!seen(facts, SYMPTOM_OWNER))
        return NULL;
    return "the jail has one user, so no file can be given to another: add --env "
           "TAR_OPTIONS=--no-same-owner for tar, and run other programs under fakeroot";
}

static const char *hint_repository(const struct facts *facts)
{
    const char *top = facts->lookups.repository_top;
    if (seen(facts, SYMPTOM_BAD_GITFILE))
        return "the repository's other worktrees are not shown in the jail: name one with --ro or "
               "--rw";
    if (!top || equal(top, facts->grants->workspace) || path_within(facts->grants->home, top) ||
        path_within(top, "/etc"))
        return NULL;
    return facts->spec->workspace || facts->spec->whole_repository
               ? arena_format("the repository starts above the workspace: add --workspace %s",
                              shell_quoted(top))
               : "the repository starts above the workspace: add --whole-repository";
}

static const char *word_not_shown(const struct facts *facts, const char *path)
{
    if (!safe_to_advise(facts->grants, path))
        return arena_format("the host's %s, if there is one, is not shown in the jail: such "
                            "paths can hold credentials",
                            path);
    return arena_format("the host's %s, if there is one, is not shown in the jail: if the "
                        "command should see it, add --ro %s",
                        path, shell_quoted(path));
}

/* The host's path that a word means, were it a path. Under Landlock, ~ is a private folder. */
static const char *path_meant(const struct facts *facts, const char *word)
{
    const struct plan *plan = facts->plan;
    const char *path = plan_outside(plan, path_normal(plan->cwd, word));
    return path_within(path, plan->home)
               ? arena_format("%s%s", facts->grants->home, path + strlen(plan->home))
               : path;
}

static const char *hint_not_shown(const struct facts *facts)
{
    FOR_EACH(word, &facts->output->clues.words[SYMPTOM_MISSING]) {
        if (*word == facts->lookups.link_word)
            return facts->lookups.link_hint;
        if (strchr(*word, '/') && plan_lacks(facts->plan, path_meant(facts, *word)))
            return word_not_shown(facts, path_meant(facts, *word));
    }
    return NULL;
}

static bool is_in_shared_tmp(const char *path)
{
    strings folders = split("/tmp /var/tmp /dev/shm", " ");
    return strings_contain(&folders, path) || strings_contain(&folders, path_parent(path));
}

/* Landlock gives the same error for a path that is read-only as for one that is not granted. */
static const char *hint_landlock(const struct facts *facts)
{
    const struct plan *plan = facts->plan;
    if (!plan_is_landlock(plan) || !seen(facts, SYMPTOM_UNREADABLE))
        return NULL;
    FOR_EACH(word, &facts->output->clues.words[SYMPTOM_UNREADABLE]) {
        const char *path = path_normal(plan->cwd, *word);
        if (*word == facts->lookups.link_word)
            return facts->lookups.link_hint;
        if (!strchr(*word, '/') || plan_can_write(plan, path))
            continue;
        if (plan_lacks(plan, path) && is_in_shared_tmp(path))
            return arena_format("%s is the host's under the landlock isolation: use $TMPDIR", path);
        if (plan_lacks(plan, path) || path_within(path_parent(plan->workspace), path))
            return word_not_shown(facts, path);
        if (is_read_only_elsewhere(facts, path))
            return word_read_only(facts, path);
    }
    if (facts->ending.wait_status == W_EXITCODE(EXIT_REFUSED, 0)) /* a shell's "not executable" */
        return NULL;
    if (plan->scratch)
        return "under the landlock isolation --scratch works on a copy, and the workspace's own "
               "path is read-only: write below $PWD, or use --write";
    return facts->spec->workspace_mode == WORKSPACE_RO
               ? "the workspace is read-only: add --write or --scratch"
               : NULL;
}

const char *find_hint(const struct facts *facts, const struct report *report)
{
    /* The first that has something to say wins. */
    static const char *(*const finders[])(const struct facts *) = {
        hint_input,      hint_withheld, hint_limit,    hint_hidden,        hint_protected,
        hint_read_only,  hint_overlay,  hint_offline,  hint_git_elsewhere, hint_repository,
        hint_descriptor, hint_owner,    hint_landlock, hint_not_shown};
    const char *hint = hint_refused_host(facts);
    /* An error brings its own fix, and a guess from the output would only compete with it. */
    for (size_t i = 0; !hint && !report->error.message[0] && i < COUNT(finders); i++)
        hint = finders[i](facts);
    return hint;
}
