/* tsjail undo ... */
#include "undo/undo.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/encode.h"
#include "base/host.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/cli.h"
#include "cli/stage.h"
#include "held/held.h"

static const char *given_session;
#define SESSION_FLAG                                                                               \
    {                                                                                              \
        "--session", "ID", "last and list mean this session's runs [$TSJAIL_SESSION]",             \
            .value = &given_session                                                                \
    }

/* NULL stands for all of them. */
static const char *session_meant(void)
{
    const char *session = given_session ?: nonempty_env("TSJAIL_SESSION");
    return session && *session ? session : NULL;
}

static struct undo_store *open_store(struct holder *holder)
{
    struct error error;
    if (holder_open(holder, workspace_in(undo_stores_folder()), &error) < 0)
        die(&error);
    return holder->store;
}

/* Without the lock, since the reader of our output may take its time. */
static struct undo_store *read_store(void)
{
    struct undo_store *store = open_store(&(struct holder){0});
    store_unlock(store);
    return store;
}

static void say_of_paths(const struct sides *sides, const char *text, const strings *paths)
{
    if (paths->count)
        say("%s: %s%s", text, shown_path(sides, paths->items[0]), and_more(paths->count));
}

static void note_what_stays(const struct sides *sides, const struct undo_plan *plan)
{
    FOR_EACH(id, &plan->late)
        say("the end of %s was not seen, so its record also holds what changed soon after", *id);
    say_of_paths(sides, "not undone, because the record leaves it out", &plan->left_out);
    say_of_paths(sides, "not removed, because it now holds something else too", &plan->occupied);
    say_of_paths(sides, "not removed, because it may be what a file with no copy became",
                 &plan->heirs);
    say_of_paths(sides, "taken back as a whole, with the later work in it", &plan->whole);
    say_of_paths(sides, "removed for good, because the disk had no room for a copy", &plan->unkept);
    if (plan->spared)
        say("new git objects stay, because later work in the repository may need them");
}

static void print_plan_of_undo(const struct sides *sides, const struct undo_plan *plan,
                               const char *id)
{
    AUTO_JSON *object = json_object_new_object();
    table rows = {0};
    json_set_text(object, "id", id);
    json *array = json_set(object, "changes", json_object_new_array());
    FOR_EACH(change, &plan->changes) {
        json *entry = json_push(array, json_object_new_object());
        json_set_text(entry, "path", shown_path(sides, change->path));
        json_set_text(entry, "change", change_kind(change));
        ROW(&rows, !change->modes[STAGED] ? "remove" : "restore", shown_path(sides, change->path));
    }
    json_set(object, "left_out", json_texts(&plan->left_out));
    if (as_json)
        print_json(object);
    else
        print_table(&rows);
}

/* The undo's own record goes in the session that was named, or else in that of what it undoes. */
static int choose_runs(const struct undo_store *store, const strings *runs, const char *since,
                       struct undo_plan *plan, struct record *own, struct error *error)
{
    struct record found = {.session = ""};
    if (since && (undo_find(store, since, session_meant(), &found, error) < 0 ||
                  undo_choose_since(store, found.id, plan, error) < 0))
        return -1;
    FOR_EACH(run, runs) {
        if (undo_find(store, *run, session_meant(), &found, error) < 0)
            return -1;
        strings_add_once(&plan->runs, found.id);
    }
    own->session = session_meant() ?: found.session;
    return 0;
}

