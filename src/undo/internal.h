/*
 * What the files of this folder share. STATE/undo/HASH-OF-WORKSPACE holds:
 *
 *   objects/AB/CD...   the content of a file, or the text of a link
 *   snapshot           the workspace at the last scan
 *   settings           those of that scan, as words
 *   running/ID         a run's request, locked by its recorder; ID.start is the snapshot before it
 *   records/END-ID     see history.c
 *   unchanged          the IDs of the latest runs that changed nothing
 *   horizon            the ID of the latest run whose record was dropped
 *   unfinished         the name of an undo's record, until that undo is complete
 *
 * and the journal of changes/swap.h. Whoever reads or writes it holds a lock on the folder.
 */
#pragma once

#include "base/map.h"
#include "base/text.h"
#include "undo/recorder.h"
#include "undo/snapshot.h"
#include "undo/undo.h"

struct undo_store {
    struct sides sides; /* the STAGED root is `objects` */
    struct undo_settings settings;
    struct snapshot now; /* from the last scan */
    bool is_before_run;  /* see is_unchecked in stale.c */
    bool has_drafts;     /* an undo has put its own files in the workspace */
};

/* One path's change. */
struct edit {
    const char *path;
    struct version before, after;
    bool hidden;
    bool trivial; /* git's index, with the same entries */
};
typedef LIST(struct edit) edits; /* a folder comes just before what it holds */

static inline bool is_in_git(const char *path)
{
    return equal(path, ".git") || starts_with(path, ".git/") || strstr(path, "/.git/");
}

/* store.c. Calls without an error argument, here and below, return -1 and leave errno. */
int store_enter(struct undo_store *store, const char *workspace, struct error *error);
int store_lock(struct undo_store *store, struct error *error); /* and tidies up after a kill */
void store_unlock(struct undo_store *store);
int store_scan(struct undo_store *store, struct error *error);     /* into `now`, and `snapshot` */
int store_catch_up(struct undo_store *store, struct error *error); /* that, and records it */
/* Returns the locked request. */
int store_begin_run(const struct undo_store *store, const struct undo_request *request);
/* Records how `now` differs from `start`, and leaves that in `list`. */
int store_end_run(const struct undo_store *store, const char *id, enum record_kind kind,
                  const struct snapshot *start, edits *list);
int write_words_at(int folder, const char *name, const strings *words); /* whole or not at all */
int read_words_at(int folder, const char *name, strings *words);

/* stale.c: a flag for each node that may no longer be as the snapshot has it, or NULL if none. */
const bool *find_stale(const struct undo_store *store, const struct snapshot *snapshot,
                       int64_t room);

/* scan.c. It returns `last` itself if nothing has changed. */
int scan_workspace(const struct undo_store *store, const struct snapshot *last,
                   struct snapshot *now, struct error *error);

/* objects.c */
const char *object_path(const struct version *version); /* in `objects`; NULL if it has none */
/* Fills in `object`. Returns how many bytes the store has grown by. */
int64_t keep_file(int objects, int file, struct version *version);
int64_t keep_link(int objects, const char *text, struct version *version);
bool object_is_whole(int objects, const struct version *version);
bool same_index_entries(int objects, const char *path, const struct version *a,
                        const struct version *b);

/* compare.c */
edits compare_snapshots(const struct undo_store *store, const struct snapshot *before,
                        const struct snapshot *after, const strings *hidden);
bool is_undoable(const struct edit *edit);
struct change change_from(const char *path, const struct version *host,
                          const struct version *wanted);

/* history.c */
int64_t store_clock_us(const struct undo_store *store);
const char *record_ended(const struct record *record); /* as `started` is written */
const char *new_record_name(const struct undo_store *store, const char *id);
int record_write(const struct undo_store *store, struct record *record, const edits *list);
int record_read(const struct undo_store *store, const struct record *record, edits *list,
                struct error *error);
void record_remove(const struct undo_store *store, const struct record *record);
void note_unchanged(const struct undo_store *store, const char *id);

/* plan.c. `wanted` is the undo's own record. */
int plan_undo(const struct undo_store *store, struct undo_plan *plan, edits *wanted,
              strings *conflicts, struct error *error);
struct version version_now(const struct undo_store *store, const char *path);

/* git_objects.c. Takes objects out of `wanted`, whose paths are in `by_path`; returns how many. */
size_t spare_git_objects(const struct undo_store *store, edits *wanted, const struct map *by_path);
bool is_in_git_objects(const char *path);

/* prune.c */
void prune_if_full(struct undo_store *store);
