/* Opening the store, and writing a run's two records. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sha2.h>
#include <string.h>
#include <unistd.h>

#include "audit/sql.h"
#include "base/encode.h"
#include "base/file.h"
#include "base/host.h"
#include "base/path.h"
#include "base/text.h"

enum {
    LONGEST_WAIT_US = 20000000,
    /* The first opener replays the log, so it is kept short; but each checkpoint costs an fsync. */
    CHECKPOINT_FRAMES = 160,
};

/* SQLite's own handler sleeps whole milliseconds, for a lock that is held for microseconds. */
static int wait_for_lock(void *unused, int tries)
{
    static int64_t since;
    (void)unused;
    if (tries == 0)
        since = monotonic_us();
    usleep(50U << (tries < 7 ? tries : 7));
    return monotonic_us() - since < LONGEST_WAIT_US;
}

static int note_wal_size(void *store, sqlite3 *db, const char *name, int frames)
{
    (void)db, (void)name;
    ((struct store *)store)->wal_frames = frames;
    return SQLITE_OK;
}

static int create_if_absent(const char *path, enum store_access access_wanted, struct error *error)
{
    if (access(path, F_OK) == 0)
        return 0;
    if (access_wanted == STORE_EXISTING)
        return fail_path(error, path);
    /* SQLite gives the log and the index the mode of this file. */
    AUTO_CLOSE fd =
        make_folders(path_parent(path)) < 0 ? -1 : open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (fd >= 0)
        return 0;
    error_set_errno(error, "cannot create the audit store %s", path);
    return with_hint(error, "choose another place with --audit-db");
}

