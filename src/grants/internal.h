/* The steps of grants_resolve, in the order that they run, and what they share. */
#pragma once

#include "base/path.h"
#include "grants/grants.h"

/* What one step leaves for a later one. */
struct resolver {
    bool only_compared;    /* see grants_resolve_profile */
    bool has_network;      /* the run, whose offline paths these are */
    strings config_paths;  /* files that shaped the run, to be protected */
    strings users_guards;  /* the paths of the user's own --protect and --reserve */
    strings beside_tools;  /* dot files in PATH folders, to be hidden */
    strings unreadable;    /* folders that could not be listed, to be refused */
    strings kernel_mounts; /* read when the first writable path needs them */

    const char *walked_from; /* the folder that was last searched for a deep glob */
    strings walked;          /* the paths below it that a glob may match */
    size_t entries_seen;
    bool walk_is_incomplete;
};

int resolve_workspace(struct grants *grants, struct error *error);
void resolve_any_workspace(struct grants *grants, const struct grants *run);
int resolve_env_files(struct grants *grants, struct error *error);
int resolve_programs(struct grants *grants, struct error *error);
int resolve_descriptors(struct grants *grants, struct error *error);
int resolve_syscalls(struct grants *grants, struct error *error);
int resolve_rootfs(struct grants *grants, struct error *error);
int resolve_shown_paths(struct grants *grants, struct error *error);
void resolve_toolchains(struct grants *grants);
void resolve_git_settings(struct grants *grants);
void resolve_repository(struct grants *grants);
int resolve_caches(struct grants *grants, struct error *error);
int resolve_protected_paths(struct grants *grants, struct error *error);
int resolve_hidden_paths(struct grants *grants, struct error *error);
int resolve_git_logins(struct grants *grants, struct error *error);

/* Grants a path with the links that lead to it, unless a command could have planted one of them. */
int show_resolved(struct grants *grants, const struct resolved *found, struct path_grant grant,
                  struct error *error);
/* An entry's path or pattern, without its leading - and with ${workspace} filled in. */
const char *entry_path(const struct grants *grants, const struct entry *entry);

/* For `required_by`: a run must refuse what the user set, but not what a built-in profile did. */
static inline const char *users_place(const struct entry *entry)
{
    return entry->origin.by_user ? entry->origin.place : NULL;
}

int expand_deep_glob(struct grants *grants, const char *pattern, strings *paths,
                     struct error *error);

/* Grants a copy of a settings file with only the keys that match one of these globs. */
void show_settings(struct grants *grants, const char *path, const strings *keys);
void resolve_authorities(struct grants *grants);
int check_rootfs_hides_nothing(const struct grants *grants, struct error *error);

/* credential_places.c: whether a real path is such a place, lies in one or holds one. */
bool meets_credentials(const struct grants *grants, const char *path);
