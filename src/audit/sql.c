#include "audit/sql.h"
#include "base/text.h"

#include <string.h>

void statement_release(sqlite3_stmt **statement)
{
    sqlite3_reset(*statement);
    *statement = NULL;
}

/* Parsing a statement costs more than running it, so each is kept until the store is closed. */
static sqlite3_stmt *idle_statement(struct store *store, const char *sql)
{
    sqlite3_stmt *statement = NULL;
    while ((statement = sqlite3_next_stmt(store->db, statement)))
        if (equal(sqlite3_sql(statement), sql) && !sqlite3_stmt_busy(statement))
            return statement;
    sqlite3_prepare_v2(store->db, sql, -1, &statement, NULL);
    return statement;
}

sqlite3_stmt *sql_prepare(struct store *store, const char *sql, const char *types, ...)
{
    sqlite3_stmt *statement = idle_statement(store, sql);
    int status = statement ? SQLITE_OK : SQLITE_ERROR;
    va_list values;
    va_start(values, types);
    for (int i = 0; types[i] && status == SQLITE_OK; i++)
        status = types[i] == 'i' ? sqlite3_bind_int64(statement, i + 1, va_arg(values, int64_t))
                                 : sqlite3_bind_text(statement, i + 1, va_arg(values, const char *),
                                                     -1, SQLITE_STATIC);
    va_end(values);
    if (status != SQLITE_OK)
        statement_release(&statement);
    return statement;
}

int sql_finish(struct store *store, sqlite3_stmt *statement, struct error *error)
{
    int status = statement && sqlite3_step(statement) == SQLITE_DONE ? 0 : fail_store(error, store);
    statement_release(&statement);
    return status;
}

int sql_run(struct store *store, const char *script, struct error *error)
{
    return sqlite3_exec(store->db, script, NULL, NULL, NULL) == SQLITE_OK
               ? 0
               : fail_store(error, store);
}

int sql_number(struct store *store, const char *query, int64_t *number, struct error *error)
{
    AUTO_STATEMENT *row = sql_prepare(store, query, "");
    if (!row || sqlite3_step(row) != SQLITE_ROW)
        return fail_store(error, store);
    *number = sqlite3_column_int64(row, 0);
    return 0;
}

int sql_begin_writing(struct store *store, struct error *error)
{
    return sql_finish(store, sql_prepare(store, "BEGIN IMMEDIATE", ""), error);
}

int sql_end(struct store *store, int status, struct error *error)
{
    if (status == 0 && sql_finish(store, sql_prepare(store, "COMMIT", ""), error) == 0)
        return 0;
    sqlite3_exec(store->db, "ROLLBACK", NULL, NULL, NULL);
    return -1;
}

const char *sql_text(sqlite3_stmt *row, int column)
{
    const unsigned char *text = sqlite3_column_text(row, column);
    return text ? (const char *)text : "";
}

void error_set_store(struct error *error, struct store *store)
{
    int code = sqlite3_errcode(store->db) & 0xff, cause = sqlite3_system_errno(store->db);
    bool has_cause = cause && (code == SQLITE_CANTOPEN || code == SQLITE_IOERR);
    error_set(error, "the audit store %s: %s%s%s", store->path, sqlite3_errmsg(store->db),
              has_cause ? ": " : "", has_cause ? strerror(cause) : "");
    if (code == SQLITE_FULL || code == SQLITE_IOERR)
        error_hint(error, "check that its disk has room");
    else if (code == SQLITE_CORRUPT || code == SQLITE_NOTADB)
        error_hint(error, "it was left as it is: move it aside to start a new one");
    else if (code == SQLITE_BUSY)
        error_hint(error, "another program holds it: try again");
    else
        error_hint(error, "check its permissions, or choose another with --audit-db");
}
