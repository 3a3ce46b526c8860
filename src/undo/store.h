/*
 * A workspace's undo store. STATE/undo/HASH-OF-WORKSPACE holds:
 *
 *   objects/AB/CD...   the content of a file, or the text of a link
 *   snapshot           the workspace at the last scan
 *   settings           those of that scan, as words
 *   repository         the path of its git folder, if that lies outside
 *   running/ID         a run's request, locked by its recorder; ID.start is the snapshot before it
 *   pinned/            more snapshots whose objects must stay
 *   records/END-ID     see history.c
 *   unchanged          the IDs of the latest runs that changed nothing
 *   horizon            the ID of the latest run whose record was dropped
 *   unfinished         the name of an undo's record, until that undo is complete
 *   abandoned          the record of an undo that was killed halfway
 *   ballast            room that is given up when the disk is full
 *
 * and the files of changes/swap.h and held/internal.h. Whoever writes there locks the folder.
 * Calls without an error argument return -1 and leave errno.
 */
#pragma once

#include "base/map.h"
#include "base/text.h"
#include "changes/change.h"
#include "undo/snapshot.h"

struct undo_settings {
    int64_t store_size, file_size;
    strings skipped; /* the globs of --undo-skip */
    strings ignored; /* tsjail's own files, from the workspace */
};

enum scan_depth {
    SCAN_ALL,
    SCAN_BEFORE_RUN, /* it looks at only one of git's loose objects in each folder */
    SCAN_GLANCE,     /* it stores nothing, and of files looks only at those that may be settings */
};

struct undo_store {
    struct sides sides; /* the STAGED root is `objects` */
    struct undo_settings settings;
    struct snapshot saved; /* as it was on disk when the store was locked, or last advanced */
    struct snapshot now;   /* from the latest scan */
    enum scan_depth depth;
    struct map must_keep; /* paths that a scan stores even without room */
    bool run_has_held;    /* so it gets a record, even if it has left no change */
    bool has_drafts;      /* an undo has put its own files in the workspace */
};

/* One path's change. */
struct edit {
    const char *path;
    struct version before, after;
    bool hidden;
    bool trivial; /* git's index, with the same entries */
    bool adopted; /* what it holds now came out of a folder that is not recorded */
};
typedef LIST(struct edit) edits; /* a folder comes just before what it holds */

/* store.c */
const char *undo_stores_folder(void);
const char *undo_store_folder(const char *workspace); /* it may not exist */
bool undo_has_store(const char *workspace);
/* Opens the store for a run, and makes it if it is new. `repository` may be NULL. */
int store_enter(struct undo_store *store, const char *workspace, const char *repository,
                struct error *error);
/* Opens a store that exists, with the settings of its last scan. It locks it, confines this process
 * with sides_confine, and scans. */
struct undo_store *store_reopen(const char *workspace, const char *also, struct error *error);
int store_lock(struct undo_store *store, struct error *error); /* and tidies up after a kill */
void store_unlock(struct undo_store *store);
/* Brings `now` up to date. What it can't store counts as not kept, and then it fails. */
int store_scan(struct undo_store *store, struct error *error);
void store_reserve_room(const struct undo_store *store);         /* for when the disk is full */
int store_pin(const struct undo_store *store, const char *name); /* links `saved` there */
int write_words_at(int folder, const char *name, const strings *words); /* whole or not at all */
int read_words_at(int folder, const char *name, strings *words);
/* Whether the process that made and locked this file still lives. */
bool is_locked_at(int folder, const char *name);

/* runs.c */
struct run_request {
    const char *id, *command, *session;
    strings hidden; /* paths and globs: no diff may show what lies at or below these */
};

/* Saves `now`, and records how it differs from `saved` as the work of whoever was running. */
int store_advance(struct undo_store *store, struct error *error);
/* After store_advance. Returns the locked request. */
int store_begin_run(const struct undo_store *store, const struct run_request *request);
/* In place of store_advance. Leaves all of the run's changes in `list`. */
int store_end_run(struct undo_store *store, const char *id, edits *list, struct error *error);

/* scan.c. It returns `last` itself if nothing has changed. */
int scan_workspace(const struct undo_store *store, const struct snapshot *last,
                   struct snapshot *now, struct error *error);

/* links.c: gives a copy of its own to each file that has another name outside the workspace, or in
 * one of the `read_only` paths. Returns how many there were. */
int64_t split_hard_links(const struct undo_store *store, const strings *read_only,
                         struct error *error);

/* objects.c */
const char *object_path(const struct version *version); /* in `objects`; NULL if it has none */
int read_object(const struct undo_store *store, const struct version *version, size_t limit,
                struct buffer *content);
/* NULL if it is not kept, is over the limit, or holds a NUL. */
const char *object_text(const struct undo_store *store, const struct version *version,
                        size_t limit);
/* Fills in `object` and `size`. Returns how many bytes the store has grown by. */
int64_t keep_text(int objects, const char *text, struct version *version);
/* Stores a file that the scan left out, whatever the room. Call restore_modes afterwards. */
int keep_unrecorded(struct undo_store *store, const char *path, struct version *version);
/* Whether a file of that size has that content. Allocates nothing. */
bool holds_object(int objects, int file, const struct version *version);
bool object_is_whole(int objects, const struct version *version);

/* compare.c */
edits compare_snapshots(const struct undo_store *store, const struct snapshot *before,
                        const struct snapshot *after, const strings *hidden);
/* The same, but a path that was skipped and is recorded now counts as new. Of a skipped folder, it
 * lists only that it is new, and what has changed in its git folders. */
edits compare_for_judge(const struct undo_store *store, const struct snapshot *before,
                        const struct snapshot *after);
bool is_undoable(const struct edit *edit);
struct change change_from(const char *path, const struct version *host,
                          const struct version *wanted);
struct change change_for_patch(const struct edit *edit);
/* The outermost git folder that holds a path, going by names. NULL if there is none. */
const char *git_folder_of(const char *path);
bool is_in_git_objects(const char *path); /* also those of submodules and of LFS */

/* history.c: an edit as words, for a file of them. */
enum { EDIT_WORDS = 4 };
void append_edit_words(strings *words, const struct edit *edit);
struct edit edit_from_words(const char *const *words);

/* prune.c. The objects of `needed` stay too. */
void prune_if_full(struct undo_store *store, const edits *needed);
