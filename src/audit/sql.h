/* What the files of this folder share. */
#pragma once

#include "audit/store.h"

/* A record's rowid is its origin's number and then its place in that chain, from 1. */
enum { SEQUENCE_BITS = 40, OWN_ORIGIN = 0 };
#define POSITION(origin, sequence) ((int64_t)(origin) << SEQUENCE_BITS | (sequence))
#define LAST_SEQUENCE ((INT64_C(1) << SEQUENCE_BITS) - 1)
enum { LAST_ORIGIN = (1 << (63 - SEQUENCE_BITS)) - 1, HASH_SIZE = 65 /* as text, with its NUL */ };

void statement_release(sqlite3_stmt **statement);
#define AUTO_STATEMENT __attribute__((cleanup(statement_release))) sqlite3_stmt

/* `types` has a letter for each argument: t for text or NULL, i for int64_t. NULL on failure. */
sqlite3_stmt *sql_prepare(struct store *store, const char *sql, const char *types, ...);
/* Runs a prepared statement to its end, and releases it. */
int sql_finish(struct store *store, sqlite3_stmt *statement, struct error *error);
int sql_run(struct store *store, const char *script, struct error *error);
int sql_number(struct store *store, const char *query, int64_t *number, struct error *error);
int sql_begin_writing(struct store *store, struct error *error);
/* Commits if `status` is 0, else rolls back. */
int sql_end(struct store *store, int status, struct error *error);
const char *sql_text(sqlite3_stmt *row, int column); /* never NULL */

void error_set_store(struct error *error, struct store *store);
#define fail_store(error, store) (error_set_store(error, store), -1)

int schema_upgrade(struct store *store, struct error *error);

struct chain {
    int64_t number, length;
    const char *origin, *hash; /* the hash of its last record */
};

const char *chain_next_hash(const struct chain *chain, const char *body);
/* Inside a transaction. */
int chain_append(struct store *store, struct chain *chain, const char *body, json *result,
                 struct error *error);
/* Removes a few of the oldest records if the store is over its cap. */
void prune_to_cap(struct store *store);
bool run_is_alive(const struct store *store, const char *id);
