/*
 * --undo. The workspace is scanned before and after each run. Each version of a file is kept once,
 * under its hash, and the difference between the two scans is the run's record. internal.h has the
 * layout of the store.
 */
#pragma once

#include <stdint.h>

#include "changes/change.h"

enum record_kind {
    RECORD_RUN,
    RECORD_LATE, /* a run whose end was not seen, so that it holds later changes too */
    RECORD_UNDO,
    RECORD_BETWEEN, /* what changed while no command ran */
    RECORD_KINDS,
};

extern const char *const record_kinds[RECORD_KINDS];

struct record {
    const char *file, *id, *started, *command;
    enum record_kind kind;
    int64_t change_count;
};
typedef LIST(struct record) records;

struct undo_store;

const char *undo_stores_folder(void);
bool undo_has_store(const char *workspace);
/* Locks the store, confines this process as sides_confine does, and records what has changed. */
struct undo_store *undo_open(const char *workspace, bool writes_workspace, struct error *error);
int undo_clear(const char *workspace, struct error *error);
records undo_records(const struct undo_store *store); /* in the order that they ended */

/* Adds the record of a run, or of "last"; with `since`, also those of all later runs and undos. */
int undo_choose(const struct undo_store *store, const char *run, bool since, records *chosen,
                struct error *error);

struct undo_plan {
    records chosen;
    strings excepted; /* paths to leave as they are */
    bool forced;      /* it replaces later versions too */
    /* Filled in by undo_prepare. */
    changes changes;
    strings left_out; /* changes that were not kept */
    strings occupied; /* new folders that stay, because they hold something else too */
    size_t spared;    /* git objects that stay, because later work may need them */
};

/* Fails on a conflict. It changes nothing. */
int undo_prepare(struct undo_store *store, struct undo_plan *plan, struct error *error);
/* `id` is for its own record. */
int undo_apply(struct undo_store *store, const struct undo_plan *plan, const char *id,
               struct error *error);

/* What the run changed, for append_patch with undo_sides. */
int undo_changes(const struct undo_store *store, const struct record *record, changes *found,
                 struct error *error);
const struct sides *undo_sides(const struct undo_store *store);
