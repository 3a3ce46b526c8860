/* Everything about a jail, decided before the clone, as plain data. */
#pragma once

#include <stdbool.h>
#include <sys/stat.h>

#include "seccomp/analyse.h"
#include "spec/spec.h"
#include "trust/trust.h"

enum mount_kind {
    MOUNT_FOLDER,  /* an empty folder, to hold other things */
    MOUNT_LINK,    /* a symbolic link to `source` */
    MOUNT_TEXT,    /* a file that holds `source` */
    MOUNT_PRIVATE, /* an empty, writable folder in memory */
    MOUNT_PROC,
    MOUNT_PTYS,
    MOUNT_DEVICE,  /* the host's device of that name */
    MOUNT_BIND,    /* the host's file or tree of that name */
    MOUNT_OVERLAY, /* the same, with writes going to a layer */
    MOUNT_SEAL,    /* makes what is already there read-only */
    MOUNT_HIDE,    /* makes what is already there unreadable */
};

/* Which mount wins a path that two ask for. */
enum rank {
    RANK_SKELETON,
    RANK_TOOLCHAIN,
    RANK_SYSTEM,
    RANK_WORKSPACE,
    RANK_USER,
    RANK_PROTECT,
    RANK_CONFIG, /* as RANK_PROTECT, but --rw does not lift it */
    RANK_HIDE,
};

struct mount {
    enum mount_kind kind;
    const char *path; /* absolute and free of links; the same inside as on the host */
    const char *source;
    bool is_folder, writable;
    bool create;   /* its mount point, which is only ever done in the jail's own tmpfs */
    bool optional; /* it may be gone by the time the jail is built */
    bool is_link;  /* a MOUNT_SEAL on the link itself, which keeps it from being replaced */
    enum rank rank;
};

typedef struct {
    struct mount *items;
    size_t count, capacity;
    struct map by_path; /* 1 + the index of the one that wins it */
    size_t longest_path;
} mounts;

/* A protected or hidden path, as it was when it was last looked at. */
struct watched {
    const char *path;
    bool hidden, is_glob, sealed;
    uint64_t stamp; /* 0 if it was absent */
};

enum watched_change { WATCHED_SAME, WATCHED_CREATED, WATCHED_CHANGED };
/* A change to a protected path is reported once. */
enum watched_change watched_look(struct watched *watched);

enum { PROXY_PORT = 61080 }; /* inside the jail; above the range that the kernel hands out */

struct plan {
    strings argv, env;
    strings programs; /* where argv[0] may be, in PATH's order */
    const char *cwd, *home, *user;
    const char *workspace;
    bool workspace_is_empty; /* because the current folder holds too much to show unasked */

    bool scratch, host_network;
    const char *git_folder; /* the workspace's repository, or NULL */
    LIST(struct watched) watched;

    struct trust trust;
    strings writable;          /* paths where writes reach the host, at once or through a stage */
    strings host_runs, hidden; /* absolute; what a stage must hold back. The second may be globs */
    strings protected_globs;   /* the same, from the workspace, and at any depth */

    /* Gathered along the way. */
    strings config_paths, beside_tools, unreadable, kernel_mounts;
    struct map variables; /* 1 + the index in `env`, by name */

    mounts mounts; /* parents first */
    const char *tmp_size;
    const char *uid_map, *gid_map;
    LIST(int) kept_fds;

    int landlock_abi;    /* 0 if it is not used */
    strings executables; /* if there are any, Landlock lets nothing else be started */
    uint64_t launch_key;
    bool needs_listener; /* for more than naming denials, so the run can't go on without */
    filter filter;       /* the floor and the policy */
    filter named_filter; /* the same, with refusals sent to the supervisor */

    strings audit_files; /* the store is in a shown tree, so these must exist to be hidden */
    strings notices;
};

/* In two steps, since the caller needs `trust` to find the programs that go in `files_read`. */
int plan_begin(const struct spec *spec, struct plan *plan, struct error *error);
/* `files_read` is configuration besides the profiles, which the command must not change either. */
int plan_build(const struct spec *spec, const strings *files_read, struct plan *plan,
               struct error *error);

/* NULL means the default policy. */
int load_analysis(const char *policy_name, struct analysis *analysis, struct error *error);

/* The mount that a path of the jail falls under, or NULL for the bare root. */
const struct mount *plan_mount_over(const mounts *list, const char *path);
/* Whether the host's file of that name can be seen in the jail. */
bool plan_shows(const struct plan *plan, const char *path);
bool plan_is_writable(const struct plan *plan, const char *path); /* so that the host sees it */
/* Whether the jail has nothing of the host's at that path, going by its letters alone. */
bool plan_lacks(const struct plan *plan, const char *path);
strings plan_places_for(const struct plan *plan, const char *program); /* by the jail's PATH */
int usable_landlock_abi(void);                                         /* 0 for none */
void plan_set_variable(struct plan *plan, const char *assignment);
const char *plan_variable(const struct plan *plan, const char *name);
