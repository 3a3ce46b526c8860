/* Records as JSON, each with what is needed to check it alone and to place it in its chain. */
#include <stdio.h>
#include <string.h>

#include "audit/maintenance.h"
#include "audit/sql.h"

/* Ordered so that SQLite sorts the few origins, and never the records. */
#define ORIGINS "SELECT number, id, anchor, anchor_hash FROM origin ORDER BY id, first"
#define RECORDS "SELECT position, hash, body FROM record WHERE position BETWEEN ? AND ?"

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

static int export_chain(struct store *store, sqlite3_stmt *origin, void (*visit)(json *, void *),
                        void *context, struct error *error)
{
    int64_t number = sqlite3_column_int(origin, 0) & LAST_ORIGIN;
    AUTO_STATEMENT *row =
        sql_prepare(store, RECORDS, "ii", POSITION(number, 0), POSITION(number, LAST_SEQUENCE));
    char previous[HASH_SIZE];
    snprintf(previous, sizeof previous, "%s", sql_text(origin, 3));
    int step = SQLITE_ERROR;
    while (row && (step = sqlite3_step(row)) == SQLITE_ROW) {
        const void *mark = arena_mark();
        AUTO_JSON *line = json_object_new_object();
        if (fill_line(line, origin, row, previous, error) < 0)
            return -1;
        visit(line, context);
        snprintf(previous, sizeof previous, "%s", sql_text(row, 1));
        arena_release(mark);
    }
    return step == SQLITE_DONE ? 0 : fail_store(error, store);
}

int store_export(struct store *store, void (*visit)(json *, void *), void *context,
                 struct error *error)
{
    if (sql_run(store, "BEGIN", error) < 0)
        return -1;
    AUTO_STATEMENT *origin = sql_prepare(store, ORIGINS, "");
    int step = SQLITE_ERROR, status = 0;
    while (origin && status == 0 && (step = sqlite3_step(origin)) == SQLITE_ROW)
        status = export_chain(store, origin, visit, context, error);
    if (status == 0 && step != SQLITE_DONE)
        status = fail_store(error, store);
    return sql_end(store, status, error);
}
