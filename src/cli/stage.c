/* tsjail stage ... */
#include "stage/stage.h"

#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/host.h"
#include "base/path.h"
#include "base/text.h"
#include "base/workspace_folder.h"
#include "cli/cli.h"
#include "cli/stage.h"
#include "trust/host_runs.h"

const char *given_workspace;
strings given_hidden;
bool include_protected;

static const struct flag plain_flags[] = {WORKSPACE_FLAG, {0}};
static const struct flag table_flags[] = {WORKSPACE_FLAG, JSON_FLAG, {0}};

static const char *real_path_of(const char *path)
{
    struct error error;
    if (path[0] == '/' || current_folder())
        return path_real(path_absolute(path));
    error_set(&error, "the current folder was removed");
    error_hint(&error, "give --workspace an absolute path");
    die(&error);
}

const char *workspace_in(const char *parent)
{
    const char *folder = real_path_of(given_workspace ?: ".");
    return given_workspace ? folder : workspace_with_folder(parent, folder) ?: folder;
}

static const char *workspace_of(const char *name)
{
    const char *folder = real_path_of(given_workspace ?: ".");
    return given_workspace ? folder : stage_find_workspace(folder, name) ?: folder;
}

struct stage open_stage(const char *name)
{
    struct stage stage;
    struct error error;
    if (stage_open(&stage, workspace_of(name), name, &error) < 0)
        die(&error);
    FOR_EACH(glob, &given_hidden)
        stage_hide(&stage, path_absolute(with_workspace(*glob, stage.sides.workspace)));
    return stage;
}

/* A path is not looked up, since it may exist only in the stage. */
strings paths_within(const struct sides *sides, const strings *typed)
{
    const char *workspace = sides->workspace;
    strings paths = {0};
    const char *here = current_folder();
    FOR_EACH(word, typed) {
        const char *path =
            path_normal(here && path_within(here, workspace) ? here : workspace, *word);
        if (!**word || !path_on_host_side(sides, path)) {
            struct error error;
            error_set(&error, "\"%s\" is not a path in %s", *word, workspace);
            die(&error);
        }
        APPEND(&paths, path_on_host_side(sides, path));
    }
    return paths;
}

struct selection selection_of(const struct stage *stage, const strings *operands)
{
    strings typed = {operands->items + 1, operands->count - 1};
    return (struct selection){paths_within(&stage->sides, &typed), include_protected};
}

static int list(const struct verb *verb, words arguments)
{
    parse_arguments(verb, arguments, table_flags, 0, 0);
    AUTO_JSON *array = json_object_new_array();
    table rows = {0};
    stage_summaries stages = stage_list();
    ROW(&rows, "NAME", "STATE", "WORKSPACE");
    FOR_EACH(stage, &stages) {
        if (given_workspace && !equal(stage->workspace, real_path_of(given_workspace)))
            continue;
        json *object = json_push(array, json_object_new_object());
        json_set_text(object, "name", stage->name);
        json_set_text(object, "workspace", stage->workspace);
        json_set_bool(object, "in_use", stage->in_use);
        ROW(&rows, stage->name, stage->in_use ? "in use" : "idle", stage->workspace);
    }
    if (as_json)
        print_json(array);
    else
        print_table(&rows);
    return 0;
}

static json *mode_json(mode_t mode, mode_t bits)
{
    return S_ISREG(mode) || S_ISDIR(mode) ? json_text(arena_format("%04o", mode & bits)) : NULL;
}

json *changes_as_json(const changes *found)
{
    json *array = json_object_new_array();
    FOR_EACH(change, found) {
        json *object = json_push(array, json_object_new_object());
        json_set_text(object, "path", change->path);
        json_set_text(object, "change", change_kind(change));
        json_set_text(object, "type", change_type(change));
        json_set_bool(object, "conflict", change->conflict);
        json_set_bool(object, "protected", change->protected);
        json_set_bool(object, "held", change->held);
        json_set(object, "old_mode", mode_json(change->modes[HOST], ALLPERMS));
        json_set(object, "mode", mode_json(change->modes[STAGED], APPLIED_MODE_BITS));
    }
    return array;
}

