/* The store's tables, and the steps from each version to the next. */
#include <inttypes.h>

#include "audit/sql.h"
#include "base/text.h"

#define APPLICATION_ID "1953720940" /* "tsjl" */

/*
 * A row of `origin` is an unbroken stretch of one store's chain, from `first` to `length`, of which
 * all up to `anchor` is pruned. Imports that leave a gap give an origin more than one row.
 *
 * Step N takes version N to N + 1. A released step never changes: add one.
 */
static const char *const steps[] = {
    "PRAGMA application_id = " APPLICATION_ID ";"
    "CREATE TABLE origin(number INTEGER PRIMARY KEY, id TEXT, length INTEGER, hash TEXT,"
    " anchor INTEGER, anchor_hash TEXT, first INTEGER);"
    "CREATE TABLE setting(size_cap INTEGER);"
    "INSERT INTO setting VALUES(NULL);"
    "CREATE TABLE record(position INTEGER PRIMARY KEY, run TEXT, status TEXT, session TEXT,"
    " started_at TEXT, hash TEXT, body TEXT);"
    "CREATE INDEX record_by_run ON record(run);"
    "INSERT INTO origin VALUES(0, lower(hex(randomblob(16))), 0, '', 0, '', 1);",
};

static int check_version(struct store *store, int64_t *version, struct error *error)
{
    int64_t application = 0, tables = 0;
    if (sql_number(store, "PRAGMA user_version", version, error) < 0 ||
        sql_number(store, "PRAGMA application_id", &application, error) < 0)
        return -1;
    bool ours = equal(arena_format("%" PRId64, application), APPLICATION_ID) && *version > 0;
    if (!ours && sql_number(store, "SELECT count(*) FROM sqlite_master", &tables, error) < 0)
        return -1;
    if (!ours && (tables || *version)) {
        error_set(error, "%s is a database, but not an audit store", store->path);
        return with_hint(error, "choose another file with --audit-db");
    }
    if (*version > (int64_t)COUNT(steps)) {
        error_set(error, "the audit store %s has format %" PRId64 ", newer than this tsjail's %zu",
                  store->path, *version, COUNT(steps));
        return with_hint(error, "upgrade tsjail, or choose another file with --audit-db");
    }
    return 0;
}

/* Changing the journal mode does not wait on the busy handler, as other statements do. */
static int start_wal(struct store *store, struct error *error)
{
    enum { TRIES = 2000, PAUSE_MS = 5 };
    for (int tries = 1;
         sql_run(store, "PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL", error) < 0;
         tries++) {
        if (sqlite3_errcode(store->db) != SQLITE_BUSY || tries == TRIES)
            return -1;
        sqlite3_sleep(PAUSE_MS);
    }
    *error = (struct error){0};
    return 0;
}

int schema_upgrade(struct store *store, struct error *error)
{
    int64_t version = 0;
    if (sql_run(store, "BEGIN", error) < 0 ||
        sql_end(store, check_version(store, &version, error), error) < 0)
        return -1;
    if (version == COUNT(steps))
        return 0;
    if (start_wal(store, error) < 0 || sql_begin_writing(store, error) < 0)
        return -1;
    /* Again under the write lock: another process may have been first. */
    int status = check_version(store, &version, error);
    for (; status == 0 && version < (int64_t)COUNT(steps); version++)
        status = sql_run(
            store, arena_format("%s PRAGMA user_version = %" PRId64, steps[version], version + 1),
            error);
    return sql_end(store, status, error);
}
