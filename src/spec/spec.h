/* What was asked for, from the built-in defaults, a profile, the environment and the flags. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

enum workspace_mode { WORKSPACE_RO, WORKSPACE_SCRATCH, WORKSPACE_STAGE, WORKSPACE_WRITE };

enum isolation { ISOLATION_AUTO, ISOLATION_NAMESPACES, ISOLATION_LANDLOCK };
enum injection_mode { INJECTION_FLAG, INJECTION_WITHHOLD, INJECTION_OFF };
enum archive_mode { ARCHIVE_MASKED, ARCHIVE_RAW, ARCHIVE_NONE };
enum limits_mode { LIMITS_AUTO, LIMITS_CGROUP, LIMITS_BEST_EFFORT };

#define WORKSPACE_VARIABLE "${workspace}"
#define HOME_VARIABLE "${home}" /* at the start of a value of --env */

enum { MOST_OPTIONS = 112 };

struct origin {
    const char *place; /* "--timeout", "app.ini:3"; NULL if never set */
    bool by_user;      /* not by a built-in profile */
    bool by_tsjail_sh, by_env_file;
    bool was_relative; /* a path, before it was made absolute */
};

struct entry {
    const char *value;
    struct origin origin;
};

typedef LIST(struct entry) entries;

/* Durations are in milliseconds, sizes in bytes, and NONE lifts a limit. */
struct spec {
    strings argv;
    const char *script; /* the text of -c */

    int isolation;
    const char *isolation_reason; /* why auto chose Landlock, or could not; else NULL */

    const char *workspace, *chdir;
    int workspace_mode;
    const char *stage;
    const char *rootfs, *user;
    entries exports;
    const char *export_to;
    int64_t export_size;
    bool whole_repository, hide_git_logins;
    entries ro, rw, hide, unhide, protect, reserve, system_paths, offline_paths, toolchains;
    entries caches, seeds, undo_skip;
    int64_t cache_size, undo_size, undo_file_size;
    bool undo, lock_protected;
    bool in_background; /* no option: a harness has started the command, and does not wait for it */

    entries env, env_files, secrets, secrets_from, keep_fds;
    bool no_stdin, tty, auto_tty;

    int64_t timeout, kill_after, idle_timeout;
    int64_t memory, cpus /* in thousandths */, pids, tmp_size, cpu_time, file_size, max_concurrent;
    int limits_mode;
    const char *cgroup;

    int64_t max_output, max_lines, result_fd;
    bool archive_all, merge_stderr, keep_ansi, no_redact, escape_ci, fence, raw, json, quiet;
    entries redact, redact_sets;
    int injection, archive;
    const char *schema;

    const char *session;
    bool persist, any_path;
    int64_t session_idle;

    const char *profile, *seccomp, *audit_db;
    entries ceilings;
    bool no_audit, dry_run;
    bool is_self_test; /* it runs only a probe of tsjail's own, which no ceiling is for */
    int names_from;    /* the first enum config_place in which a NAME is looked for */

    entries allow_hosts, allow_urls, credentials, host_ports, published;
    int64_t max_upload, max_download;
    bool ask_host, host_network, strip_cookies;

    entries policies;
    const char *approver;
    int64_t approval_timeout;
    bool confirm_changes, accept_risk;

    strings flags;   /* the command line's options, in a form that means the same in any folder */
    strings notices; /* about settings that are allowed, but may be mistakes */
    strings config_paths; /* files read as configuration, which a command must not change */
    struct origin origins[MOST_OPTIONS]; /* in the order of the option table */
};

struct origin spec_origin(const struct spec *spec, const char *option);
bool origin_is_flag(struct origin origin);
bool origin_is_caller(struct origin origin); /* a flag, or a variable that stands for one */
bool spec_user_set(const struct spec *spec, const char *option);
void spec_add_implied(struct spec *spec); /* once all else is set */
/* Refuses options that contradict each other, so that none is accepted and ignored. */
int spec_validate(const struct spec *spec, struct error *error);
bool spec_has_network(const struct spec *spec);
bool spec_reaches_hosts(const struct spec *spec); /* through the proxy */
bool spec_inspects_requests(const struct spec *spec);
strings spec_hosts(const struct spec *spec); /* each HOST[:PORT] that an option allows */
/* Those in effect. A built-in profile's is not, if it has no value or if --secret names it. */
entries spec_credentials(const struct spec *spec);
entries spec_callers_secrets(const struct spec *spec); /* the names of the variables to mask */
bool spec_is_credential(const struct spec *spec, const char *name);
const char *entry_name(const struct entry *entry); /* of NAME=VALUE */
bool spec_overlays_workspace(const struct spec *spec);
bool spec_records_undo(const struct spec *spec);
/* Whether changes to protected files are made and then held, and not refused. */
bool spec_holds_changes(const struct spec *spec);
const char *spec_stage_name(const struct spec *spec); /* NULL unless writes are staged */
const char *spec_session_name(const struct spec *spec);
const char *with_workspace(const char *path, const char *workspace); /* in place of ${workspace} */
const char *spec_audit_path(const struct spec *spec);

struct user {
    unsigned uid, gid;
};

bool parse_user(const char *text, struct user *user); /* without a GID, that is the UID too */
struct user spec_user(const struct spec *spec);       /* as the command sees itself */
const char *spec_user_name(const struct spec *spec);
const char *export_glob(const char *value); /* from a slash, and without a last ** */
