/* What the files of this folder share. Calls without an error argument return -1 and leave errno.
 */
#pragma once

#include "base/map.h"
#include "git/index.h"
#include "undo/undo.h"

#define ABANDONED_RECORD "abandoned"

/* store.c */
int store_save(struct undo_store *store); /* `now` becomes `saved` */

/* stale.c: a flag for each node that may no longer be as the snapshot has it, or NULL if none. */
const bool *find_stale(const struct undo_store *store, const struct snapshot *snapshot,
                       int64_t room);

/* skip.c */
struct skipper {
    const struct undo_store *store;
    struct tracked_files tracked;
};

/* SKIPPED, with or without SKIPPED_GIT, or MIXED or 0, for a child of a folder with those flags. */
uint32_t skip_flags(struct skipper *skipper, uint32_t parent_flags, const char *path,
                    bool is_folder, bool was_recorded);

/* objects.c */
void note_unseen_writes(int file, struct version *version); /* sets RACY or IN_MEMORY */
/* Fills in `object`. Returns how many bytes the store has grown by. */
int64_t keep_file(int objects, int file, struct version *version);
bool same_index_entries(int objects, const char *path, const struct version *a,
                        const struct version *b);

/* adopted.c: marks the edits whose files are older than that time, and were not recorded then. */
void mark_adopted(const struct undo_store *store, edits *list, int64_t since_ns);

/* history.c */
int64_t store_clock_us(const struct undo_store *store);
const char *record_ended(const struct record *record); /* as `started` is written */
const char *new_record_name(const struct undo_store *store, const char *id);
int record_write(const struct undo_store *store, struct record *record, const edits *list);
int record_read(const struct undo_store *store, const struct record *record, edits *list,
                struct error *error);
bool edits_of_record(const strings *words, edits *list); /* false if it was cut short */
void record_remove(const struct undo_store *store, const struct record *record);
records all_records(const struct undo_store *store); /* in the order that they ended */
strings runs_of(const struct record *record);        /* its own ID, or those of a step's runs */
void note_unchanged(const struct undo_store *store, const char *id);
bool is_past_horizon(const struct undo_store *store, const char *id);

/* timeline.c */
struct segment {
    edits list;
    bool is_chosen, is_undo;
};
typedef LIST(struct segment) timeline; /* each change once, oldest first */

/* From the first change of the plan's runs to the present. Fails if they can't be told from others.
 */
int load_timeline(const struct undo_store *store, struct undo_plan *plan, timeline *segments,
                  struct error *error);

/* plan.c */
struct planner {
    const struct undo_store *store;
    struct undo_plan *plan;
    timeline segments;
    edits wanted;       /* `after` is what to make */
    struct map by_path; /* 1 + the index in `wanted` */
    strings conflicts;  /* paths that later work has changed too */
    strings overruled;  /* the same under --force */
    strings lost;       /* paths whose earlier version was not kept */
};

int plan_undo(const struct undo_store *store, struct undo_plan *plan, strings *conflicts,
              struct error *error);
struct version version_then(const struct planner *planner, const char *path); /* after the undo */
void want(struct planner *planner, const char *path, struct version version, bool hidden);

/* units.c: extends the plan, so that a git folder or a database is never left half undone. */
int plan_units(struct planner *planner, struct error *error);
