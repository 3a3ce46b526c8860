/* tsjail held ... */
#include "held/held.h"

#include <stdio.h>

#include "cli/cli.h"
#include "cli/stage.h"

/* Returns false if the workspace has no store, and so holds nothing. */
static bool open_holder(struct holder *holder)
{
    const char *workspace = workspace_in(undo_stores_folder());
    struct error error;
    if (!undo_has_store(workspace))
        return false;
    if (holder_open(holder, workspace, &error) < 0)
        die(&error);
    return true;
}

static void close_holder(struct holder *holder)
{
    struct error error;
    if (holder_close(holder, &error) < 0)
        die(&error);
}

/* It leaves the holder open, unless that has nothing. */
static held_changes choose(struct holder *holder, const strings *typed)
{
    bool is_open = open_holder(holder);
    strings paths = is_open ? paths_within(&holder->store->sides, typed) : *typed;
    held_changes chosen = is_open ? held_under(holder, &paths) : (held_changes){0};
    FOR_EACH(path, &paths)
        if (!is_open || !held_under(holder, &(strings){path, 1}).count) {
            struct error error;
            error_set(&error, "nothing is held at %s", typed->items[path - paths.items]);
            error_hint(&error, "tsjail held list shows what is");
            die(&error);
        }
    if (is_open && !chosen.count)
        close_holder(holder);
    return chosen;
}

static held_changes latest_of(const held_changes *all)
{
    struct map last = {0};
    held_changes latest = {0};
    FOR_EACH(held, all)
        map_put(&last, held->edit.path, (size_t)(held - all->items));
    FOR_EACH(held, all)
        if (map_find(&last, held->edit.path) == (size_t)(held - all->items))
            APPEND(&latest, *held);
    return latest;
}

static void print_held(const struct holder *holder, const held_changes *list)
{
    table rows = {0};
    ROW(&rows, "CHANGE", "PATH", "WHY");
    FOR_EACH(held, list) {
        struct change change = change_for_patch(&held->edit);
        ROW(&rows, change_kind(&change), shown_path(&holder->store->sides, change.path), held->why);
    }
    print_rows(&rows);
}

static int list(const struct verb *verb, words arguments)
{
    struct holder holder;
    parse_arguments(verb, arguments, (const struct flag[]){WORKSPACE_FLAG, JSON_FLAG, {0}}, 0, 0);
    held_changes all = choose(&holder, &(strings){0}), latest = latest_of(&all);
    if (all.count)
        close_holder(&holder);
    print_held(&holder, &latest);
    return 0;
}

static int diff(const struct verb *verb, words arguments)
{
    strings typed =
        parse_arguments(verb, arguments, (const struct flag[]){WORKSPACE_FLAG, {0}}, 0, SIZE_MAX);
    struct holder holder;
    held_changes chosen = choose(&holder, &typed);
    changes found = {0};
    if (!chosen.count)
        return 0;
    close_holder(&holder);
    FOR_EACH(held, &chosen)
        APPEND(&found, change_for_patch(&held->edit));
    if (latest_of(&chosen).count < chosen.count)
        say("a path was held more than once: accept takes its last version here");
    return print_patch(&holder.store->sides, &found, patch_prefix(&holder.store->sides));
}

static int finish(struct holder *holder, const held_changes *done, const char *word)
{
    if (done->count)
        close_holder(holder);
    if (done->count || as_json)
        print_held(holder, done);
    for (size_t i = 0; done->count && i < holder->superseded.count; i++)
        say("an earlier held version is kept in %s", holder->superseded.items[i]);
    if (!done->count)
        say("nothing is held");
    else if (!as_json)
        say("%s %zu change%s", word, done->count, done->count == 1 ? "" : "s");
    return 0;
}

static int accept_changes(const struct verb *verb, words arguments)
{
    bool forced = false;
    const struct flag flags[] = {
        {"--force", NULL, "Also where the file has changed since it was held", .is_set = &forced},
        WORKSPACE_FLAG,
        JSON_FLAG,
        {0}};
    strings typed = parse_arguments(verb, arguments, flags, 0, SIZE_MAX);
    struct holder holder;
    struct error error;
    held_changes chosen = choose(&holder, &typed), latest = latest_of(&chosen);
    if (!latest.count || held_accept(&holder, &latest, forced, &error) == 0)
        return finish(&holder, &latest, "accepted");
    close_holder(&holder);
    return print_error(&error);
}

static int drop_changes(const struct verb *verb, words arguments)
{
    const struct flag flags[] = {WORKSPACE_FLAG, JSON_FLAG, {0}};
    strings typed = parse_arguments(verb, arguments, flags, 0, SIZE_MAX);
    struct holder holder;
    held_changes chosen = choose(&holder, &typed), latest = latest_of(&chosen);
    FOR_EACH(held, &latest)
        held_drop(&holder, held->edit.path);
    return finish(&holder, &latest, "dropped");
}

const struct verb held_actions[] = {
    {"list", "", "List the changes that were kept out of this workspace", .run = list},
    {"diff", "[PATH...]", "Print them as a git patch", .run = diff},
    {"accept", "[PATH...]", "Write them to the workspace", .run = accept_changes},
    {"drop", "[PATH...]", "Forget them", .run = drop_changes},
    {0},
};