int store_open(struct store *store, const char *path, enum store_access access, struct error *error)
{
    *store =
        (struct store){.path = path, .wal = -1, .stays_whole = !equal(path, default_audit_path())};
    if (create_if_absent(path, access, error) < 0)
        return -1;
    sqlite3_config(SQLITE_CONFIG_SINGLETHREAD);
    sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
    sqlite3_config(SQLITE_CONFIG_PAGECACHE, NULL, 0, 0);
    int status = sqlite3_open_v2(path, &store->db, SQLITE_OPEN_READWRITE, NULL) == SQLITE_OK
                     ? 0
                     : fail_store(error, store);
    if (status == 0) {
        sqlite3_busy_handler(store->db, wait_for_lock, NULL);
        sqlite3_wal_hook(store->db, note_wal_size, store);
        sqlite3_db_config(store->db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
        sqlite3_db_config(store->db, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, NULL);
    }
    if (status < 0 || schema_upgrade(store, error) < 0 ||
        sql_run(store, "PRAGMA synchronous = NORMAL", error) < 0) {
        store_close(store);
        return -1;
    }
    /* Closing a file drops the process's POSIX locks on it. SQLite holds none on the log. */
    store->wal =
        open(sqlite3_filename_wal(sqlite3_db_filename(store->db, "main")), O_RDONLY | O_CLOEXEC);
    return 0;
}

int store_check_writable(struct store *store, struct error *error)
{
    return sql_run(store, "BEGIN IMMEDIATE; UPDATE origin SET length = length; ROLLBACK", error);
}

bool store_has_moved(const struct store *store)
{
    int moved = 0;
    sqlite3_file_control(store->db, "main", SQLITE_FCNTL_HAS_MOVED, &moved);
    return moved;
}

/* It waits for nobody. A log that stayed would be replayed over a copy that is put in the file's
 * place. */
static void checkpoint(struct store *store)
{
    sqlite3_busy_handler(store->db, NULL, NULL);
    sqlite3_wal_checkpoint_v2(
        store->db, NULL,
        store->stays_whole ? SQLITE_CHECKPOINT_TRUNCATE : SQLITE_CHECKPOINT_PASSIVE, NULL, NULL);
    sqlite3_busy_handler(store->db, wait_for_lock, NULL);
    store->wal_frames = 0;
}

void store_close(struct store *store)
{
    if (!store->db)
        return;
    for (sqlite3_stmt *statement; (statement = sqlite3_next_stmt(store->db, NULL));)
        sqlite3_finalize(statement);
    if (store->stays_whole && store->wal_frames)
        checkpoint(store);
    sqlite3_close(store->db);
    store->db = NULL;
    close_fd(&store->wal);
}

/* A run is alive while its supervisor holds a lock on the byte that its ID hashes to. */
static struct flock liveness_lock(const char *id, short type)
{
    uint64_t hash = quick_hash(id, strlen(id));
    return (struct flock){.l_type = type, .l_start = (off_t)(hash >> 2), .l_len = 1};
}

bool run_is_alive(const struct store *store, const char *id)
{
    struct flock lock = liveness_lock(id, F_WRLCK);
    return fcntl(store->wal, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

const char *chain_next_hash(const struct chain *chain, const char *body)
{
    const char *place =
        arena_format("%s\n%s\n%" PRId64 "\n", chain->hash, chain->origin, chain->length + 1);
    SHA2_CTX context;
    SHA256Init(&context);
    SHA256Update(&context, (const uint8_t *)place, strlen(place));
    SHA256Update(&context, (const uint8_t *)body, strlen(body));
    return SHA256End(&context, arena_alloc(SHA256_DIGEST_STRING_LENGTH));
}

int chain_append(struct store *store, struct chain *chain, const char *body, json *result,
                 struct error *error)
{
    chain->hash = chain_next_hash(chain, body);
    chain->length++;
    if (sql_finish(store,
                   sql_prepare(store, "INSERT INTO record VALUES(?, ?, ?, ?, ?, ?, ?)", "itttttt",
                               POSITION(chain->number, chain->length), json_get_text(result, "id"),
                               json_get_text(result, "status"), json_get_text(result, "session"),
                               json_get_text(result, "started_at"), chain->hash, body),
                   error) < 0)
        return -1;
    return sql_finish(store,
                      sql_prepare(store, "UPDATE origin SET length = ?, hash = ? WHERE number = ?",
                                  "iti", chain->length, chain->hash, chain->number),
                      error);
}

static int append_own(struct store *store, const char *body, json *result, struct error *error)
{
    AUTO_STATEMENT *row =
        sql_prepare(store, "SELECT length, id, hash FROM origin WHERE number = 0", "");
    if (!row || sqlite3_step(row) != SQLITE_ROW)
        return fail_store(error, store);
    struct chain chain = {OWN_ORIGIN, sqlite3_column_int64(row, 0), arena_copy(sql_text(row, 1)),
                          arena_copy(sql_text(row, 2))};
    sqlite3_reset(row);
    return chain_append(store, &chain, body, result, error);
}

static int record(struct store *store, json *result, struct error *error)
{
    const char *body = json_line(result);
    if (sql_begin_writing(store, error) < 0)
        return -1;
    return sql_end(store, append_own(store, body, result, error), error);
}

int store_record_start(struct store *store, json *result, struct error *error)
{
    struct flock lock = liveness_lock(json_get_text(result, "id"), F_RDLCK);
    fcntl(store->wal, F_OFD_SETLK, &lock);
    return record(store, result, error);
}

int store_record_finish(struct store *store, json *result, struct error *error)
{
    struct flock unlock = liveness_lock(json_get_text(result, "id"), F_UNLCK);
    /* Before the write, because only a write by the same connection starts the log afresh. */
    if (store->stays_whole || store->wal_frames > CHECKPOINT_FRAMES)
        prune_to_cap(store);
    if (store->wal_frames > CHECKPOINT_FRAMES) {
        sqlite3_exec(store->db, "PRAGMA journal_size_limit = 2097152", NULL, NULL, NULL);
        checkpoint(store);
    }
    int status = record(store, result, error);
    if (store->stays_whole)
        checkpoint(store);
    fcntl(store->wal, F_OFD_SETLK, &unlock);
    return status;
}
