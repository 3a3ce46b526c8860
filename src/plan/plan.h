/*
 * How an isolation enforces a set of grants: mounts, Landlock rules, syscall filters
 * and an environment, as plain data. Everything is decided here, before the clone, and a plan never
 * changes once it is built. jail/ only carries it out.
 */
#pragma once

#include <stdbool.h>
#include <sys/stat.h>

#include "grants/grants.h"

enum mount_kind {
    MOUNT_FOLDER,  /* an empty folder, to hold other things */
    MOUNT_LINK,    /* a symbolic link to `source` */
    MOUNT_TEXT,    /* a file that holds `source` */
    MOUNT_LATE,    /* a file that the proxy fills when it is first opened */
    MOUNT_PRIVATE, /* an empty, writable folder in memory */
    MOUNT_PROC,
    MOUNT_PTYS,
    MOUNT_DEVICE,    /* the host's device of that name */
    MOUNT_BIND,      /* the host's file or tree of that name, or at `source` */
    MOUNT_ALIAS,     /* the jail's own file at `source` */
    MOUNT_OVERLAY,   /* the same, with writes going to a layer */
    MOUNT_READ_ONLY, /* makes what is already there read-only */
    MOUNT_HIDE, /* makes what is already there unreadable, or covers it with the text of `source` */
    MOUNT_REWRITE,  /* in a scratch layer, replaces the file with one that holds `source` */
    MOUNT_REDIRECT, /* covers a file with a symbolic link to `source` */
    MOUNT_UNCOVER,  /* in a session's jail, takes away what an earlier command had mounted there */
};

struct mount {
    enum mount_kind kind;
    const char *path; /* absolute and free of links; the same inside as on the host */
    const char *source;
    bool is_folder, writable;
    bool create; /* whether to make its mount point, which is only ever done in the jail's own tmpfs
                  */
    bool optional; /* it may be gone by the time the jail is built */
    bool is_link;  /* a MOUNT_READ_ONLY on the link itself, which keeps it from being replaced */
    enum rank rank;
    bool is_socket;
};

typedef struct {
    struct mount *items;
    size_t count, capacity;
    struct map by_path; /* 1 + the index of the one that wins it */
    size_t longest_path;
} mounts;

/* What a rule of the landlock isolation allows, at its path and below. */
enum path_access {
    PATH_NONE,
    PATH_LIST, /* only the names in folders */
    PATH_READ,
    PATH_DEVICE, /* reading and writing, but no change to the file itself */
    PATH_WRITE,
};

struct path_rule {
    const char *path; /* absolute and free of links */
    enum path_access access;
    /* For PATH_LIST above a hidden folder, which the rule would let be listed too. Only the broker
     * gets the rule, and opens just this folder for the command. */
    bool by_broker;
};

enum { PROXY_PORT = 61080 }; /* inside the jail; above the range that the kernel hands out */

/* The caller's certificate authorities and the sandbox's own, as PEM and for Java. */
enum trust_file { TRUST_PEM, TRUST_JAVA, TRUST_FILES };

/* What to execute. */
struct exec_args {
    strings argv, env;
    strings programs; /* the files that argv[0] may mean, in PATH's order */
};

/* What the jail gets in place of a protected path, under --undo. */
struct cover {
    const char *path;
    const char *copy; /* a folder of the host's, or NULL to make the path read-only */
    /* If set, the copy is mounted here, and the path becomes a link to `config` in it. Git follows
     * that link when it replaces its configuration, as it could not with a mounted file. */
    const char *mount_point;
    const char *not_copied; /* a folder in it that stays the host's, read-only; or NULL */
};
typedef LIST(struct cover) covers;

struct plan {
    const struct grants *grants;
    struct exec_args command; /* the spec's; a job starts from a copy */
    const char *search_path;  /* PATH inside the jail */

    const char *workspace, *cwd, *home;   /* as the command sees them */
    const char *streams_folder;           /* a private, writable one, for a lasting shell's FIFOs */
    const char *trust_files[TRUST_FILES]; /* NULL unless requests are inspected */

    /* Parents first. Under Landlock, only the folders, links and files of the private folder. */
    mounts mounts;
    const covers *covers; /* NULL if every protected path is read-only */
    bool scratch;         /* the workspace's layer ends with the run */
    const char *tmp_size;
    const char *uid_map, *gid_map;

    const char *private_folder; /* on the host; NULL unless the isolation is Landlock */
    LIST(struct path_rule) rules;
    struct map rule_at; /* 1 + the index in `rules` */
    bool broker_lists;  /* some rule is `by_broker` */

    int landlock_abi;    /* 0 if Landlock is not used */
    strings executables; /* if there are any, Landlock lets nothing else be started */

    uint64_t launch_key;     /* see struct filter_options */
    filter filter;           /* the floor, the policy and, under Landlock, the mediation */
    filter notifying_filter; /* the same, with refusals sent to the supervisor to be named */
    bool needs_listener;     /* for more than naming refusals, so the run can't go on without it */

    bool notify_all; /* every syscall goes to the supervisor, as `seccomp learn` needs */

    strings notices; /* of what is not enforced */
};

struct plan_options {
    bool notify_all;
    const char *private_folder; /* of the session's jail, which exists already; or NULL */
};

/* Returns NULL if the isolation can't enforce a grant that is required. */
const struct plan *plan_build(const struct grants *grants, struct plan_options options,
                              struct error *error);

/* The same plan, with only these of the coverable paths covered. */
const struct plan *plan_with_covers(const struct plan *plan, const covers *list,
                                    struct error *error);

static inline bool plan_is_landlock(const struct plan *plan)
{
    return plan->private_folder;
}

/* What the rules of the landlock isolation allow at a path that has no link in it. */
enum path_access plan_access(const struct plan *plan, const char *path);
/* Under Landlock, --scratch works on a copy. These rename a path to the copy's, and back. */
const char *plan_inside(const struct plan *plan, const char *path);
const char *plan_outside(const struct plan *plan, const char *path);
/* With each argument and variable that is a path in the workspace renamed to the copy's. */
struct exec_args plan_command_inside(const struct plan *plan, struct exec_args command);

const struct mount *plan_mount_at(const mounts *list, const char *path); /* the winner, or NULL */
/* Whether the jail has nothing at that path, of the host's or of its own. It looks at no file. */
bool plan_lacks(const struct plan *plan, const char *path);
/* Whether a write there succeeds, be it to the host, a layer or a private folder. */
bool plan_can_write(const struct plan *plan, const char *path);
/* The files that a program's name may mean, by the jail's PATH. */
strings plan_places_for(const struct plan *plan, const char *program);
/* A copy of an environment, with one NAME=VALUE added or replaced. */
strings with_variable(const strings *env, const char *assignment);
