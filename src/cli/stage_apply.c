/* tsjail stage apply */
#include <stdio.h>
#include <string.h>

#include "base/host.h"
#include "base/path.h"
#include "base/text.h"
#include "cli/cli.h"
#include "cli/stage.h"
#include "policy/approval.h"
#include "spec/flags.h"
#include "stage/stage.h"

static const char *profile, *approver;
static bool include_protected, accept_risk;

static const struct flag apply_flags[] = {
    WORKSPACE_FLAG,
    JSON_FLAG,
    {"--include-protected", NULL, "Also apply files that the host later runs",
     .is_set = &include_protected},
    {"--profile", "NAME|FILE", "Take the approver from this profile", .value = &profile},
    {"--approver", "WHO", "Who to ask", .value = &approver},
    {"--accept-risk", NULL, "Needed with --approver allow-all", .is_set = &accept_risk},
    {0}};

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

int apply_action(const struct verb *verb, words arguments)
{
    strings operands = parse_arguments(verb, arguments, apply_flags, 1, SIZE_MAX);
    AUTO_STAGE stage = open_stage(operands.items[0]);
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