static int undo(const struct verb *verb, words arguments)
{
    const char *since = NULL;
    bool dry_run = false;
    struct undo_plan plan = {0};
    const struct flag flags[] = {
        {"--since", "RUN", "That run, and all runs and undos after it", .value = &since},
        {"--except", "PATH", "Leave this path as it is", .values = &plan.excepted},
        {"--force", NULL, "Also where later work, or another run beside it, has made changes",
         .is_set = &plan.forced},
        {"--dry-run", NULL, "List what would be done", .is_set = &dry_run},
        SESSION_FLAG,
        WORKSPACE_FLAG,
        JSON_FLAG,
        {0}};
    strings runs = parse_arguments(verb, arguments, flags, 0, SIZE_MAX);
    struct error error;
    struct holder holder;
    struct record own = {0};
    if (!runs.count == !since)
        return print_error(&(struct error){"give either the runs to undo, or --since",
                                           "write tsjail undo last, or see tsjail undo list"});
    struct undo_store *store = open_store(&holder);
    plan.excepted = paths_within(&store->sides, &plan.excepted);
    int status = choose_runs(store, &runs, since, &plan, &own, &error) < 0
                     ? -1
                     : undo_prepare(store, &plan, &error);
    if (status == 0 && plan.forced)
        status = held_check_undo(&holder, &plan.record, &error);
    own.id = status < 0 || dry_run || !plan.changes.count ? NULL : new_id();
    if (own.id)
        status = undo_apply(store, &plan, own, &error);
    if (status == 0 && !dry_run)
        held_note_undo(&holder, &plan.runs, &plan.record);
    holder_close(&holder, &(struct error){0});
    if (status < 0)
        return print_error(&error);
    print_plan_of_undo(&store->sides, &plan, own.id);
    fflush(stdout);
    note_what_stays(&store->sides, &plan);
    if (own.id && !as_json)
        say("undid %zu change%s: tsjail undo %s takes that back", plan.changes.count,
            plan.changes.count == 1 ? "" : "s", own.id);
    else if (!plan.changes.count && !plan.heirs.count)
        say("there is nothing to undo: that left the workspace as it was. See tsjail held list, "
            "and for an earlier run, tsjail undo list");
    return 0;
}

static int list(const struct verb *verb, words arguments)
{
    bool all = false;
    const struct flag flags[] = {
        {"--all", NULL, "Also other sessions' runs, and what changed between runs", .is_set = &all},
        SESSION_FLAG,
        WORKSPACE_FLAG,
        JSON_FLAG,
        {0}};
    parse_arguments(verb, arguments, flags, 0, 0);
    records found = undo_has_store(workspace_in(undo_stores_folder()))
                        ? undo_records(read_store(), all ? NULL : session_meant())
                        : (records){0};
    AUTO_JSON *array = json_object_new_array();
    table rows = {0};
    ROW(&rows, "ID", "STARTED", "KIND", "CHANGES", "COMMAND");
    FOR_EACH(record, &found) {
        if (record->kind == RECORD_BETWEEN && !all)
            continue;
        json *object = json_push(array, json_object_new_object());
        json_set_text(object, "id", record->id);
        json_set_text(object, "started_at", record->started);
        json_set_text(object, "kind", record_kinds[record->kind]);
        json_set_text(object, "session", *record->session ? record->session : NULL);
        json_set_int(object, "changes", record->change_count);
        json_set_text(object, "command", record->command);
        ROW(&rows, record->id, record->started, record_kinds[record->kind],
            format_count(record->change_count), record->command);
    }
    if (as_json)
        print_json(array);
    else
        print_table(&rows);
    return 0;
}

static int diff(const struct verb *verb, words arguments)
{
    const struct flag flags[] = {SESSION_FLAG, WORKSPACE_FLAG, {0}};
    strings runs = parse_arguments(verb, arguments, flags, 1, 1);
    struct undo_store *store = read_store();
    struct error error;
    struct record record;
    changes found = {0};
    if (undo_find(store, runs.items[0], session_meant(), &record, &error) < 0 ||
        (record.file && undo_changes(store, &record, &found, &error) < 0))
        return print_error(&error);
    return print_patch(&store->sides, &found, patch_prefix(&store->sides));
}

static int clear(const struct verb *verb, words arguments)
{
    struct error error;
    parse_arguments(verb, arguments, (const struct flag[]){WORKSPACE_FLAG, {0}}, 0, 0);
    return undo_clear(workspace_in(undo_stores_folder()), &error) < 0 ? print_error(&error) : 0;
}

const struct verb undo_actions[] = {
    {"list", "", "List the runs that changed this workspace", .run = list},
    {"diff", "RUN", "Print what a run changed, as a git patch", .run = diff},
    {"clear", "", "Remove this workspace's record, with its copies of files", .run = clear},
    {"", "RUN... | --since RUN",
     "Take back their changes; RUN is an ID, or last. See also undo list, diff and clear",
     .run = undo},
    {0},
};
