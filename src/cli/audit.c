/* tsjail audit ... */
#include <stdio.h>
#include <string.h>

#include "audit/timestamp.h"
#include "base/escape.h"
#include "base/host.h"
#include "base/path.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/audit.h"
#include "spec/flags.h"

struct audit_options audit_options;

/* The same store that a run with these two options would write to. */
static const char *chosen_store(void)
{
    struct spec spec;
    struct error error;
    const char *arguments[] = {"--profile", audit_options.profile, NULL};
    if (audit_options.store_path)
        return path_absolute(audit_options.store_path);
    if (flags_parse(&spec, arguments + (audit_options.profile ? 0 : 2), &error) < 0)
        die(&error);
    return spec_audit_path(&spec);
}

void open_store(struct store *store, enum store_access access)
{
    struct error error;
    /* Before the first run, the usual store is empty rather than missing. */
    if (store_open(store, chosen_store(), audit_options.store_path ? access : STORE_CREATE,
                   &error) < 0)
        die(&error);
}

int close_store(struct store *store, int status, const struct error *error)
{
    store_close(store);
    return status < 0 ? print_error(error) : status;
}

static const char *number_or_dash(json *value)
{
    return value ? json_line(value) : "-";
}

static const char *command_of(json *result)
{
    strings argv = json_strings(json_get(result, "argv"));
    return shell_line(&argv);
}

static void add_run_row(json *result, void *rows)
{
    ROW(rows, json_get_text(result, "id"), json_get_text(result, "started_at"),
        json_get_text(result, "status"), number_or_dash(json_get(result, "exit_code")),
        arena_format("%.0f", json_object_get_double(json_get(result, "duration_ms"))),
        json_get_text(result, "session"), arena_format("%.100s", command_of(result)));
}

static void print_array_item(json *result, void *printed)
{
    printf("%s%s", (*(size_t *)printed)++ ? "," : "", json_line(result));
}

const char *timestamp_option(const char *flag, const char *text)
{
    int64_t wall_ms = 0;
    struct error error;
    if (!text)
        return NULL;
    if (parse_timestamp(text, wall_clock_us() / 1000, &wall_ms))
        return format_time(wall_ms);
    error_set(&error, "%s: \"%s\" is not a duration, date or time", flag, text);
    error_hint(&error, "write it as 2h, 2025-01-31 or 2025-01-31T14:30Z");
    die(&error);
}

static int list(const struct verb *verb, words arguments)
{
    struct store_filter wanted = {.most = NONE};
    const char *most = NULL, *since = NULL;
    const struct flag flags[] = {
        {"--session", "ID", "Only this session's runs", .value = &wanted.session},
        {"--status", "STATUS", "Only runs with this status", .value = &wanted.status},
        {"--since", "WHEN", "Only runs started since: 2h, or a date or time in UTC",
         .value = &since},
        {"--limit", "N", "The newest N, or none for all [50, and none with --json]",
         .value = &most},
        JSON_FLAG,
        STORE_FLAGS,
        {0}};
    parse_arguments(verb, arguments, flags, 0, 0);
    if (wanted.status)
        wanted.status = status_names[choice_option(
            "--status", wanted.status, (strings){(const char **)status_names, STATUS_KINDS})];
    wanted.since = timestamp_option("--since", since);
    struct store store;
    struct error error;
    most = most ? most : as_json ? "none" : "50";
    if (!equal(most, "none") && !parse_count(most, &wanted.most)) {
        error_set(&error, "--limit: \"%s\" is not a whole number", most);
        return print_error(&error);
    }
    open_store(&store, STORE_EXISTING);
    if (as_json) {
        size_t printed = 0;
        putchar('[');
        int status = store_each_run(&store, wanted, print_array_item, &printed, &error);
        puts("]");
        return close_store(&store, status, &error);
    }
    table rows = {0};
    ROW(&rows, "ID", "STARTED", "STATUS", "EXIT", "MS", "SESSION", "COMMAND");
    int status = store_each_run(&store, wanted, add_run_row, &rows, &error);
    print_table(&rows);
    if ((int64_t)rows.count > wanted.most)
        say("these are the newest %s: --limit none lists all", most);
    return close_store(&store, status, &error);
}

static void print_stream(json *result, const char *name)
{
    char *text = arena_copy(json_get_text(json_get(result, name), "text") ?: "");
    if (*text)
        printf("\n%s:\n", name);
    while (text && *text)
        printf("  %s\n", escaped(strsep(&text, "\n")));
}

static void print_run(json *result)
{
    table rows = {0};
    strings apart = split("version argv stdout stderr", " ");
    ROW(&rows, "command", command_of(result));
    json_object_object_foreach(result, key, value)
        if (value && !strings_contain(&apart, key) && !equal(json_line(value), "[]"))
            ROW(&rows, key, json_as_text(value) ?: json_line(value));
    print_table(&rows);
    print_stream(result, "stdout");
    print_stream(result, "stderr");
}

static int show(const struct verb *verb, words arguments)
{
    const struct flag flags[] = {JSON_FLAG, STORE_FLAGS, {0}};
    strings operands = parse_arguments(verb, arguments, flags, 1, 1);
    struct store store;
    struct error error;
    AUTO_JSON *result = NULL;
    open_store(&store, STORE_EXISTING);
    int status = store_find_run(&store, operands.items[0], &result, &error);
    if (status == 0)
        (as_json ? print_json : print_run)(result);
    return close_store(&store, status, &error);
}

const struct verb audit_actions[] = {
    {"list", "", "List runs, newest first", .run = list},
    {"show", "ID", "Show one run; last is the newest", .run = show},
    {"output", "ID", "Print a run's output, with the part that was cut", .run = audit_output},
    {"export", "", "Print every record, as JSON Lines", .run = audit_export},
    {"import", "FILE", "Merge an export into the store; - is stdin", .run = audit_import},
    {"verify", "", "Look for edited or removed records", .run = audit_verify},
    {"prune", "", "Remove the oldest records and their archives", .run = audit_prune},
    {0},
};
