/* Every option. Their defaults are in profiles/default.ini. */
#include <limits.h>
#include <string.h>

#include "base/text.h"
#include "base/units.h"
#include "spec/options.h"

static int check_variable(const char *value, struct error *error)
{
    if (value[0] != '=' && strcspn(value, " \t\n") >= strcspn(value, "="))
        return 0;
    error_set(error, "\"%s\" does not start with a variable's name", value);
    return with_hint(error, "write NAME or NAME=VALUE, with no space in between");
}

static int check_name(const char *value, struct error *error)
{
    if (is_plain_name(value))
        return 0;
    /* The value is not repeated: it may be the secret itself. */
    error_set(error, "that is not a variable's name");
    return with_hint(error, "export the secret, and give only its name");
}

static int check_secret_from(const char *value, struct error *error)
{
    const char *equals = strchr(value, '=');
    if (equals && is_plain_name(arena_copy_n(value, (size_t)(equals - value))) &&
        equals[1 + strspn(equals + 1, " \t")])
        return 0;
    error_set(error, "\"%s\" is not NAME=PROGRAM", value);
    return with_hint(error, "write it as in 'TOKEN=gh auth token'");
}

static int check_credential(const char *value, struct error *error)
{
    const char *equals = strchr(value, '=');
    if (equals && equals[1] && is_plain_name(arena_copy_n(value, (size_t)(equals - value))))
        return 0;
    error_set(error, "that is not NAME=HOST"); /* it may be the secret itself */
    return with_hint(
        error, "export the token, and write its name and its host, as in NAME=api.example.org");
}

static int check_glob(const char *value, struct error *error)
{
    if (!strstr(value, "**"))
        return 0;
    error_set(error, "%s has **, but a glob matches within one folder", value);
    return with_hint(error, "write one for each depth, as in *.pem and */*.pem");
}

static int check_no_glob(const char *value, struct error *error)
{
    if (!strchr(value, '*') || value[0] == '/')
        return 0;
    error_set(error, "%s is a glob", value);
    return with_hint(error, "name each folder");
}

static int check_deep_glob(const char *value, struct error *error)
{
    const char *deep = strstr(value, "/**/");
    if (strstr(value, "**") == (deep ? deep + 1 : NULL) &&
        (!deep || (deep[4] && !strstr(deep + 3, "**"))))
        return 0;
    error_set(error, "%s has a ** that does not stand for folders, or has two", value);
    return with_hint(error, "write it once, before the rest, as in **/*.pem");
}

static int check_undo_skip(const char *value, struct error *error)
{
    if (!strchr("/~$", *value) && !starts_with(value, "../") &&
        !strstr(value + (starts_with(value, "**/") ? 3 : 0), "**"))
        return 0;
    error_set(error, "%s is not a name, or a path from the top of the workspace", value);
    return with_hint(error, "write it as in dist, '*.log' or ./web/build");
}

static int check_export(const char *value, struct error *error)
{
    const char *glob = arena_format("/%s", value);
    if (!strchr("/~$", *value) && !strstr(arena_format("%s/", glob), "/../") &&
        check_deep_glob(export_glob(value), error) == 0)
        return 0;
    error_set(error, "%s is not a path from the top of the workspace, with at most one **/", value);
    return with_hint(error, "write it as in dist, 'build/*.deb' or '**/*.xml'");
}

static int check_user(const char *value, struct error *error)
{
    if (parse_user(value, &(struct user){0}))
        return 0;
    error_set(error, "\"%s\" is not UID or UID:GID", value);
    return with_hint(error, "give numbers, as in 1000:1000");
}

static int check_port(const char *value, struct error *error)
{
    int64_t port;
    if (parse_count(value, &port) && port > 0 && port < 65536)
        return 0;
    error_set(error, "\"%s\" is not a port", value);
    return with_hint(error, "give a number from 1 to 65535");
}

static int check_stage(const char *value, struct error *error)
{
    if (is_plain_name(value))
        return 0;
    error_set(error, "\"%s\" is not a name for a stage", value);
    return with_hint(error, "use up to 64 letters, digits and ._-");
}

