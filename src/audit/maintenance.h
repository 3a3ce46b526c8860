/* Moving, checking and removing records. */
#pragma once

#include <stdio.h>

#include "audit/store.h"

enum { DEFAULT_SIZE_CAP = 1 << 30, LEAST_SIZE_CAP = 64 << 10, IMPORT_LONGEST_LINE = 32 << 20 };

struct export_cursor {
    int64_t origin, next, last_sent;
};

struct records_export {
    void (*visit)(json *line); /* what it takes from the arena is released after each line */
    const char *since;         /* as in started_at, or NULL */
    const char *session;       /* or NULL */
    /* If set, a call returns once this says so, and the next goes on. */
    bool (*has_enough)(void);
    LIST(struct export_cursor) cursors;
};

/* Each chain in order. A later call goes on where this one stopped. */
int store_export(struct store *store, struct records_export *progress, struct error *error);

struct import_counts {
    int64_t added, known;
};

/* Takes all of an export, or nothing. `name` is for errors. */
int store_import(struct store *store, FILE *file, const char *name, struct import_counts *counts,
                 struct error *error);

/* Sets ok, records, problem_count, problems (the first few) and chains in `verdict`. */
int store_verify(struct store *store, json *verdict, struct error *error);

struct store_size {
    int64_t bytes, cap;
};

int store_measure(struct store *store, struct store_size *size, struct error *error);
int store_set_cap(struct store *store, int64_t bytes, struct error *error);

struct pruning {
    const char *before; /* as in started_at, or NULL */
    int64_t most_bytes; /* or NONE */
    int64_t removed;
};

int store_prune(struct store *store, struct pruning *pruning, struct error *error);
