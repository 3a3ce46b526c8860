/* Removing records from the front of a chain, which moves its anchor up to the last one gone. */
#include <string.h>

#include "audit/archive.h"
#include "audit/maintenance.h"
#include "audit/sql.h"

/* One transaction's worth: runs wait little, and a nearly full disk has room for the log. */
enum { BATCH_RECORDS = 256 };

#define OLDEST_FRONTS                                                                              \
    "SELECT position, started_at FROM origin CROSS JOIN record ON position ="                      \
    " (SELECT min(position) FROM record WHERE position BETWEEN number << ?1"                       \
    " AND (number << ?1) + ?2) ORDER BY started_at LIMIT 2"
#define FRONT_RECORDS                                                                              \
    "SELECT position, run, started_at, length(CAST(body AS BLOB)) FROM record"                     \
    " WHERE position BETWEEN ?1 AND ?1 | ?2"

struct batch {
    int64_t first, last; /* positions */
    strings runs;
};

int store_measure(struct store *store, struct store_size *size, struct error *error)
{
    int64_t pages = 0, free_pages = 0, page_size = 0;
    if (sql_number(store, "PRAGMA page_count", &pages, error) < 0 ||
        sql_number(store, "PRAGMA freelist_count", &free_pages, error) < 0 ||
        sql_number(store, "PRAGMA page_size", &page_size, error) < 0 ||
        sql_number(store, "SELECT max(size_cap) FROM setting", &size->cap, error) < 0)
        return -1;
    size->bytes = (pages - free_pages) * page_size;
    size->cap = size->cap > 0 ? size->cap : DEFAULT_SIZE_CAP;
    return 0;
}

int store_set_cap(struct store *store, int64_t bytes, struct error *error)
{
    return sql_finish(store, sql_prepare(store, "UPDATE setting SET size_cap = ?", "i", bytes),
                      error);
}

/* Finds the chain with the oldest first record, and the time of the next oldest in another chain.
 */
static int find_front(struct store *store, struct batch *batch, const char **turn,
                      struct error *error)
{
    AUTO_STATEMENT *row =
        sql_prepare(store, OLDEST_FRONTS, "ii", (int64_t)SEQUENCE_BITS, LAST_SEQUENCE);
    int step = row ? sqlite3_step(row) : SQLITE_ERROR;
    if (step == SQLITE_ROW) {
        batch->first = sqlite3_column_int64(row, 0);
        step = sqlite3_step(row);
    }
    if (step == SQLITE_ROW)
        *turn = arena_copy(sql_text(row, 1));
    return step == SQLITE_ROW || step == SQLITE_DONE ? 0 : fail_store(error, store);
}

static int choose_batch(struct store *store, const struct pruning *pruning, struct batch *batch,
                        struct error *error)
{
    struct store_size size;
    const char *turn = NULL;
    if (store_measure(store, &size, error) < 0 || find_front(store, batch, &turn, error) < 0)
        return -1;
    int64_t excess = size.bytes - pruning->most_bytes;
    AUTO_STATEMENT *row = sql_prepare(store, FRONT_RECORDS, "ii", batch->first, LAST_SEQUENCE);
    int step = SQLITE_ERROR;
    while (row && (step = sqlite3_step(row)) == SQLITE_ROW) {
        const char *started = sql_text(row, 2);
        bool too_old = pruning->before && strcmp(started, pruning->before) < 0;
        bool in_excess = excess > 0 && (!turn || strcmp(started, turn) <= 0);
        if ((!too_old && !in_excess) || batch->runs.count == BATCH_RECORDS)
            return 0;
        batch->last = sqlite3_column_int64(row, 0);
        APPEND(&batch->runs, arena_copy(sql_text(row, 1)));
        excess -= excess > 0 ? sqlite3_column_int64(row, 3) : 0;
    }
    return step == SQLITE_DONE ? 0 : fail_store(error, store);
}

static int delete_batch(struct store *store, const struct batch *batch, struct error *error)
{
    if (!batch->runs.count)
        return 0;
    if (sql_finish(store,
                   sql_prepare(store,
                               "UPDATE origin SET anchor = ?, anchor_hash ="
                               " (SELECT hash FROM record WHERE position = ?) WHERE number = ?",
                               "iii", batch->last & LAST_SEQUENCE, batch->last,
                               batch->last >> SEQUENCE_BITS),
                   error) < 0)
        return -1;
    return sql_finish(store,
                      sql_prepare(store, "DELETE FROM record WHERE position BETWEEN ? AND ?", "ii",
                                  batch->first, batch->last),
                      error);
}

/* An archive stays while its run has a record left, or is still writing it. */
static void remove_archives(struct store *store, const strings *runs)
{
    FOR_EACH(id, runs) {
        if (!archive_exists(*id) || run_is_alive(store, *id))
            continue;
        AUTO_STATEMENT *row = sql_prepare(store, "SELECT 1 FROM record WHERE run = ?", "t", *id);
        if (row && sqlite3_step(row) == SQLITE_DONE)
            archive_remove(*id);
    }
}

/* Returns how many records went. */
static int prune_batch(struct store *store, const struct pruning *pruning, struct error *error)
{
    struct batch batch = {0};
    if (sql_begin_writing(store, error) < 0)
        return -1;
    int status =
        choose_batch(store, pruning, &batch, error) < 0 ? -1 : delete_batch(store, &batch, error);
    if (sql_end(store, status, error) < 0)
        return -1;
    remove_archives(store, &batch.runs);
    return (int)batch.runs.count;
}

int store_prune(struct store *store, struct pruning *pruning, struct error *error)
{
    for (int removed = 1; removed > 0; pruning->removed += removed) {
        const void *mark = arena_mark();
        removed = prune_batch(store, pruning, error);
        arena_release(mark);
        if (removed < 0 ||
            sql_run(store, "PRAGMA incremental_vacuum(1024); PRAGMA wal_checkpoint", error) < 0)
            return -1;
    }
    return sql_run(store, "PRAGMA incremental_vacuum; PRAGMA wal_checkpoint(TRUNCATE)", error);
}

void prune_to_cap(struct store *store)
{
    struct error ignored; /* the write that follows meets the same fault, and reports it */
    struct store_size size;
    if (store_measure(store, &size, &ignored) < 0 || size.bytes <= size.cap)
        return;
    /* It may take several batches, since each one stops where another chain becomes the oldest. */
    struct pruning pruning = {.most_bytes = size.cap};
    for (int removed = 1; removed > 0 && pruning.removed < BATCH_RECORDS;
         pruning.removed += removed)
        removed = prune_batch(store, &pruning, &ignored);
}