static int check_toolchain(const char *value, struct error *error)
{
    const char *colon = value[0] == ':' ? NULL : strchr(value, ':');
    strings items = split(colon ? colon + 1 : "", " \t");
    bool applies_once = value[0] == '-' && value + 1 + strspn(value + 1, " \t") == colon,
         fits = colon;
    FOR_EACH(item, &items)
        fits &= **item == '^'
                    ? !strstr(*item, "..") && (!strchr(*item, '/') || ends_with(*item, "]"))
                    : !applies_once || strchr("/~$", **item);
    if (fits)
        return 0;
    error_set(error, "\"%s\" is not a toolchain rule", value);
    return with_hint(error, "write MARKER: PATH..., as in node: ../lib/node_modules; ^ takes a "
                            "plain name, and - no relative path");
}

static int check_descriptor(const char *value, struct error *error)
{
    int64_t number;
    if (parse_count(value, &number) && number > 2 && number < INT_MAX)
        return 0;
    error_set(error, "\"%s\" is not a descriptor to pass", value);
    return with_hint(error, "give a number from 3 up");
}

/* `wider_` is a parameter, so that a row which leaves it out does not compile. */
#define OPTION(name_, argument_, kind_, field, wider_, help_)                                      \
    .name = (name_), .argument = (argument_), .kind = OPTION_##kind_,                              \
    .offset = offsetof(struct spec, field), .wider = WIDER_##wider_, .help = (help_)

