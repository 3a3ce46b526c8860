/*
 * How the namespaces isolation enforces a set of grants: mounts, Landlock rules, syscall filters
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
    MOUNT_PRIVATE, /* an empty, writable folder in memory */
    MOUNT_PROC,
    MOUNT_PTYS,
    MOUNT_DEVICE,    /* the host's device of that name */
    MOUNT_BIND,      /* the host's file or tree of that name */
    MOUNT_OVERLAY,   /* the same, with writes going to a layer */
    MOUNT_READ_ONLY, /* makes what is already there read-only */
    MOUNT_HIDE,      /* makes what is already there unreadable */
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
};

typedef struct {
    struct mount *items;
    size_t count, capacity;
    struct map by_path; /* 1 + the index of the one that wins it */
    size_t longest_path;
} mounts;

enum { PROXY_PORT = 61080 }; /* inside the jail; above the range that the kernel hands out */

/* What to execute. */
struct exec_args {
    strings argv, env;
    strings programs; /* the files that argv[0] may mean, in PATH's order */
};

struct plan {
    const struct grants *grants;
    struct exec_args command; /* the spec's; a job starts from a copy */
    const char *search_path;  /* PATH inside the jail */

    mounts mounts; /* parents first */
    bool scratch;  /* the workspace's layer ends with the run */
    const char *tmp_size;
    const char *uid_map, *gid_map;

    int landlock_abi;    /* 0 if Landlock is not used */
    strings executables; /* if there are any, Landlock lets nothing else be started */

    uint64_t launch_key;     /* see struct filter_options */
    filter filter;           /* the floor and the policy */
    filter notifying_filter; /* the same, with refusals sent to the supervisor to be named */
    bool needs_listener;     /* for more than naming refusals, so the run can't go on without it */

    strings notices; /* of what this host's kernel can't enforce */
};

/* With `notify_all`, every syscall goes to the supervisor, as `seccomp learn` needs. */
const struct plan *plan_build(const struct grants *grants, bool notify_all);

/* Whether the jail has nothing at that path, of the host's or of its own. It looks at no file. */
bool plan_lacks(const struct plan *plan, const char *path);
/* Whether a write there succeeds, be it to the host, a layer or a private folder. */
bool plan_can_write(const struct plan *plan, const char *path);
/* The files that a program's name may mean, by the jail's PATH. */
strings plan_places_for(const struct plan *plan, const char *program);
/* A copy of an environment, with one NAME=VALUE added or replaced. */
strings with_variable(const strings *env, const char *assignment);
