/* Records as JSON, each with what is needed to check it alone and to place it in its chain. */
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "audit/maintenance.h"
#include "audit/sql.h"
#include "base/text.h"

/* Ordered so that SQLite sorts the few origins, and never the records. */
#define ORIGINS "SELECT number, id, anchor, anchor_hash, length FROM origin ORDER BY id, first"
#define RECORDS "SELECT position, hash, body, session FROM record WHERE position BETWEEN ? AND ?"
#define FIRST_SINCE                                                                                \
    "SELECT position FROM record WHERE position BETWEEN ?1 AND ?2 AND (started_at >= ?3 OR "       \
    "(julianday(?3) - julianday(started_at)) * 86400000 <= json_extract(body, '$.duration_ms')) "  \
    "ORDER BY position LIMIT 1"

static int fill_line(json *line, sqlite3_stmt *origin, sqlite3_stmt *row, const char *previous,
                     struct error *error)
{
    int64_t sequence = sqlite3_column_int64(row, 0) & LAST_SEQUENCE;
    json *result = NULL;
    if (json_parse(sql_text(row, 2), strlen(sql_text(row, 2)), &result, error) < 0) {
        error_set(error, "record %lld of origin %s is damaged", (long long)sequence,
                  sql_text(origin, 1));
        return with_hint(error, "see tsjail audit verify");
    }
    json_set_text(line, "origin", sql_text(origin, 1));
    json_set_int(line, "sequence", sequence);
    json_set_bool(line, "anchored", sequence - 1 == sqlite3_column_int64(origin, 2));
    json_set_text(line, "previous", previous);
    json_set_text(line, "hash", sql_text(row, 1));
    json_set(line, "result", result);
    return 0;
}

/* The first record of a chain that was written since that time, or one past its last. */
static int find_start(struct store *store, sqlite3_stmt *origin, const char *since,
                      int64_t *sequence, struct error *error)
{
    int64_t number = sqlite3_column_int(origin, 0) & LAST_ORIGIN;
    AUTO_STATEMENT *row = sql_prepare(store, FIRST_SINCE, "iit", POSITION(number, 0),
                                      POSITION(number, LAST_SEQUENCE), since);
    int step = row ? sqlite3_step(row) : SQLITE_ERROR;
    *sequence = step == SQLITE_ROW ? sqlite3_column_int64(row, 0) & LAST_SEQUENCE
                                   : sqlite3_column_int64(origin, 4) + 1;
    return step == SQLITE_ROW || step == SQLITE_DONE ? 0 : fail_store(error, store);
}

/* It reads the record before `next` too, for its hash. */
static int export_chain(struct store *store, sqlite3_stmt *origin, struct records_export *progress,
                        struct export_cursor *cursor, struct error *error)
{
    AUTO_STATEMENT *row =
        sql_prepare(store, RECORDS, "ii", POSITION(cursor->origin, cursor->next - 1),
                    POSITION(cursor->origin, LAST_SEQUENCE));
    char previous[HASH_SIZE];
    snprintf(previous, sizeof previous, "%s", sql_text(origin, 3));
    int step = SQLITE_ERROR;
    while (row && (step = sqlite3_step(row)) == SQLITE_ROW) {
        const void *mark = arena_mark();
        int64_t sequence = sqlite3_column_int64(row, 0) & LAST_SEQUENCE;
        AUTO_JSON *line = json_object_new_object();
        if (sequence >= cursor->next &&
            (!progress->session || equal(sql_text(row, 3), progress->session))) {
            if (fill_line(line, origin, row, previous, error) < 0)
                return -1;
            if (sequence != cursor->last_sent + 1 && (progress->since || progress->session))
                json_set_bool(line, "anchored", true);
            progress->visit(line);
            cursor->last_sent = sequence;
        }
        cursor->next = MAX(cursor->next, sequence + 1);
        snprintf(previous, sizeof previous, "%s", sql_text(row, 1));
        arena_release(mark);
        if (progress->has_enough && progress->has_enough())
            return 0;
    }
    return step == SQLITE_DONE ? 0 : fail_store(error, store);
}

static int export_origin(struct store *store, sqlite3_stmt *origin, struct records_export *progress,
                         struct error *error)
{
    struct export_cursor fresh = {sqlite3_column_int(origin, 0) & LAST_ORIGIN, .next = 1};
    FOR_EACH(cursor, &progress->cursors)
        if (cursor->origin == fresh.origin)
            return export_chain(store, origin, progress, cursor, error);
    if (progress->since && find_start(store, origin, progress->since, &fresh.next, error) < 0)
        return -1;
    APPEND(&progress->cursors, fresh);
    return export_chain(store, origin, progress,
                        &progress->cursors.items[progress->cursors.count - 1], error);
}

int store_export(struct store *store, struct records_export *progress, struct error *error)
{
    if (sql_run(store, "BEGIN", error) < 0)
        return -1;
    AUTO_STATEMENT *origin = sql_prepare(store, ORIGINS, "");
    int step = SQLITE_ERROR, status = 0;
    while (origin && status == 0 && (step = sqlite3_step(origin)) == SQLITE_ROW)
        status = export_origin(store, origin, progress, error);
    if (status == 0 && step != SQLITE_DONE)
        status = fail_store(error, store);
    return sql_end(store, status, error);
}
