/* tsjail stage apply */
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/host.h"
#include "base/path.h"
#include "base/text.h"
#include "cli/cli.h"
#include "cli/stage.h"
#include "confine/confine.h"
#include "output/policy.h"
#include "policy/approval.h"
#include "spec/flags.h"
#include "stage/stage.h"
#include "trust/host_runs.h"

static const char not_given[] = "";
static const char *profile, *approver, *reviewed = not_given;
static bool accept_risk;
static strings secrets;

static const struct flag apply_flags[] = {
    WORKSPACE_FLAG,
    JSON_FLAG,
    {"--reviewed", "ID", "Apply only if the changes are those that status or diff gave this ID",
     .value = &reviewed},
    PROTECTED_FLAG,
    HIDE_FLAG,
    {"--secret", "NAME", "Mask this variable's value in the question", .values = &secrets},
    {"--profile", "NAME|FILE", "Take the approver from this profile", .value = &profile},
    {"--approver", "WHO", "Who to ask", .value = &approver},
    {"--accept-risk", NULL, "Needed with --approver allow-all", .is_set = &accept_risk},
    {0}};

static int load_options(struct spec *spec, struct error *error)
{
    strings given = {0};
    const char *program;
    APPEND(&given, accept_risk ? "--accept-risk" : "--no-accept-risk");
    if (profile)
        APPEND(&given, arena_format("--profile=%s", profile));
    if (approver)
        APPEND(&given, arena_format("--approver=%s", approver));
    FOR_EACH(name, &secrets)
        APPEND(&given, arena_format("--secret=%s", *name));
    return flags_parse(spec, given.items, error) < 0 ? -1 : approver_check(spec, &program, error);
}

/* A helper that keeps the right to start the approver, which apply itself gives up. */
struct asker {
    int socket;   /* -1 if nothing needs asking */
    int question; /* a file of words: each change's path, and then its description */
};

struct asker_reply {
    enum answer answer;
    struct error refusal;
};

static _Noreturn void ask_when_told(const struct asker *asker, const struct spec *spec,
                                    const struct stage *stage)
{
    struct asker_reply reply = {ANSWER_NONE};
    struct trust trust = {0};
    struct approval_request request = {
        "apply", split(arena_format("tsjail stage apply %s", stage->name), " "),
        stage->sides.workspace, "confirm-changes", "it changes the host"};
    strings question = {0};
    if (read(asker->socket, &(char){0}, 1) != 1 || read_words(asker->question, &question) < 0)
        _exit(1);
    for (size_t i = 0; i < question.count; i++)
        APPEND(i % 2 ? &request.details : &request.changes, question.items[i]);
    trust_add_writable(&trust, stage->sides.workspace);
    reply.answer = ask_approver(spec, &trust, &request, -1, &reply.refusal);
    _exit(write_all(asker->socket, &reply, sizeof reply) < 0);
}

static int start_asker(struct asker *asker, const struct stage *stage, struct error *error)
{
    static struct output_policy masks;
    struct spec spec;
    if (load_options(&spec, error) < 0)
        return -1;
    if (!spec.confirm_changes && !stage->confirm_changes && !approver)
        return 0;
    output_policy_load(&masks, &spec,
                       &(struct error){0}); /* a secret that is unset needs no mask */
    asker->question = memory_file("", 0);
    int kept[] = {0, 1, 2, asker->question, approver_descriptor(spec.approver)};
    pid_t pid = asker->question < 0 ? -1 : fork_helper(&asker->socket, kept, COUNT(kept));
    if (pid == 0)
        ask_when_told(asker, &spec, stage);
    return pid < 0 ? fail_errno(error, "cannot start the process that asks for approval") : 0;
}

static int confirm(const struct asker *asker, const struct apply_plan *plan, struct error *error)
{
    struct asker_reply reply;
    strings question = {0};
    if (asker->socket < 0 || !plan->chosen.count)
        return 0;
    FOR_EACH(change, &plan->chosen) {
        const char *notes = change_notes(change);
        APPEND(&question, change->path);
        APPEND(&question, arena_format("%s %s%s: %s", change_kind(change), change_type(change),
                                       notes ? arena_format(" (%s)", notes) : "", change->path));
    }
    if (write_words(asker->question, &question) < 0 || write(asker->socket, "", 1) < 0 ||
        read(asker->socket, &reply, sizeof reply) != sizeof reply)
        return fail(error, "the process that asks for approval failed, so nothing was applied");
    *error = reply.refusal;
    return reply.answer == ANSWER_YES ? 0 : EXIT_REFUSED;
}

/* The only way from the command line into the workspace. */
static int apply_stage(const struct stage *stage, struct selection selection,
                       struct apply_plan *plan, struct error *error)
{
    if (!reviewed) {
        error_set(error, "--reviewed is empty");
        return with_hint(error, "give the ID that status or diff printed");
    }
    struct asker asker = {-1, -1};
    if (start_asker(&asker, stage, error) < 0 ||
        sides_confine(&stage->sides, true, NULL, error) < 0 ||
        stage_plan_apply(stage, selection, reviewed == not_given ? NULL : reviewed, plan, error) <
            0)
        return -1;
    if (plan->incomplete)
        say(HOST_RUNS_INCOMPLETE);
    return confirm(&asker, plan, error) ?: stage_apply(stage, plan, error);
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
        say("held back %s: %s", change->path, change_why_held(change));
}

int apply_action(const struct verb *verb, words arguments)
{
    strings operands = parse_arguments(verb, arguments, apply_flags, 1, SIZE_MAX);
    AUTO_STAGE stage = open_stage(operands.items[0]);
    struct apply_plan plan;
    struct error error;
    int outcome = apply_stage(&stage, selection_of(&stage, &operands), &plan, &error);
    if (outcome) {
        print_error(&error);
        return outcome < 0 ? EXIT_OWN_FAILURE : outcome;
    }
    print_applied(&plan);
    return 0;
}