/* clang-format off */
const struct option options[] = {
    {OPTION("workspace", "DIR", TEXT, workspace, IF_CHANGED, "The folder to show, at its own path; the current one if not given"),
     .traits = IS_PATH | CALLERS_CHOICE | PER_COMMAND, .heading = "Files"},
    {OPTION("whole-repository", NULL, SWITCH, whole_repository, WITH_MORE, "In a git repository, show all of it, and start in the current folder"), .traits = CALLERS_CHOICE | PER_COMMAND},
    {OPTION("chdir", "DIR", TEXT, chdir, NEVER, "Start the command in this folder, or not at all"), .traits = IS_PATH},
    {OPTION("workspace-mode", "ro|scratch|stage|write", CHOICE, workspace_mode, WITH_MORE, "What happens to writes in the workspace")},
    {OPTION("scratch", NULL, MODE, workspace_mode, NEVER, "Writes to the workspace succeed, and vanish with the run"), .least = WORKSPACE_SCRATCH},
    {OPTION("stage", "NAME", TEXT, stage, NEVER, "Writes go to a layer, to review and then apply or discard"),
     .traits = SETS_MODE, .least = WORKSPACE_STAGE, .check = check_stage},
    {OPTION("write", NULL, MODE, workspace_mode, NEVER, "Writes reach the workspace"), .least = WORKSPACE_WRITE, .traits = WRITES_TO_HOST},
    {OPTION("ro", "PATH", LIST, ro, WITH_MORE, "Show one more path, read-only; -PATH may be absent"),
     .traits = IS_PATH | MAY_BE_ABSENT | PER_COMMAND, .check = check_glob, .harmless = WORKSPACE_VARIABLE},
    {OPTION("rw", "PATH", LIST, rw, WITH_MORE, "Show one more path, writable; -PATH may be absent"),
     .traits = WRITES_TO_HOST | IS_PATH | MAY_BE_ABSENT, .check = check_glob},
    {OPTION("hide", "PATH", LIST, hide, WITH_LESS, "Make a path unreadable; -PATH may be absent; **/GLOB is at any depth of the workspace"),
     .traits = IS_PATH | MAY_BE_ABSENT | IS_GUARD | RESTRICTS | ANY_DEPTH, .check = check_deep_glob},
    {OPTION("unhide", "GLOB", LIST, unhide, WITH_MORE, "An exception to --hide"), .traits = IS_PATH | ANY_DEPTH, .check = check_deep_glob},
    {OPTION("hide-git-logins", NULL, SWITCH, hide_git_logins, WITH_LESS, "Show each checkout's settings without the token that CI leaves in them, and of your own git settings only your name")},
    {OPTION("protect", "GLOB", LIST, protect, WITH_LESS, "A workspace path that the host runs: read-only under --write, held back by apply and by --undo"),
     .traits = IS_GUARD | RESTRICTS, .check = check_glob},
    {OPTION("reserve", "DIR", LIST, reserve, WITH_LESS, "A protected folder that is made if it is missing, so that no command can make it"),
     .traits = IS_GUARD, .check = check_no_glob},
    {OPTION("toolchain", "'MARKER: PATH...'", LIST, toolchains, WITH_MORE, "What else to show for a PATH folder in which MARKER exists"),
     .check = check_toolchain, .traits = PER_COMMAND},
    {OPTION("system-path", "PATH", LIST, system_paths, WITH_MORE, "A part of the system to show, read-only, if it exists"),
     .traits = IS_PATH | PER_COMMAND},
    {OPTION("offline-path", "PATH", LIST, offline_paths, WITH_MORE, "The same for a package cache, but only to a run that has no network to fill its own"),
     .traits = IS_PATH | PER_COMMAND},
    {OPTION("rootfs", "DIR", TEXT, rootfs, IF_CHANGED, "Take the system from an unpacked image, and not from the host"), .traits = IS_PATH},
    {OPTION("export", "GLOB", LIST, exports, WITH_MORE, "Copy these plain files out of a --scratch run, at their paths from the workspace"),
     .traits = WRITES_TO_HOST | CALLERS_CHOICE | PER_COMMAND, .check = check_export},
    {OPTION("export-to", "DIR", TEXT, export_to, WITH_MORE, "Where they go"), .traits = IS_PATH | PER_COMMAND, .needs = "export"},
    {OPTION("export-size", "SIZE", SIZE, export_size, WITH_MORE, "The most that they may hold together"), .traits = PER_COMMAND, .needs = "export"},

    {OPTION("env", "NAME[=VALUE]", LIST, env, WITH_MORE, "Set a variable, or pass the caller's; NAME may be a glob"),
     .check = check_variable, .heading = "Environment and input", .traits = PER_COMMAND},
    {OPTION("env-file", "FILE", LIST, env_files, WITH_MORE, "Set the variables of a file of NAME=VALUE lines"), .traits = IS_PATH | NAMES_TEXT | PER_COMMAND},
    {OPTION("user", "UID[:GID]", TEXT, user, IF_CHANGED, "The ids that the command sees as its own; its rights stay yours"), .traits = CALLERS_CHOICE, .check = check_user},
    {OPTION("secret", "NAME", LIST, secrets, IF_CHANGED, "Pass the caller's variable, and mask its value in what is shown and stored"),
     .check = check_name},
    {OPTION("secret-from", "NAME=PROGRAM", LIST, secrets_from, IF_CHANGED, "The same, with a value that a host program prints for this run"),
     .check = check_secret_from},
    {OPTION("no-stdin", NULL, SWITCH, no_stdin, WITH_LESS, "Give the command empty input"), .traits = PER_COMMAND},
    {OPTION("tty", NULL, SWITCH, tty, WITH_MORE, "A terminal of its own, relayed to yours; implies --raw, and no default deadline"), .traits = PER_COMMAND},
    {OPTION("auto-tty", NULL, SWITCH, auto_tty, WITH_MORE, "The same, but only if the input is a terminal"), .traits = PER_COMMAND},
    {OPTION("keep-fd", "N", LIST, keep_fds, WITH_MORE, "Pass one more descriptor"), .check = check_descriptor, .traits = PER_COMMAND},

    {OPTION("session", "ID", TEXT, session, NEVER, "A label that groups audit rows, and names the jail of --persist"),
     .variable = "TSJAIL_SESSION", .heading = "Sessions, caches and undo"},
    {OPTION("persist", NULL, SWITCH, persist, WITH_MORE, "Runs with one session and workspace share a jail, with its private files and processes")},
    {OPTION("session-idle", "DURATION", DURATION, session_idle, WITH_MORE, "End that jail once it has had no command for so long"),
     .least = 1, .needs = "persist", .traits = PER_COMMAND},
    {OPTION("any-path", NULL, SWITCH, any_path, WITH_MORE, "Join that jail whatever PATH is now, and get the toolchains of its first run"), .traits = CALLERS_CHOICE | PER_COMMAND},
    {OPTION("cache", "PATH", LIST, caches, WITH_MORE, "A folder of the private home that lasts between this workspace's runs, and never reaches yours"),
     .traits = WRITES_TO_HOST | IS_PATH},
    {OPTION("seed", "PATH", LIST, seeds, WITH_MORE, "Copy your own files at this path into the cache that covers it, and again when they change"),
     .traits = WRITES_TO_HOST | IS_PATH, .check = check_glob},
    {OPTION("cache-size", "SIZE", SIZE, cache_size, WITH_MORE, "Room in one workspace's caches together"), .least = 64 * KIB, .needs = "cache"},
    {OPTION("undo", NULL, SWITCH, undo, WITH_LESS, "With --write: record what the run changes, so that tsjail undo can take it back, and hold what the host would run"), .traits = PER_COMMAND},
    {OPTION("lock-protected", NULL, SWITCH, lock_protected, WITH_LESS, "Keep protected files read-only under --undo too, where a change to one is otherwise held"), .needs = "undo"},
    {OPTION("undo-skip", "GLOB", LIST, undo_skip, WITH_MORE, "What that record leaves out, unless git tracks it: a name at any depth, or a path such as ./build"),
     .needs = "undo", .traits = PER_COMMAND, .check = check_undo_skip},
    {OPTION("undo-file-size", "SIZE", SIZE, undo_file_size, WITH_LESS, "It also leaves out larger files, except in .git"), .traits = PER_COMMAND, .needs = "undo"},
    {OPTION("undo-size", "SIZE", SIZE, undo_size, WITH_LESS, "Room for one workspace's record; its present files may fill half"), .traits = PER_COMMAND, .least = 64 * KIB, .needs = "undo"},

    {OPTION("timeout", "DURATION", DURATION, timeout, WITH_MORE, "Wall-clock deadline: SIGTERM, then SIGKILL"),
     .least = 1, .heading = "Limits", .traits = PER_COMMAND},
    {OPTION("kill-after", "DURATION", DURATION, kill_after, WITH_MORE, "Time from SIGTERM to SIGKILL; 0 sends SIGKILL alone"),
     .traits = NEVER_NONE | PER_COMMAND},
    {OPTION("idle-timeout", "DURATION", DURATION, idle_timeout, WITH_MORE, "Deadline counted from the last output"), .least = 1, .traits = PER_COMMAND},
    {OPTION("memory", "SIZE", SIZE, memory, WITH_MORE, "Memory of the whole jail"), .least = MIB},
    {OPTION("cpus", "N", THOUSANDTHS, cpus, WITH_MORE, "Cores' worth of CPU; 0.5 is half a core"), .least = 10, .most = 100000000},
    {OPTION("pids", "N", COUNT, pids, WITH_MORE, "Processes and threads at once"), .least = 1, .most = 4000000},
    {OPTION("tmp-size", "SIZE", SIZE, tmp_size, WITH_MORE, "Room in the private temporary folders and home folder together"),
     .least = 64 * KIB},
    {OPTION("cpu-time", "DURATION", DURATION, cpu_time, WITH_MORE, "CPU time of the whole jail"), .least = 1},
    {OPTION("file-size", "SIZE", SIZE, file_size, WITH_MORE, "Size of any one file that the command writes")},
    {OPTION("max-concurrent", "N", COUNT, max_concurrent, WITH_MORE, "Runs at once with this option; others wait, at most for their timeout"),
     .least = 1, .most = 100000, .traits = PER_COMMAND},
    {OPTION("limits", "auto|cgroup|best-effort", CHOICE, limits_mode, WITH_MORE, "When to refuse a run: auto, if a limit of yours is not enforced; cgroup, unless cgroups enforce all; best-effort, never"),
     .tightest_first = "cgroup|auto|best-effort"},
    {OPTION("cgroup", "DIR", TEXT, cgroup, WITH_MORE, "A delegated cgroup v2 folder to make the run's group in"),
     .traits = IS_PATH | CALLERS_CHOICE, .variable = "TSJAIL_CGROUP"},

    {OPTION("max-output", "SIZE", SIZE, max_output, WITH_MORE, "Bytes shown of each stream: its head and its tail"),
     .least = 64, .most = 256 * MIB, .heading = "Output", .traits = PER_COMMAND},
    {OPTION("max-lines", "N", COUNT, max_lines, WITH_MORE, "Lines shown of each stream"), .least = 1, .traits = PER_COMMAND},
    {OPTION("merge-stderr", NULL, SWITCH, merge_stderr, NEVER, "One stream, in the order written")},
    {OPTION("keep-ansi", NULL, SWITCH, keep_ansi, WITH_MORE, "Keep colours"), .traits = PER_COMMAND},
    {OPTION("no-redact", NULL, SWITCH, no_redact, WITH_MORE, "Mask nothing in what is shown; --mask undoes it"), .inverse = "mask", .traits = PER_COMMAND},
    {OPTION("redact", "REGEX", LIST, redact, WITH_LESS, "Mask what this PCRE2 pattern matches too"), .traits = IS_PATTERN | RESTRICTS | PER_COMMAND},
    {OPTION("redact-set", "NAME|FILE", LIST, redact_sets, WITH_LESS, "Mask by one more set of rules, such as private-ip"),
     .traits = IS_NAME_OR_FILE | RESTRICTS | PER_COMMAND},
    {OPTION("injection", "flag|withhold|off", CHOICE, injection, WITH_MORE, "What to do with text that looks like instructions to a model"),
     .tightest_first = "withhold|flag|off", .traits = PER_COMMAND},
    {OPTION("escape-ci", NULL, SWITCH, escape_ci, WITH_LESS, "Break up lines that a CI runner would take for its own commands"), .traits = PER_COMMAND},
    {OPTION("schema", "FILE", TEXT, schema, WITH_LESS, "stdout must be JSON that fits this JSON Schema"), .traits = IS_PATH | NAMES_TEXT | PER_COMMAND},
    {OPTION("fence", NULL, SWITCH, fence, WITH_LESS, "Wrap output in markers that the command cannot forge"), .traits = PER_COMMAND},
    {OPTION("archive", "masked|raw|none", CHOICE, archive, WITH_MORE, "What is kept of output that was cut"),
     .tightest_first = "none|masked|raw", .traits = PER_COMMAND},
    {OPTION("archive-all", NULL, SWITCH, archive_all, WITH_LESS, "Keep it even if nothing was cut"), .traits = PER_COMMAND},
    {OPTION("raw", NULL, SWITCH, raw, WITH_MORE, "Output byte for byte and at once"), .traits = PER_COMMAND},
    {OPTION("json", NULL, SWITCH, json, NEVER, "Print the result as one line of JSON, and nothing else")},
    {OPTION("result-fd", "N", COUNT, result_fd, WITH_MORE, "Write the result to this descriptor, so that output can stream"),
     .traits = FLAG_ONLY | PER_COMMAND, .least = 3, .most = 1 << 20},
    {OPTION("quiet", NULL, SWITCH, quiet, NEVER, "No notices or hints; errors still print")},

    {OPTION("allow-host", "HOST[:PORT]", LIST, allow_hosts, WITH_MORE, "Reach this host, or *.DOMAIN, through a proxy; ports 80 and 443 if none is given"),
     .heading = "Network", .traits = OPENS_NETWORK},
    {OPTION("allow-url", "'METHODS URL'", LIST, allow_urls, IF_CHANGED, "Allow only such requests to that host, as in 'GET,HEAD https://example.org/pkg/*'"), .traits = OPENS_NETWORK},
    {OPTION("credential", "NAME=HOST[:PORT]", LIST, credentials, IF_CHANGED, "Allow HOST; NAME holds a placeholder, which the proxy replaces in request headers to HOST alone"),
     .check = check_credential, .traits = OPENS_NETWORK},
    {OPTION("ask-host", NULL, SWITCH, ask_host, WITH_MORE, "Ask the approver about each host that is not allowed"), .traits = OPENS_NETWORK},
    {OPTION("max-upload", "SIZE", SIZE, max_upload, WITH_MORE, "Bytes sent to allowed hosts, in all"), .needs = "allow-host"},
    {OPTION("max-download", "SIZE", SIZE, max_download, WITH_MORE, "Bytes received from allowed hosts, in all"), .needs = "allow-host"},
    {OPTION("strip-cookies", NULL, SWITCH, strip_cookies, WITH_LESS, "Drop Set-Cookie from plain HTTP replies"), .needs = "allow-host"},
    {OPTION("host-port", "PORT", LIST, host_ports, WITH_MORE, "Offer this port of the host's loopback on the jail's"), .check = check_port, .traits = OPENS_NETWORK},
    {OPTION("publish", "PORT", LIST, published, WITH_MORE, "Offer this port of the jail's loopback on the host's"), .check = check_port, .traits = OPENS_NETWORK},
    {OPTION("host-network", NULL, SWITCH, host_network, WITH_MORE, "Share the host's network"), .traits = OPENS_NETWORK},

    {OPTION("profile", "NAME|FILE", TEXT, profile, NEVER, "A file of these options"),
     .traits = FLAG_ONLY | IS_NAME_OR_FILE, .variable = "TSJAIL_PROFILE", .heading = "Policy and audit"},
    {OPTION("ceiling", "FILE", LIST, ceilings, WITH_LESS, "A profile that the run may not exceed; /etc/tsjail/ceiling.ini always is one"),
     .traits = IS_PATH | NAMES_TEXT | NEVER_CLEARED | PER_COMMAND, .variable = "TSJAIL_CEILING"},
    {OPTION("isolation", "auto|namespaces|landlock", CHOICE, isolation, WITH_MORE, "What walls the jail is made of; auto takes Landlock where the host forbids namespaces"),
     .tightest_first = "namespaces|auto|landlock"},
    {OPTION("seccomp", "NAME|FILE", TEXT, seccomp, IF_CHANGED, "The syscall policy, in Docker's JSON"), .traits = IS_NAME_OR_FILE},
    {OPTION("policy", "NAME|FILE", LIST, policies, IF_CHANGED, "Command rules, for every program that starts in the jail"), .traits = IS_NAME_OR_FILE | RESTRICTS},
    {OPTION("approver", "WHO", TEXT, approver, WITH_MORE, "Who answers an ask: tty, a program's path, fd:N, deny or allow-all"),
     .traits = IS_NAME_OR_FILE | PER_COMMAND, .harmless = "deny"},
    {OPTION("approval-timeout", "DURATION", DURATION, approval_timeout, NEVER, "How long to wait for an answer"), .least = 1},
    {OPTION("confirm-changes", NULL, SWITCH, confirm_changes, WITH_LESS, "Ask before a run that can change the host, and before applying a stage"), .traits = PER_COMMAND},
    {OPTION("accept-risk", NULL, SWITCH, accept_risk, WITH_MORE, "Needed with --approver allow-all"), .traits = FLAG_ONLY | CALLERS_CHOICE | PER_COMMAND},
    {OPTION("audit-db", "FILE", TEXT, audit_db, IF_CHANGED, "The audit store; $XDG_STATE_HOME/tsjail/audit.db if not given"),
     .traits = IS_PATH | CALLERS_CHOICE | PER_COMMAND},
    {OPTION("no-audit", NULL, SWITCH, no_audit, WITH_MORE, "Write no audit row"), .traits = PER_COMMAND},
    {OPTION("dry-run", NULL, SWITCH, dry_run, NEVER, "Print the resolved plan and run nothing")},
    {0},
};
/* clang-format on */

_Static_assert(COUNT(options) <= MOST_OPTIONS, "struct spec has an origin for each option");
