/*
 * The audit store: an SQLite file of append-only records. A run has a start record and a finish
 * record, each a whole result. Records are chained by hash, one chain for each originating store.
 */
#pragma once

#include <sqlite3.h>
#include <stdbool.h>

#include "base/error.h"
#include "base/json.h"

struct store {
    sqlite3 *db;
    const char *path;
    int wal;          /* for the locks that show which runs are alive */
    bool stays_whole; /* the caller named it, and may copy that one file between runs */
    int wal_frames;   /* as of this connection's last commit */
};

enum store_access { STORE_EXISTING, STORE_CREATE };

int store_open(struct store *store, const char *path, enum store_access access,
               struct error *error);
bool store_has_moved(const struct store *store); /* its path now names another file, or none */
int store_check_writable(struct store *store, struct error *error);
void store_close(struct store *store);

/* The run counts as running for as long as this store stays open. */
int store_record_start(struct store *store, json *result, struct error *error);
int store_record_finish(struct store *store, json *result, struct error *error);

struct store_filter {
    const char *id_prefix, *session, *status, *since /* as in started_at */;
    int64_t most;
};

/* Calls `visit` with each run's latest result, newest first. */
int store_each_run(struct store *store, struct store_filter wanted, void (*visit)(json *, void *),
                   void *context, struct error *error);
/* By ID, a unique start of one, or "last". */
int store_find_run(struct store *store, const char *id, json **result, struct error *error);
