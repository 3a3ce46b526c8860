/* tsjail stage ... */
#include "stage/stage.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/host.h"
#include "base/path.h"
#include "base/text.h"
#include "cli/cli.h"
#include "policy/approval.h"
#include "spec/flags.h"

#define AUTO_STAGE __attribute__((cleanup(stage_close))) struct stage

static bool as_json, include_protected;
static const char *given_workspace;

#define WORKSPACE_FLAG                                                                             \
    {                                                                                              \
        "--workspace", "DIR", "The stage's workspace", .value = &given_workspace                   \
    }
#define JSON_FLAG                                                                                  \
    {                                                                                              \
        "--json", NULL, "Print JSON", .is_set = &as_json                                           \
    }
static const char *profile, *approver;
static bool accept_risk;
static const struct flag plain_flags[] = {WORKSPACE_FLAG, {0}};
static const struct flag table_flags[] = {WORKSPACE_FLAG, JSON_FLAG, {0}};
static const struct flag apply_flags[] = {
    WORKSPACE_FLAG,
    JSON_FLAG,
    {"--include-protected", NULL, "Also apply files that the host later runs",
     .is_set = &include_protected},
    {"--profile", "NAME|FILE", "Take the approver from this profile", .value = &profile},
    {"--approver", "WHO", "Who to ask", .value = &approver},
    {"--accept-risk", NULL, "Needed with --approver allow-all", .is_set = &accept_risk},
    {0}};

static const char *real_path_of(const char *path)
{
    struct error error;
    if (path[0] == '/' || current_folder())
        return path_real(path_join(current_folder() ?: "/", path));
    error_set(&error, "the current folder was removed");
    error_hint(&error, "give --workspace an absolute path");
    die(&error);
}

static const char *workspace_of(const char *name)
{
    const char *folder = real_path_of(given_workspace ?: ".");
    return given_workspace ? folder : stage_find_workspace(folder, name) ?: folder;
}

static struct stage open_or_die(const char *name)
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

static json *changes_as_json(const changes *found)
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
    AUTO_STAGE stage = open_or_die(parse_arguments(verb, arguments, table_flags, 1, 1).items[0]);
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

static void print_escaped_lines(const char *text)
{
    const void *mark = arena_mark();
    while (*text) {
        size_t size = strcspn(text, "\t\n");
        fputs(escaped(arena_copy_n(text, size)), stdout);
        text += size;
        if (*text)
            putchar(*text++);
    }
    arena_release(mark);
}

static int diff(const struct verb *verb, words arguments)
{
    AUTO_STAGE stage = open_or_die(parse_arguments(verb, arguments, plain_flags, 1, 1).items[0]);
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
            print_escaped_lines(buffer_text(&patch));
        else
            fwrite(buffer_text(&patch), 1, patch.size, stdout);
    }
    return outcome;
}

/* By its letters alone, since it may exist only in the stage. NULL if it leads outside. */
static const char *within_workspace(const char *workspace, const char *typed)
{
    const char *here = current_folder();
    const char *path = "/";
    strings names =
        split(path_join(here && path_within(here, workspace) ? here : workspace, typed), "/");
    FOR_EACH(name, &names)
        if (!equal(*name, "."))
            path = equal(*name, "..") ? path_parent(path) : path_join(path, *name);
    if (!*typed || !path_within(path, workspace))
        return NULL;
    return equal(path, workspace) ? "." : path + strlen(workspace) + 1;
}

static int confirm(const struct stage *stage, const struct apply_plan *plan, struct error *error)
{
    strings given = {0};
    struct spec spec;
    const char *program;
    APPEND(&given, accept_risk ? "--accept-risk" : "--no-accept-risk");
    if (profile)
        APPEND(&given, arena_format("--profile=%s", profile));
    if (approver)
        APPEND(&given, arena_format("--approver=%s", approver));
    if (flags_parse(&spec, given.items, error) < 0 || approver_check(&spec, &program, error) < 0)
        return -1;
    if ((!spec.confirm_changes && !stage->confirm_changes && !approver) || !plan->chosen.count)
        return 0;
    struct approval_request request = {
        "apply", split(arena_format("tsjail stage apply %s", stage->name), " "), stage->workspace,
        "confirm-changes", "it changes the host"};
    FOR_EACH(change, &plan->chosen)
        APPEND(&request.changes, change->path);
    return ask_approver(&spec, &request, -1, error) == ANSWER_YES ? 0 : EXIT_REFUSED;
}

/* The only way from the command line into the workspace. */
static int apply_stage(const struct stage *stage, struct apply_request request,
                       struct apply_plan *plan, struct error *error)
{
    if (stage_plan_apply(stage, request, plan, error) < 0)
        return -1;
    return confirm(stage, plan, error) ?: stage_apply(stage, plan, error);
}

static void print_applied(const struct apply_plan *plan)
{
    if (as_json) {
        AUTO_JSON *object = json_object_new_object();
        json_set(object, "applied", changes_as_json(&plan->chosen));
        json_set(object, "held", changes_as_json(&plan->held));
        print_json(object);
        return;
    }
    printf("applied %zu change%s\n", plan->chosen.count, plan->chosen.count == 1 ? "" : "s");
    FOR_EACH(change, &plan->held)
        say("held back %s: %s", change->path,
            change->special     ? "special files are never applied"
            : change->protected ? "the host may run it; review it, then add --include-protected"
                                : "it depends on another path that is held back");
}

static int apply(const struct verb *verb, words arguments)
{
    strings operands = parse_arguments(verb, arguments, apply_flags, 1, SIZE_MAX);
    AUTO_STAGE stage = open_or_die(operands.items[0]);
    struct apply_request request = {.include_protected = include_protected};
    struct apply_plan plan;
    struct error error;
    for (size_t i = 1; i < operands.count; i++) {
        const char *path = within_workspace(stage.workspace, operands.items[i]);
        if (!path) {
            error_set(&error, "\"%s\" is not a path in %s", operands.items[i], stage.workspace);
            return report(&error);
        }
        APPEND(&request.paths, path);
    }
    int outcome = apply_stage(&stage, request, &plan, &error);
    if (outcome) {
        report(&error);
        return outcome < 0 ? EXIT_OWN_FAILURE : outcome;
    }
    print_applied(&plan);
    return 0;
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
    {"apply", "NAME [PATH...]", "Move changes into the workspace", .run = apply},
    {"discard", "NAME", "Delete a stage and its changes", .run = discard},
    {0},
};
