/* Checking each chain from its anchor to its recorded end. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "audit/maintenance.h"
#include "audit/sql.h"
#include "base/text.h"

enum { MOST_PROBLEMS_LISTED = 100 };

struct check {
    struct store *store;
    json *problems, *chains;
    int64_t records, problem_count;
};

static void add_problem(struct check *check, const char *text)
{
    if (check->problem_count++ < MOST_PROBLEMS_LISTED)
        json_push(check->problems, json_text(text));
}

static void add_missing(struct check *check, const struct chain *chain, int64_t last)
{
    add_problem(check, arena_format("origin %s: records %" PRId64 " to %" PRId64 " were removed",
                                    chain->origin, chain->length + 1, last));
}

static bool column_is(sqlite3_stmt *row, int column, const char *text)
{
    if (!text)
        return sqlite3_column_type(row, column) == SQLITE_NULL;
    return sqlite3_column_type(row, column) == SQLITE_TEXT && equal(sql_text(row, column), text) &&
           (size_t)sqlite3_column_bytes(row, column) == strlen(text);
}

#define RECORDS                                                                                    \
    "SELECT position, hash, body, run, status, session, started_at FROM record"                    \
    " WHERE position BETWEEN ? AND ?"

static const char *flaw_in_columns(sqlite3_stmt *row)
{
    static const char *const keys[] = {"id", "status", "session", "started_at"};
    AUTO_JSON *result = NULL;
    struct error unused;
    const char *body = sql_text(row, 2);
    if (json_parse(body, (size_t)sqlite3_column_bytes(row, 2), &result, &unused) < 0)
        return "is not JSON";
    for (int i = 0; i < (int)COUNT(keys); i++)
        if (!column_is(row, 3 + i, json_get_text(result, keys[i])))
            return arena_format("has an index column, %s, that disagrees with its body",
                                sqlite3_column_name(row, 3 + i));
    return NULL;
}

static void check_record(struct check *check, const struct chain *chain, sqlite3_stmt *row,
                         int64_t sequence)
{
    const char *flaw = NULL;
    if (sequence <= chain->length)
        flaw = "lies before the chain's anchor";
    else if (sequence - 1 > chain->length)
        add_missing(check, chain, sequence - 1);
    else if (!column_is(row, 1, chain_next_hash(chain, sql_text(row, 2))))
        flaw = "was edited: it does not match its hash";
    flaw = flaw ? flaw : flaw_in_columns(row);
    if (flaw)
        add_problem(check, arena_format("origin %s: record %" PRId64 " (run %s) %s", chain->origin,
                                        sequence, sql_text(row, 3), flaw));
    check->records++;
}

static void check_end(struct check *check, const struct chain *chain, sqlite3_stmt *origin)
{
    int64_t length = sqlite3_column_int64(origin, 4);
    if (chain->length < length)
        add_missing(check, chain, length);
    else if (chain->length > length || !equal(chain->hash, sql_text(origin, 5)))
        add_problem(check,
                    arena_format("origin %s: the chain does not end as recorded", chain->origin));
    json *summary = json_push(check->chains, json_object_new_object());
    json_set_text(summary, "origin", chain->origin);
    json_set_int(summary, "anchor", sqlite3_column_int64(origin, 2));
    json_set_int(summary, "length", length);
    json_set_text(summary, "hash", sql_text(origin, 5));
}

static int check_chain(struct check *check, sqlite3_stmt *origin, struct error *error)
{
    char hash[HASH_SIZE];
    snprintf(hash, sizeof hash, "%s", sql_text(origin, 3));
    struct chain chain = {sqlite3_column_int64(origin, 0) & LAST_ORIGIN,
                          sqlite3_column_int64(origin, 2), sql_text(origin, 1), hash};
    AUTO_STATEMENT *row = sql_prepare(check->store, RECORDS, "ii", POSITION(chain.number, 0),
                                      POSITION(chain.number, LAST_SEQUENCE));
    int step = SQLITE_ERROR;
    while (row && (step = sqlite3_step(row)) == SQLITE_ROW) {
        const void *mark = arena_mark();
        int64_t sequence = sqlite3_column_int64(row, 0) & LAST_SEQUENCE;
        check_record(check, &chain, row, sequence);
        chain.length = sequence;
        snprintf(hash, sizeof hash, "%s", sql_text(row, 1));
        arena_release(mark);
    }
    if (step != SQLITE_DONE)
        return fail_store(error, check->store);
    check_end(check, &chain, origin);
    return 0;
}

static int check_file(struct check *check, struct error *error)
{
    AUTO_STATEMENT *row = sql_prepare(check->store, "PRAGMA integrity_check(1)", "");
    if (!row || sqlite3_step(row) != SQLITE_ROW)
        return fail_store(error, check->store);
    if (!equal(sql_text(row, 0), "ok"))
        add_problem(check, arena_format("the file is damaged: %s", sql_text(row, 0)));
    return 0;
}

static int check_store(struct check *check, struct error *error)
{
    int64_t stored = 0, own = 0;
    if (check_file(check, error) < 0 ||
        sql_number(check->store, "SELECT count(*) FROM record", &stored, error) < 0 ||
        sql_number(check->store, "SELECT count(*) FROM origin WHERE number = 0", &own, error) < 0)
        return -1;
    AUTO_STATEMENT *origin = sql_prepare(
        check->store, "SELECT number, id, anchor, anchor_hash, length, hash FROM origin", "");
    int step = SQLITE_ERROR;
    while (origin && (step = sqlite3_step(origin)) == SQLITE_ROW)
        if (check_chain(check, origin, error) < 0)
            return -1;
    if (step != SQLITE_DONE)
        return fail_store(error, check->store);
    if (!own)
        add_problem(check, "the store's own chain was removed");
    if (stored != check->records)
        add_problem(
            check, arena_format("%" PRId64 " records belong to no chain", stored - check->records));
    return 0;
}

int store_verify(struct store *store, json *verdict, struct error *error)
{
    if (sql_run(store, "BEGIN", error) < 0)
        return -1;
    struct check check = {store, json_object_new_array(), json_object_new_array(), 0, 0};
    int status = sql_end(store, check_store(&check, error), error);
    json_set_bool(verdict, "ok", status == 0 && check.problem_count == 0);
    json_set_int(verdict, "records", check.records);
    json_set_int(verdict, "problem_count", check.problem_count);
    json_set(verdict, "problems", check.problems);
    json_set(verdict, "chains", check.chains);
    return status;
}
