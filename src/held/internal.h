/*
 * What the files of this folder share. They keep this in the undo store:
 *
 *   held            the held changes
 *   accepted        content that may be on the host, one word for each
 *   jails/ID        the terms of a command that has processes, locked by its recorder
 *   news, news-ID   what the next command, or that one, is to tell
 *   judging         while the judge parses what commands wrote
 *   superseded/     earlier held versions of paths that were accepted
 *   copies/         the private copies, whose last scan is pinned/copies
 *   pinned/judged   see struct holder
 *   pinned/quiet    the workspace at the last time that no jail had processes
 */
#pragma once

#include "git/index.h"
#include "held/held.h"

#define JUDGED_SNAPSHOT "pinned/judged"
#define JUDGING_MARK "judging"
#define QUIET_SNAPSHOT "pinned/quiet"

enum { MOST_CONFIG_BYTES = 1 << 20 };

/* settle.c */
void rescan_if_written(struct holder *holder);

/* jails.c */
void read_jails(struct holder *holder, const char *ending);
void forget_lost_jails(const struct holder *holder);
void add_news(struct holder *holder, enum news_kind kind, const char *path, const char *text);
void post_news(const struct holder *holder);

/* list.c */
void read_held(struct holder *holder);
int save_held(struct holder *holder);
struct held_change *latest_held(const struct holder *holder, const char *path); /* or NULL */
void hold(struct holder *holder, struct edit edit, const char *why, bool in_copy);
void release_latest(struct holder *holder, const char *path);
bool is_undone(const struct held_change *held);
/* It has conflict markers, and git lists no conflict there, as after git merge --abort. */
bool is_past_conflict(const struct undo_store *store, const struct edit *held,
                      struct tracked_files *tracked);
const char *keep_superseded(const struct sides *sides,
                            const struct edit *held); /* where, or NULL */
bool is_accepted(struct holder *holder, const char *key);
void note_accepted(struct holder *holder, const char *key);
void note_taken_back(struct holder *holder, const struct edit *edit);
const char *removal_key(const struct edit *edit);
const char *version_key(const char *path, const struct version *version);

/* place.c: these follow no link, and return -1 with errno. */
/* Makes the path hold that version, in one step unless a folder is in the way. */
int place_version(const struct sides *sides, const char *path, const struct version *version);
int write_in_place(const struct sides *sides, const char *path, const struct version *version);
/* Takes a held change out of the workspace, whatever a command does to prevent that. */
void take_back(struct holder *holder, const struct edit *edit);

/* verdict.c */
struct ruling ruling_on(const struct holder *holder, const struct edit *edit);
const char *governed_folder(const char *path, struct ruling ruling);
/* With the files that it leads to in that snapshot, if it is a link. */
void accept_version(struct holder *holder, const struct snapshot *snapshot, const char *path,
                    const struct version *version);
void index_moves(struct holder *holder, const edits *list);
bool is_moved(const struct holder *holder, const struct edit *edit, struct ruling ruling);
/* NULL if the change may reach the host. Git's configuration is for settle_config. */
const char *why_held(struct holder *holder, const struct edit *edit, struct ruling ruling);
bool has_mask_for_secret(const struct undo_store *store, const struct edit *edit);

/* git_config.c */
struct config_change {
    const char *path;
    struct version host;
    const char *base, *text; /* what a command found, and what it left */
    bool in_copy;
    bool only_code; /* a key that runs nothing is left, and reported */
};

const char *config_text(const struct undo_store *store,
                        const struct version *version); /* or NULL */
/* Gives the host the harmless keys of a change, and holds the rest. */
void settle_config(struct holder *holder, const struct config_change *change);
/* The host's text with a held change on top. NULL if that change is no configuration's. */
const char *config_with_held(const struct holder *holder, const struct held_change *held,
                             const struct version *host);
bool is_named_like_former_remote(struct holder *holder, const struct edit *edit);
void accept_config_keys(struct holder *holder, const struct held_change *held);
struct version keep_config(struct holder *holder, const char *text, mode_t mode);

/* commits.c */
void note_commits(struct holder *holder, const edits *list);
bool is_in_trusted_commit(struct holder *holder, const char *path, const struct version *version);
void close_repositories(struct holder *holder);

/* tips.c */
struct tip {
    const char *id;
    bool is_jails;
};
typedef LIST(struct tip) tips;

/* For when the refs can't be read: the tips that are new at the next reading count as a jail's. */
void distrust_next_tips(const struct holder *holder, const char *git_folder);
/* The commits that refs have pointed to, in the order seen. It adds those of the workspace now, and
 * leaves in `made` the branches' new ones.  */
tips update_tips(const struct holder *holder, const char *git_folder, strings *made);
const char *head_in(const struct undo_store *store, const struct snapshot *snapshot,
                    const char *git_folder, const char *own_folder);

/* copies.c */
void sync_copies(struct holder *holder);
strings copied_paths(const struct undo_store *store);
edits glance_at_copies(const struct undo_store *store);
