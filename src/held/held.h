/*
 * Keeps out of a workspace what a command wrote and the host would act on. Under --undo writes are
 * direct, so the judge of changes/judge.h is asked about each scan's changes, and what it names is
 * taken back and held until the user accepts it.
 *
 * A scan can't tell who wrote. So where a mount can cover a protected path, the jail gets a private
 * copy of it, or can only read it, and a change on the host is then the user's.
 */
#pragma once

#include "base/map.h"
#include "changes/judge.h"
#include "held/news.h"
#include "undo/store.h"

enum cover_kind {
    COVER_NONE, /* git must be free to replace it, so its changes are judged afterwards */
    COVER_READ_ONLY,
    COVER_FOLDER,
    COVER_CONFIG,          /* a link to a copy that is mounted in the copy of the hooks */
    COVER_CONFIG_NO_HOOKS, /* the same, with a mount point of its own */
    COVER_KINDS,
};

/* What one command's processes can do. All paths are on the host's side. */
struct terms {
    const char *id;
    bool in_foreground; /* a command runs, and not only background processes */
    struct guarded guarded;
    strings exempt; /* paths that they can't write, or that --rw has let them write */
    strings hidden; /* globs of what no diff may show */
};

struct held_change {
    struct edit edit; /* from the host's version to the command's */
    const char *why, *run;
    bool in_copy; /* jails see it in their private copy */
};
typedef LIST(struct held_change) held_changes; /* of several for one path, the last is the latest */

/* It lives for one turn at a locked store. */
struct holder {
    struct undo_store *store;
    held_changes list;
    struct map latest; /* by path: 1 + the index in `list`. An entry with no `why` is gone */
    bool list_changed;

    LIST(struct terms) jails; /* that live, or whose recorder has died unseen */
    const char *run;          /* the ID of the command that has just ended, or NULL */
    const char *running;      /* that of one in the foreground, or NULL */
    struct guarded guarded;   /* of all of them */
    strings hidden;           /* the same */
    struct judge judge;
    struct snapshot judged;     /* the workspace when its changes were last judged */
    const struct node *settled; /* those of a later snapshot that is now wholly judged, or NULL */
    bool is_marked, trusts_no_parser; /* see mark_judging */

    struct map accepted; /* read when it is first needed */
    bool has_read_accepted, wrote_workspace;
    bool took_back;     /* a change that was on the host already */
    bool has_set_aside; /* a held version that a command replaced */
    struct map moved;   /* see is_moved in verdict.c */
    LIST(struct repository *) repositories;
    news_list news;
    strings superseded; /* files in which held_accept has kept earlier versions */
};

/* settle.c */
const char *commits_folder(void); /* which a holder writes to, beside the store */
/* After store_scan. `ending` is the ID of a command that has just ended, or NULL. */
void holder_begin(struct holder *holder, struct undo_store *store, const char *ending);
/* Judges and holds what jails have changed, and brings `now` and the private copies up to date. */
void holder_settle(struct holder *holder);
int holder_end(struct holder *holder, struct error *error); /* after store_advance */
/* Needs no lock. Whether holder_settle has something to do that can't wait, and that it has not
 * seen when `*seen` was last set. */
bool held_needs_attention(const struct undo_store *store, uint64_t *seen);
/* For a configuration whose cover was gone for a moment. `clean` is its text before that. */
void holder_judge_again(struct holder *holder, const char *path, const char *clean);

/* jails.c */
int jail_register(const struct undo_store *store, const struct terms *terms); /* returns its lock */
void jail_unregister(const struct undo_store *store, const char *id);
int jail_set_foreground(const struct undo_store *store, const char *id, bool in_foreground);
/* Takes paths out of the `exempt` of the jails that live now. A later cover does not put them back,
 * since a process may have opened the path meanwhile. */
void note_exposed(const struct undo_store *store, const strings *paths);
news_list take_news(const struct holder *holder, const char *id); /* after holder_end */

/* copies.c */
/* Chooses a cover for each path, and makes the copies. */
enum cover_kind *choose_covers(struct holder *holder, const strings *paths);
const char *copy_folder(const char *store_folder, const char *path, enum cover_kind kind);
const char *config_mount_point(const char *path,
                               enum cover_kind kind); /* the copy is `config` there */

/* list.c */
/* For a verb: store_reopen, holder_begin and holder_settle. */
int holder_open(struct holder *holder, const char *workspace, struct error *error);
int holder_close(struct holder *holder, struct error *error);               /* and unlocks */
held_changes held_under(const struct holder *holder, const strings *paths); /* none means all */
/* Takes one change for each path. */
int held_accept(struct holder *holder, const held_changes *latest, bool forced,
                struct error *error);
void held_drop(struct holder *holder, const char *path);
/* Fails if an undo would bring back what was held, as one of only some overlapping runs could. */
int held_check_undo(struct holder *holder, const edits *planned, struct error *error);
/* Gives a command back the held steps of a stopped rebase. They are held again when it ends. */
void held_lend_rebase_steps(struct holder *holder);
/* What an undo wrote is no command's work, and jails no longer see what those runs had held. */
void held_note_undo(struct holder *holder, const strings *runs, const edits *written);
