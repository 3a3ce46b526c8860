/*
 * Finds the files that the host will later run or obey, so that no command changes them unnoticed.
 * It follows links and asks git's configuration. It only ever narrows what a command may do, so it
 * can believe whatever it reads.
 */
#pragma once

#include <stdbool.h>

#include "base/error.h"
#include "base/map.h"

#define HOST_RUNS_INCOMPLETE                                                                       \
    "there are too many submodules, worktrees, includes or hooks to look at them all, so some "    \
    "are not protected"

enum host_use {
    HOST_RUNS,    /* a file, or a whole folder; it need not exist */
    HOST_FOLLOWS, /* a link on the way to one */
    HOST_RESUMES, /* a file that git itself rewrites as it works, and so can't be read-only */
    HOST_LISTS,   /* a glob, of which each new match would bring hooks of its own */
};

struct host_path {
    const char *path; /* with no link in the folders above */
    enum host_use use;
};

/* What matters here of a configuration file and those that it includes. */
struct git_commands {
    strings hook_folders, scripts;
    const char *work_tree;
};

struct host_runs {
    const char *workspace;
    LIST(struct host_path) paths;
    strings unreadable; /* paths that a folder's mode kept from being looked at */
    strings git_lists;  /* the ignore lists, hook folders and includes that a repository's own
                           settings name */
    bool incomplete;    /* there was too much to look at */

    struct map seen; /* paths; and for configuration files, 1 + the index in `configs` */
    LIST(struct git_commands) configs;
    /* What has been spent, since a repository chooses how much there is. */
    size_t path_bytes, config_bytes;
    int entries, git_folders;
};

/* Returns false, and sets `incomplete`, once the paths looked at add up to too much. */
bool host_runs_spend(struct host_runs *found, size_t bytes);
void host_runs_add(struct host_runs *found, const char *path, enum host_use use);
void host_runs_add_links(struct host_runs *found, const char *path); /* only those on the way */
/* What git would run or obey for work in this folder. */
void host_runs_add_git(struct host_runs *found, const char *folder);
/* The same for the workspace and these folders, from a helper that can only read files. */
int host_runs_ask_git(struct host_runs *found, const strings *folders, struct error *error);
