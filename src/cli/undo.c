/* tsjail undo ... */
#include "undo/undo.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/encode.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/cli.h"
#include "cli/stage.h"

static struct undo_store *open_store(bool writes_workspace)
{
    struct error error;
    struct undo_store *store =
        undo_open(workspace_in(undo_stores_folder()), writes_workspace, &error);
    if (!store)
        die(&error);
    return store;
}

static void note_what_stays(const struct undo_plan *plan)
{
    FOR_EACH(record, &plan->chosen)
        if (record->kind == RECORD_LATE)
            say("the end of %s was not seen, so its record also holds what changed soon after",
                record->id);
    if (plan->left_out.count)
        say("not undone, because the record leaves it out: %s%s", plan->left_out.items[0],
            and_more(plan->left_out.count));
    if (plan->occupied.count)
        say("not removed, because it now holds something else too: %s%s", plan->occupied.items[0],
            and_more(plan->occupied.count));
    if (plan->spared)
        say("new git objects stay, because later work in the repository may need them");
}

static void print_plan_of_undo(const struct undo_plan *plan, const char *id)
{
    AUTO_JSON *object = json_object_new_object();
    table rows = {0};
    json_set_text(object, "id", id);
    json *array = json_set(object, "changes", json_object_new_array());
    FOR_EACH(change, &plan->changes) {
        json *entry = json_push(array, json_object_new_object());
        json_set_text(entry, "path", change->path);
        json_set_text(entry, "change", change_kind(change));
        ROW(&rows, !change->modes[STAGED] ? "remove" : "restore", change->path);
    }
    json_set(object, "left_out", json_texts(&plan->left_out));
    if (as_json)
        print_json(object);
    else if (!id)
        print_table(&rows);
}

static struct undo_plan plan_for(struct undo_store *store, const strings *runs, const char *since,
                                 struct undo_plan plan)
{
    plan.excepted = paths_within(undo_sides(store)->workspace, &plan.excepted);
    struct error error;
    if (since && undo_choose(store, since, true, &plan.chosen, &error) < 0)
        die(&error);
    FOR_EACH(run, runs)
        if (undo_choose(store, *run, false, &plan.chosen, &error) < 0)
            die(&error);
    if (undo_prepare(store, &plan, &error) < 0)
        die(&error);
    return plan;
}

static int undo(const struct verb *verb, words arguments)
{
    const char *since = NULL;
    bool dry_run = false;
    struct undo_plan asked = {0};
    const struct flag flags[] = {
        {"--since", "RUN", "That run, and all runs and undos after it", .value = &since},
        {"--except", "PATH", "Leave this path as it is", .values = &asked.excepted},
        {"--force", NULL, "Also where a file has been changed again since",
         .is_set = &asked.forced},
        {"--dry-run", NULL, "List what would be done", .is_set = &dry_run},
        WORKSPACE_FLAG,
        JSON_FLAG,
        {0}};
    strings runs = parse_arguments(verb, arguments, flags, 0, SIZE_MAX);
    struct error error;
    if (!runs.count == !since)
        return print_error(&(struct error){"give either the runs to undo, or --since",
                                           "write tsjail undo last, or see tsjail undo list"});
    struct undo_store *store = open_store(!dry_run);
    struct undo_plan plan = plan_for(store, &runs, since, asked);
    const char *id = dry_run || !plan.changes.count ? NULL : new_id();
    if (id && undo_apply(store, &plan, id, &error) < 0)
        return print_error(&error);
    print_plan_of_undo(&plan, id);
    note_what_stays(&plan);
    if (id && !as_json)
        say("undid %zu change%s: tsjail undo %s takes that back", plan.changes.count,
            plan.changes.count == 1 ? "" : "s", id);
    else if (!plan.changes.count)
        say("there is nothing to undo: for an earlier run, see tsjail undo list");
    return 0;
}

static int list(const struct verb *verb, words arguments)
{
    bool all = false;
    const struct flag flags[] = {{"--all", NULL,
                                  "Also what changed between runs, by you or in the background",
                                  .is_set = &all},
                                 WORKSPACE_FLAG,
                                 JSON_FLAG,
                                 {0}};
    parse_arguments(verb, arguments, flags, 0, 0);
    records found = undo_has_store(workspace_in(undo_stores_folder()))
                        ? undo_records(open_store(false))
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
    strings runs =
        parse_arguments(verb, arguments, (const struct flag[]){WORKSPACE_FLAG, {0}}, 1, 1);
    struct undo_store *store = open_store(false);
    struct error error;
    records chosen = {0};
    changes found = {0};
    if (undo_choose(store, runs.items[0], false, &chosen, &error) < 0 ||
        (chosen.count && undo_changes(store, chosen.items, &found, &error) < 0))
        return print_error(&error);
    return print_patch(undo_sides(store), &found, patch_prefix(undo_sides(store)));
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
