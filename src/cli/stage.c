/* tsjail stage ... */
#include "stage/stage.h"

#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/host.h"
#include "base/path.h"
#include "base/text.h"
#include "cli/cli.h"
#include "cli/stage.h"

const char *given_workspace;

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
    return stage;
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

static const char *type_of(const struct change *change)
{
    mode_t mode = change->modes[STAGED] ?: change->modes[HOST];
    return S_ISDIR(mode)   ? "folder"
           : S_ISLNK(mode) ? "symlink"
           : S_ISREG(mode) ? "file"
                           : "special";
}

json *changes_as_json(const changes *found)
{
    json *array = json_object_new_array();
    FOR_EACH(change, found) {
        json *object = json_push(array, json_object_new_object());
        json_set_text(object, "path", change->path);
        json_set_text(object, "change", change_kind(change));
        json_set_text(object, "type", type_of(change));
        json_set_bool(object, "conflict", change->conflict);
        json_set_bool(object, "protected", change->protected);
    }
    return array;
}

static int status(const struct verb *verb, words arguments)
{
    AUTO_STAGE stage = open_stage(parse_arguments(verb, arguments, table_flags, 1, 1).items[0]);
    struct error error;
    changes found = {0};
    table rows = {0};
    if (stage_changes(&stage, &found, &error) < 0)
        return report(&error);
    if (as_json) {
        AUTO_JSON *array = changes_as_json(&found);
        print_json(array);
        return 0;
    }
    ROW(&rows, "CHANGE", "TYPE", "NOTE", "PATH");
    FOR_EACH(change, &found) {
        const char *note = change->protected ? "protected" : NULL;
        if (change->conflict)
            note = note ? "conflict, protected" : "conflict";
        ROW(&rows, change_kind(change), type_of(change), note, change->path);
    }
    print_table(&rows);
    return 0;
}

static int diff(const struct verb *verb, words arguments)
{
    AUTO_STAGE stage = open_stage(parse_arguments(verb, arguments, plain_flags, 1, 1).items[0]);
    struct error error;
    changes found = {0};
    int outcome = 0;
    if (stage_changes(&stage, &found, &error) < 0)
        return report(&error);
    FOR_EACH(change, &found) {
        AUTO_BUFFER patch = {0};
        if (stage_diff(&stage, change, &patch, &error) < 0)
            outcome = report(&error);
        else if (isatty(STDOUT_FILENO))
            print_escaped(buffer_text(&patch), patch.size);
        else
            fwrite(buffer_text(&patch), 1, patch.size, stdout);
    }
    return outcome;
}

static int discard(const struct verb *verb, words arguments)
{
    struct error error;
    const char *name = parse_arguments(verb, arguments, plain_flags, 1, 1).items[0];
    return stage_discard(workspace_of(name), name, &error) < 0 ? report(&error) : 0;
}

const struct verb stage_actions[] = {
    {"list", "", "List the stages of every workspace", .run = list},
    {"status", "NAME", "List the paths that a stage changes", .run = status},
    {"diff", "NAME", "Print a patch that git apply takes", .run = diff},
    {"apply", "NAME [PATH...]", "Move changes into the workspace", .run = apply_action},
    {"discard", "NAME", "Delete a stage and its changes", .run = discard},
    {0},
};
