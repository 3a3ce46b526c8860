/*
 * --undo. The workspace is scanned before and after each run. Each version of a file is kept once,
 * under its hash, and the difference between the two scans is the run's record.
 */
#pragma once

#include "undo/store.h"

enum record_kind {
    RECORD_RUN,
    RECORD_LATE, /* a run whose end was not seen, so that it holds later changes too */
    RECORD_UNDO,
    RECORD_BETWEEN, /* what changed while no command ran */
    RECORD_STEP,    /* what changed from one scan to the next, among runs that overlap */
    RECORD_KINDS,
};

extern const char *const record_kinds[RECORD_KINDS];

struct record {
    const char *file, *id, *started;
    const char *command; /* for a step: the IDs of its runs */
    enum record_kind kind;
    const char *session; /* or "" */
    int64_t change_count;
};
typedef LIST(struct record) records;

int undo_clear(const char *workspace, struct error *error);
/* In the order that they ended, without steps. With `session`, only that session's. */
records undo_records(const struct undo_store *store, const char *session);
/* What an ID or "last" means. Its `file` is NULL if that run changed nothing. */
int undo_find(const struct undo_store *store, const char *run, const char *session,
              struct record *found, struct error *error);

struct undo_plan {
    strings runs;     /* their IDs */
    strings excepted; /* paths to leave as they are */
    bool forced;      /* it replaces later versions too */
    /* Filled in by undo_prepare. */
    changes changes;
    edits record;     /* the undo's own */
    strings late;     /* runs whose end was not seen */
    strings left_out; /* dependency folders that the runs changed */
    strings occupied; /* new folders that stay, because they hold something else too */
    strings heirs; /* files that stay, because a file that is not recorded may have become them */
    strings whole; /* git folders and databases from which --force takes later work too */
    size_t spared; /* git objects that stay, because later work may need them */
    /* Filled in by undo_apply. */
    strings unkept; /* what the runs made, and the store had no room to keep */
};

/* Adds a run to the plan, and every run and undo that started after it. */
int undo_choose_since(const struct undo_store *store, const char *id, struct undo_plan *plan,
                      struct error *error);
/* Fails unless the undo can be exact. It changes nothing. */
int undo_prepare(struct undo_store *store, struct undo_plan *plan, struct error *error);
/* `own` has the ID and the session for its record. */
int undo_apply(struct undo_store *store, struct undo_plan *plan, struct record own,
               struct error *error);

/* What the run changed, for append_patch. */
int undo_changes(const struct undo_store *store, const struct record *record, changes *found,
                 struct error *error);
