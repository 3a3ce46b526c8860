/*
 * What a command may read, write, reach and use. Grants say nothing of how they are enforced:
 * plan/ turns them into mounts and filters. Once resolved, they do not change.
 */
#pragma once

#include <stdbool.h>

#include "cache/cache.h"
#include "policy/rules.h"
#include "seccomp/analyse.h"
#include "spec/spec.h"
#include "trust/trust.h"

/* By these, tools are told of a file of certificate authorities. */
#define BUNDLE_VARIABLES                                                                           \
    "SSL_CERT_FILE NODE_EXTRA_CA_CERTS REQUESTS_CA_BUNDLE CURL_CA_BUNDLE PIP_CERT GIT_SSL_CAINFO " \
    "CARGO_HTTP_CAINFO NIX_SSL_CERT_FILE AWS_CA_BUNDLE DENO_CERT"

enum grant_kind {
    GRANT_HOST,      /* the host's file or tree */
    GRANT_LAYERED,   /* the same, with writes going to a stage or a scratch layer */
    GRANT_PROTECTED, /* read-only, inside a writable tree */
    GRANT_HIDDEN,    /* unreadable, with everything below it */
};

/* Who asked for a path. When two ask for the same one, the later in this list wins. */
enum rank {
    RANK_SKELETON, /* no grant: a file that every jail has of its own, such as /etc/passwd */
    RANK_TOOLCHAIN,
    RANK_SYSTEM,
    RANK_WORKSPACE,
    RANK_USER,
    RANK_PROTECT,
    RANK_CONFIG, /* as RANK_PROTECT, but --rw does not lift it */
    RANK_HIDE,
};

/* It covers everything below the path, down to the next grant. */
struct path_grant {
    enum grant_kind kind;
    const char *path; /* absolute, with no symbolic link in it */
    bool is_folder, writable;
    bool optional; /* the path may be gone by the time the jail is built */
    bool is_link;  /* it protects a link itself, so that the command can't replace it */
    enum rank rank;
    const char *required_by; /* what to blame if it can't be enforced; NULL if the run may go on */
    bool is_socket;
    bool is_coverable;    /* protected, but under --undo the jail may get a private copy of it */
    const char *stand_in; /* for a hidden file: the text that the command gets in its place */
};

/* A link on the way to a granted path, which the jail needs so that the path's usual name works. */
struct granted_link {
    const char *path, *target;
    enum rank rank;
};

/* A file that the command gets in place of one of the host's, with the harmless part of that. */
struct granted_text {
    const char *path, *text;
};

/* A folder of the private home that lasts. */
struct granted_cache {
    const char *path, *source; /* the second is where it is kept on the host */
};

/* A path whose change during a run is reported: see sandbox/changes.c. */
struct watched_path {
    const char *path;
    bool hidden, is_glob, read_only;
    bool is_recorded; /* it lies where --undo judges the changes */
};

struct grants {
    const struct spec *spec; /* for what an option grants outright: hosts, variables, limits */
    const char *checkout;    /* if set, a program below it is compared by its content */

    /* The rest is filled in by grants_resolve. */
    const char *workspace, *cwd, *home;
    const char *rootfs; /* which takes the place of the host's system and toolchains; or NULL */
    bool workspace_is_empty;   /* because the current folder holds the home folder */
    const char *git_folder;    /* the workspace's repository, or NULL */
    strings git_settings_lost; /* the user's that would change a result, and do not pass */
    strings other_worktrees; /* the .git files of that repository's worktrees that are not shown */

    LIST(struct path_grant) paths;
    struct map by_path; /* 1 + the index of the grant that wins each path */
    size_t longest_path;
    LIST(struct granted_link) links;
    LIST(struct granted_text) texts;
    LIST(struct granted_cache) caches;
    LIST(struct seed) seeds;
    strings variables; /* NAME=VALUE: the caller's, that name a granted path */
    entries env;       /* the spec's, with those of its --env-file */
    LIST(int) kept_fds;
    strings authorities; /* the certificate files by which the proxy verifies servers */
    const char
        *system_bundle; /* the host's usual such file; NULL if it has none, or none is needed */

    command_policies policies;
    filter syscalls; /* the policy alone, without the floor */
    struct trust trust;

    strings writable;        /* paths where writes reach the host, at once or through a stage */
    strings host_runs;       /* paths that the host later runs, which a stage holds back */
    strings unprotected;     /* those that --rw has taken off that list, or parts of them */
    strings protected_globs; /* the same, relative to the workspace and at any depth */
    strings hidden;          /* paths and globs that no review of a stage may show */
    strings audit_files;     /* the store lies in a shown tree, and must exist to be hidden */
    strings reserved;        /* folders that must exist to be protected */
    LIST(struct watched_path) watched;

    strings notices;
    struct resolver *resolver; /* NULL outside grants_resolve */
};

/*
 * Looks at the host to find what the spec's paths, globs and policy names mean. `rule_files` are
 * more configuration files, which the command must not change.
 */
int grants_resolve(struct grants *grants, const struct spec *spec, const strings *rule_files,
                   struct error *error);
/*
 * The same for a profile that is only compared, and may be hostile or meant for another host. What
 * can't be shown is left out, and no program or descriptor of it is looked at. If `run` is not
 * NULL, this takes its workspace.
 */
int grants_resolve_profile(struct grants *grants, const struct spec *spec, const struct grants *run,
                           struct error *error);
/* The workspace of a run in the folder `here`, if --workspace is not given. */
const char *default_workspace(const struct spec *spec, const char *here);
void grants_add(struct grants *grants, struct path_grant grant);

/* These go by the path's text alone, and look at no file. */

/* The grant that decides a path, or NULL if none does. */
const struct path_grant *grant_over(const struct grants *grants, const char *path);
bool grants_show(const struct grants *grants, const char *path);
/* Whether a write there reaches the host at once, and not only a layer. */
bool grants_write_through(const struct grants *grants, const char *path);

/* Whether a value has a login, a word such as "password", or anything that masking would hide. */
bool looks_secret(const char *text);
/* The settings in an INI or TOML text whose SECTION.KEY matches one of the globs. The keys of those
 * that look secret go to `withheld`. */
const char *wanted_settings(const char *text, const strings *keys, strings *withheld);

/* Finds the program of a --secret-from entry, and refuses one that a command could have written. */
int grants_secret_program(const struct grants *grants, const struct entry *entry,
                          struct host_program *program, struct error *error);
/* Loads a syscall policy by name, for analysis. NULL means the default one. */
int load_analysis(const char *policy_name, struct analysis *analysis, struct error *error);

strings credential_places(void); /* the usual ones; each is absolute, or starts with ~ */