const char *change_notes(const struct change *change)
{
    strings notes = {0};
    if (change->conflict)
        APPEND(&notes, "conflict");
    if (change->protected || change->held)
        APPEND(&notes, change->hidden      ? "protected, hidden"
                       : change->protected ? "protected"
                                           : "held");
    if (change_mode(change))
        APPEND(&notes, change_mode(change));
    return notes.count ? join(&notes, ", ") : NULL;
}

static void say_review(const struct review *review)
{
    if (review->incomplete)
        say(HOST_RUNS_INCOMPLETE);
    if (review->changes.count)
        say(REVIEW_LINE "%s", review->id);
}

static int status(const struct verb *verb, words arguments)
{
    const struct flag flags[] = {WORKSPACE_FLAG, JSON_FLAG, HIDE_FLAG, {0}};
    AUTO_STAGE stage = open_stage(parse_arguments(verb, arguments, flags, 1, 1).items[0]);
    struct error error;
    struct review review;
    table rows = {0};
    if (sides_confine(&stage.sides, false, NULL, &error) < 0 ||
        stage_review(&stage, (struct selection){0}, &review, &error) < 0)
        return print_error(&error);
    if (as_json) {
        AUTO_JSON *array = changes_as_json(&review.changes);
        for (size_t i = 0; i < json_count(array); i++)
            json_set_text(json_at(array, i), "review", review.id);
        print_json(array);
        return 0;
    }
    ROW(&rows, "CHANGE", "TYPE", "NOTE", "PATH");
    FOR_EACH(change, &review.changes)
        ROW(&rows, change_kind(change), change_type(change), change_notes(change), change->path);
    print_table(&rows);
    say_review(&review);
    return 0;
}

/* git apply silently skips the paths that lie outside the current folder. */
static void warn_if_below(const struct stage *stage)
{
    const char *here = current_folder();
    if (here && path_within(here, stage->sides.workspace) && !equal(here, stage->sides.workspace) &&
        !isatty(STDOUT_FILENO))
        say("this patch is for all of %s: run git apply there", stage->sides.workspace);
}

int print_patch(const struct sides *sides, const changes *found, const char *prefix)
{
    struct error error;
    int outcome = 0;
    FOR_EACH(change, found) {
        AUTO_BUFFER patch = {0};
        int status = append_patch(sides, change, prefix, &patch, &error);
        if (isatty(STDOUT_FILENO))
            print_escaped(buffer_text(&patch), patch.size);
        else
            fwrite(buffer_text(&patch), 1, patch.size, stdout);
        outcome = status < 0 ? print_error(&error) : outcome;
    }
    return outcome;
}

static int diff(const struct verb *verb, words arguments)
{
    const struct flag flags[] = {WORKSPACE_FLAG, PROTECTED_FLAG, HIDE_FLAG, {0}};
    strings operands = parse_arguments(verb, arguments, flags, 1, SIZE_MAX);
    AUTO_STAGE stage = open_stage(operands.items[0]);
    const char *prefix = patch_prefix(&stage.sides);
    struct error error;
    struct review review;
    if (sides_confine(&stage.sides, false, NULL, &error) < 0 ||
        stage_review(&stage, selection_of(&stage, &operands), &review, &error) < 0)
        return print_error(&error);
    int outcome = print_patch(&stage.sides, &review.changes, prefix);
    warn_if_below(&stage);
    /* The ID covers the whole stage, so a diff of only some paths gives none. */
    if (operands.count == 1)
        say_review(&review);
    return outcome;
}

static int discard(const struct verb *verb, words arguments)
{
    struct error error;
    const char *name = parse_arguments(verb, arguments, plain_flags, 1, 1).items[0];
    return stage_discard(workspace_of(name), name, &error) < 0 ? print_error(&error) : 0;
}

const struct verb stage_actions[] = {
    {"list", "", "List the stages of every workspace", .run = list},
    {"status", "NAME", "List the paths that a stage changes", .run = status},
    {"diff", "NAME [PATH...]", "Print a patch that git apply takes", .run = diff},
    {"apply", "NAME [PATH...]", "Move changes into the workspace", .run = apply_action},
    {"discard", "NAME", "Delete a stage and its changes", .run = discard},
    {0},
};
