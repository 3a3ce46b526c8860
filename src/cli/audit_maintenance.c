/* tsjail audit export, import, verify and prune */
#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <unistd.h>

#include "audit/maintenance.h"
#include "base/escape.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/audit.h"

/* Returns false once nobody reads. */
static bool wait_for_more(void)
{
    enum { PAUSE_MS = 250 };
    return poll(&(struct pollfd){.fd = STDOUT_FILENO}, 1, PAUSE_MS) <= 0;
}

static struct buffer unsent;

static void add_line(json *line)
{
    buffer_format(&unsent, "%s\n", json_line(line));
}

static bool has_enough(void)
{
    return unsent.size > MIB;
}

/* It prints outside any transaction, since one that waits for a reader keeps the log growing. */
static int follow(struct store *store, struct records_export *progress, struct error *error)
{
    progress->visit = add_line;
    progress->has_enough = has_enough;
    for (;;) {
        bool has_moved = store_has_moved(store);
        if (store_export(store, progress, error) < 0)
            return -1;
        bool has_more = has_enough();
        if (write_all(STDOUT_FILENO, unsent.data, unsent.size) < 0)
            return errno == EPIPE ? 0 : fail_errno(error, "cannot write the records");
        buffer_resize(&unsent, 0);
        if (has_moved && !has_more) {
            error_set(error, "the audit store %s was moved or removed", store->path);
            return with_hint(error, "start again, to follow the new one");
        }
        if (!has_more && !wait_for_more())
            return 0;
    }
}

int audit_export(const struct verb *verb, words arguments)
{
    const char *since = NULL, *session = NULL;
    bool follows = false;
    const struct flag flags[] = {
        {"--since", "WHEN", "Start at the first record written since: 2h, or a date or time in UTC",
         .value = &since},
        {"--session", "ID", "Only this session's records", .value = &session},
        {"--follow", NULL, "Go on, and print each record as it is written", .is_set = &follows},
        JSON_FLAG,
        STORE_FLAGS,
        {0}};
    parse_arguments(verb, arguments, flags, 0, 0);
    struct records_export progress = {print_json, timestamp_option("--since", since), session};
    struct store store;
    struct error error;
    open_store(&store, follows ? STORE_CREATE : STORE_EXISTING);
    int status = (follows ? follow : store_export)(&store, &progress, &error);
    return close_store(&store, status, &error);
}

static void print_import(const struct import_counts *counts, const struct store_size *size)
{
    if (as_json)
        printf("{\"added\":%" PRId64 ",\"known\":%" PRId64 "}\n", counts->added, counts->known);
    else
        printf("records added: %" PRId64 "; already known: %" PRId64 "\n", counts->added,
               counts->known);
    if (size->bytes > size->cap)
        say("the store is over its cap of %s, so runs will prune its oldest records; raise it with "
            "tsjail audit prune --cap",
            format_size(size->cap));
}

int audit_import(const struct verb *verb, words arguments)
{
    const struct flag flags[] = {JSON_FLAG, STORE_FLAGS, {0}};
    const char *name = parse_arguments(verb, arguments, flags, 1, 1).items[0];
    struct store store;
    struct error error;
    struct import_counts counts = {0};
    struct store_size size = {0};
    bool from_stdin = equal(name, "-");
    FILE *file = from_stdin ? stdin : fopen(name, "re");
    if (!file) {
        error_set_path(&error, name);
        return print_error(&error);
    }
    open_store(&store, STORE_CREATE);
    int status = store_import(&store, file, from_stdin ? "stdin" : name, &counts, &error);
    if (!from_stdin)
        fclose(file);
    if (status == 0 && (status = store_measure(&store, &size, &error)) == 0)
        print_import(&counts, &size);
    return close_store(&store, status, &error);
}

static void print_verdict(json *verdict)
{
    strings problems = json_strings(json_get(verdict, "problems"));
    FOR_EACH(problem, &problems)
        puts(escaped(*problem));
    printf("%s: %" PRId64 " records checked, %" PRId64 " problems\n",
           json_get_bool(verdict, "ok") ? "ok" : "FAILED", json_get_int(verdict, "records"),
           json_get_int(verdict, "problem_count"));
}

int audit_verify(const struct verb *verb, words arguments)
{
    const struct flag flags[] = {JSON_FLAG, STORE_FLAGS, {0}};
    parse_arguments(verb, arguments, flags, 0, 0);
    struct store store;
    struct error error;
    open_store(&store, STORE_EXISTING);
    AUTO_JSON *verdict = json_object_new_object();
    if (store_verify(&store, verdict, &error) < 0)
        return close_store(&store, -1, &error);
    (as_json ? print_json : print_verdict)(verdict);
    return close_store(&store, !json_get_bool(verdict, "ok"), &error);
}

static void print_pruned(int64_t removed, const struct store_size *size)
{
    AUTO_JSON *summary = json_object_new_object();
    json_set_int(summary, "removed", removed);
    json_set_int(summary, "bytes", size->bytes);
    json_set(summary, "cap", size->cap == NONE ? NULL : json_object_new_int64(size->cap));
    if (as_json)
        print_json(summary);
    else
        printf("records removed: %" PRId64 "; size: %s; cap: %s\n", removed,
               format_size(size->bytes), format_size(size->cap));
}

int audit_prune(const struct verb *verb, words arguments)
{
    const char *age = NULL, *most = NULL, *cap = NULL;
    const struct flag flags[] = {
        {"--older-than", "WHEN", "Runs started before: 30d, or a date or time in UTC",
         .value = &age},
        {"--max-size", "SIZE", "The oldest runs, until the store fits", .value = &most},
        {"--cap", "SIZE", "The same, now and from now on; or none [1G]", .value = &cap},
        JSON_FLAG,
        STORE_FLAGS,
        {0}};
    parse_arguments(verb, arguments, flags, 0, 0);
    struct store store;
    struct error error;
    struct store_size size;
    struct pruning pruning = {.before = timestamp_option("--older-than", age),
                              .most_bytes = size_option("--max-size", most)};
    int64_t new_cap = size_option("--cap", cap);
    if (!age && !most && !cap) {
        error_set(&error, "nothing says what to prune");
        error_hint(&error, "give --older-than, --max-size or --cap");
        return print_error(&error);
    }
    if (new_cap < LEAST_SIZE_CAP) {
        error_set(&error, "--cap: %s leaves no room for records", cap);
        error_hint(&error, "give at least %s, or none for no cap", format_size(LEAST_SIZE_CAP));
        return print_error(&error);
    }
    if (new_cap < pruning.most_bytes)
        pruning.most_bytes = new_cap;
    open_store(&store, STORE_EXISTING);
    if ((cap && store_set_cap(&store, new_cap, &error) < 0) ||
        store_prune(&store, &pruning, &error) < 0 || store_measure(&store, &size, &error) < 0)
        return close_store(&store, -1, &error);
    print_pruned(pruning.removed, &size);
    return close_store(&store, 0, &error);
}
