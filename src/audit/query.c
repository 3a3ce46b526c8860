/* Reading runs back. */
#include <string.h>

#include "audit/sql.h"
#include "base/nearest.h"
#include "base/text.h"

/* IDs sort by time, so this walks the index backwards and stops as soon as it has enough. */
#define LATEST_RECORDS                                                                             \
    "SELECT run, status, body FROM record r INDEXED BY record_by_run"                              \
    " WHERE run >= ?1 AND run < ?1 || x'7f' AND (?2 IS NULL OR session = ?2)"                      \
    " AND (?3 IS NULL OR status = ?3) AND (?4 IS NULL OR started_at >= ?4)"                        \
    " AND NOT EXISTS (SELECT 1 FROM record WHERE run = r.run AND position <> r.position"           \
    " AND (status <> 'running', position) > (r.status <> 'running', r.position))"                  \
    " ORDER BY run DESC"

static int visit_row(struct store *store, sqlite3_stmt *row, const char *status,
                     void (*visit)(json *, void *), void *context, struct error *error)
{
    AUTO_JSON *result = NULL;
    const char *body = sql_text(row, 2);
    if (json_parse(body, strlen(body), &result, error) < 0 || !json_get_text(result, "id")) {
        error_set(error, "the record of run %s in %s is damaged", sql_text(row, 0), store->path);
        return with_hint(error, "see tsjail audit verify");
    }
    json_set_text(result, "status", status);
    visit(result, context);
    return 0;
}

int store_each_run(struct store *store, struct store_filter wanted, void (*visit)(json *, void *),
                   void *context, struct error *error)
{
    AUTO_STATEMENT *row = sql_prepare(
        store, LATEST_RECORDS, "tttt", wanted.id_prefix ? wanted.id_prefix : "", wanted.session,
        equal(wanted.status, "lost") ? "running" : wanted.status, wanted.since);
    int step = SQLITE_ERROR;
    while (row && wanted.most > 0 && (step = sqlite3_step(row)) == SQLITE_ROW) {
        const char *status = sql_text(row, 1);
        if (equal(status, "running") && !run_is_alive(store, sql_text(row, 0)))
            status = "lost";
        if (wanted.status && !equal(status, wanted.status))
            continue;
        if (visit_row(store, row, status, visit, context, error) < 0)
            return -1;
        wanted.most--;
    }
    return step == SQLITE_DONE || wanted.most == 0 ? 0 : fail_store(error, store);
}

static void collect(json *result, void *array)
{
    json_push(array, json_object_get(result));
}

static int fail_no_run(struct store *store, const char *id, struct error *error)
{
    enum { RECENT = 200 };
    AUTO_JSON *recent = json_object_new_array();
    strings ids = {0};
    store_each_run(store, (struct store_filter){.most = RECENT}, collect, recent, error);
    for (size_t i = 0; i < json_count(recent); i++)
        APPEND(&ids, json_get_text(json_at(recent, i), "id"));
    if (ids.count)
        APPEND(&ids, "last");
    error_set(error, "there is no run \"%s\" in %s", id, store->path);
    return with_suggestion(error, id, &ids, "tsjail audit list shows the IDs");
}

int store_find_run(struct store *store, const char *id, json **result, struct error *error)
{
    AUTO_JSON *found = json_object_new_array();
    bool last = equal(id, "last");
    struct store_filter wanted = {.id_prefix = last ? NULL : id, .most = last ? 1 : 2};
    if (store_each_run(store, wanted, collect, found, error) < 0)
        return -1;
    if (!json_count(found))
        return fail_no_run(store, id, error);
    if (json_count(found) > 1) {
        error_set(error, "more than one run's ID starts with \"%s\"", id);
        return with_hint(error, "give more of it");
    }
    *result = json_object_get(json_at(found, 0));
    return 0;
}
