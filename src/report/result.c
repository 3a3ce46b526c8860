/* The result as JSON: what --json prints and the audit row stores. */
#include <string.h>

#include "base/escape.h"
#include "base/host.h"
#include "base/map.h"
#include "base/mask.h"
#include "base/text.h"
#include "base/units.h"
#include "report/internal.h"
#include "spec/options.h"

enum { RESULT_VERSION = 1 };

#define BY_ITS_NAME "[REDACTED:assignment]"
/* tsjail's own words, which programs depend on, and text that has been masked on its way here. */
#define ALREADY_SAFE                                                                               \
    " id started_at status limits limit_hit protections kind stream mode decision stdout stderr "  \
    "env isolation change "
/* What the command did, which no pattern of a profile's may blank. */
#define EVIDENCE " denials connections requests findings changes held exported policy workspace "

static json *connections_json(const struct sandbox_events *events)
{
    json *array = json_object_new_array();
    FOR_EACH(traffic, &events->traffic) {
        if (traffic->outcome != CONNECTED)
            continue;
        json *object = json_push(array, json_object_new_object());
        json_set_text(object, "host", traffic->host);
        json_set_int(object, "port", traffic->port);
        json_set_int(object, "sent", traffic->bytes[UP]);
        json_set_int(object, "received", traffic->bytes[DOWN]);
    }
    return array;
}

static json *requests_json(const struct sandbox_events *events)
{
    json *array = json_object_new_array();
    FOR_EACH(request, &events->requests) {
        json *object = json_push(array, json_object_new_object());
        json_set_text(object, "host", request->host);
        json_set_int(object, "port", request->port);
        json_set_text(object, "method", request->method);
        json_set_text(object, "path", request->path);
        json_set(object, "status", request->status ? json_object_new_int(request->status) : NULL);
        json_set_bool(object, "refused", request->refused);
    }
    return array;
}

static json *stream_json(const struct stream_summary *stream, enum text_form form)
{
    json *object = json_object_new_object();
    json_set(object, "text", json_bytes(buffer_text(&stream->text[form]), stream->text[form].size));
    json_set_int(object, "bytes", stream->counts.bytes);
    json_set_int(object, "lines", stream->counts.lines);
    json_set_bool(object, "truncated", stream->counts.truncated[form]);
    json_set_int(object, "redactions", stream->counts.redactions[form]);
    return object;
}

/* Each is masked as NAME=VALUE, since its name can be what makes it a secret. */
static json *environment_json(const struct facts *facts, bool mask)
{
    json *object = json_object_new_object();
    /* A built-in profile's variables hold no secret, and masking them would slow every launch. */
    struct map built_in = {0};
    FOR_EACH(entry, &facts->spec->env)
        if (!entry->origin.by_user)
            map_set(&built_in, entry->value, strlen(entry->value), true);
    FOR_EACH(variable, &facts->command.env) {
        const char *text = mask && !map_get(&built_in, *variable, strlen(*variable))
                               ? masked(*variable)
                               : *variable;
        size_t size = strcspn(text, "=");
        if (starts_with(text + size, "=" BY_ITS_NAME)) /* that rule stops at a space */
            text = arena_copy_n(text, size + strlen("=" BY_ITS_NAME));
        json_set_text(object, escaped_exactly(arena_copy_n(text, size)),
                      text + size + (text[size] == '='));
    }
    return object;
}

static json *limit_value(enum limit_kind kind, int64_t value)
{
    if (value == NONE)
        return NULL;
    if (kind != LIMIT_CPUS && kind != LIMIT_CPU_TIME) /* those two are kept in thousandths */
        return json_object_new_int64(value);
    return value % 1000 ? json_decimal((double)value / 1000) : json_object_new_int64(value / 1000);
}

static const char *field_name(const char *option)
{
    strings words = split(option, "-");
    return join(&words, "_");
}

static json *limits_json(const struct facts *facts)
{
    json *object = json_object_new_object();
    for (enum limit_kind kind = 0; kind < LIMIT_KINDS; kind++) {
        if (kind == LIMIT_CACHE_SIZE && !facts->grants->caches.count)
            continue;
        json *limit = json_set(object, field_name(limit_options[kind]), json_object_new_object());
        json_set(limit, "value", limit_value(kind, facts->limits->of[kind].value));
        json_set_text(limit, "by", enforcer_names[facts->limits->of[kind].by]);
    }
    return object;
}

static json *protections_json(const struct facts *facts)
{
    strings names = {0};
    if (!facts->confined)
        return json_texts(&names);
    if (plan_is_landlock(facts->plan)) {
        names = split("no-caps no-new-privs seccomp landlock broker", " ");
        return json_texts(&names);
    }
    names =
        split("user-ns mount-ns pid-ns ipc-ns uts-ns cgroup-ns no-caps no-new-privs seccomp", " ");
    if (!facts->spec->host_network)
        APPEND(&names, "net-ns");
    if (facts->plan->landlock_abi)
        APPEND(&names, "landlock");
    return json_texts(&names);
}

static json *denials_json(const struct facts *facts)
{
    json *array = json_object_new_array();
    FOR_EACH(denial, &facts->denials) {
        json *object = json_push(array, json_object_new_object());
        json_set_text(object, "kind", denial->kind);
        json_set_text(object, "what", denial->what);
        json_set_int(object, "count", denial->count);
    }
    return array;
}

static void add_path_finding(json *array, const char *rule, const char *path)
{
    json *object = json_push(array, json_object_new_object());
    json_set_text(object, "kind", "protected-path");
    json_set_text(object, "rule", rule);
    json_set_text(object, "stream", NULL);
    json_set_text(object, "path", path);
}

static json *findings_json(const struct facts *facts)
{
    json *array = json_object_new_array();
    for (size_t i = 0; i < 2; i++)
        FOR_EACH(flagged, &facts->output->streams[i].flagged[FORM_STORED]) {
            json *object = json_push(array, json_object_new_object());
            json_set_text(object, "kind", "injection");
            json_set_text(object, "rule", flagged->rule);
            json_set_text(object, "stream", stream_name(i));
            json_set_int(object, "count", flagged->count);
        }
    FOR_EACH(change, &facts->events.changes)
        add_path_finding(array, "changed", change->path);
    FOR_EACH(news, &facts->recorded.news)
        if (news->kind != NEWS_HELD)
            add_path_finding(array, news->kind == NEWS_LEFT ? "changed" : "committed",
                             path_join(facts->grants->workspace, news->path));
    return array;
}

static json *held_json(const struct recorded *recorded)
{
    json *array = json_object_new_array();
    FOR_EACH(news, &recorded->news) {
        if (news->kind != NEWS_HELD)
            continue;
        json *object = json_push(array, json_object_new_object());
        json_set_text(object, "path", news->path);
        json_set_text(object, "why", news->text);
    }
    return array;
}

static void add_changes(json *object, const struct recorded *recorded)
{
    json *array = json_set(object, "changes", recorded->is_known ? json_object_new_array() : NULL);
    FOR_EACH(change, &recorded->changes) {
        json *entry = json_push(array, json_object_new_object());
        json_set_text(entry, "path", change->path);
        json_set_text(entry, "change", change->kind);
        if (!change->undoable)
            json_set_bool(entry, "undoable", false);
    }
    json_set_int(object, "changes_omitted", recorded->more);
}

static json *error_json(const struct error *error)
{
    if (!error->message[0])
        return NULL;
    json *object = json_object_new_object();
    json_set_text(object, "message", error->message);
    json_set_text(object, "hint", error->hint[0] ? error->hint : NULL);
    return object;
}

static void add_request(json *object, const struct facts *facts, bool mask)
{
    json_set_int(object, "version", RESULT_VERSION);
    json_set_text(object, "id", facts->id);
    json_set_text(object, "session", facts->spec->session);
    json_set_text(object, "profile", facts->spec->profile);
    json_set(object, "argv", json_texts(&facts->command.argv));
    json_set_text(object, "cwd", facts->grants->cwd ?: current_folder());
    json_set(object, "env", environment_json(facts, mask));
    json_set_text(object, "started_at", format_time(facts->started_ms));
}

static void add_outcome(json *object, const struct facts *facts, const struct report *report,
                        enum text_form form)
{
    json_set(object, "duration_ms", json_decimal((double)facts->duration_us / 1000));
    json_set_text(object, "status", status_names[report->status]);
    json_set(object, "exit_code",
             report->exit_code < 0 ? NULL : json_object_new_int(report->exit_code));
    json_set(object, "signal", report->signal ? json_object_new_int(report->signal) : NULL);
    json_set(object, "stdout", stream_json(&facts->output->streams[0], form));
    json_set(object, "stderr", stream_json(&facts->output->streams[1], form));
    json *usage = json_set(object, "usage", json_object_new_object());
    json_set(usage, "cpu_ms", json_decimal((double)facts->limits->usage.cpu_us / 1000));
    json_set_int(usage, "peak_memory", facts->limits->usage.peak_memory);
}

static void add_confinement(json *object, const struct facts *facts, const struct report *report)
{
    int isolation = facts->spec->isolation;
    json_set_text(object, "isolation", isolation ? option_choice("isolation", isolation) : NULL);
    json_set(object, "limits", limits_json(facts));
    json_set(object, "protections", protections_json(facts));
    json_set(object, "denials", denials_json(facts));
    json_set(object, "findings", findings_json(facts));
    json_set_text(object, "limit_hit", report->limit_hit ? field_name(report->limit_hit) : NULL);
    json *workspace = json_set(object, "workspace", json_object_new_object());
    json_set_text(workspace, "path", facts->grants->workspace);
    json_set_text(workspace, "mode", option_choice("workspace-mode", facts->spec->workspace_mode));
    json_set_text(workspace, "stage", spec_stage_name(facts->spec));
    json_set_bool(object, "archived",
                  facts->output->streams[0].archived || facts->output->streams[1].archived);
    json *policy = json_set(object, "policy", json_object_new_object());
    json_set_text(policy, "decision", decision_names[facts->permission.verdict.decision]);
    json_set_text(policy, "rule", facts->permission.verdict.rule);
    json_set_text(policy, "approver", facts->permission.approver);
    json_set(object, "connections", connections_json(&facts->events));
    if (spec_inspects_requests(facts->spec)) {
        json_set(object, "requests", requests_json(&facts->events));
        json_set_int(object, "requests_omitted", facts->events.requests_omitted);
    }
}

static void mask_result(json *object)
{
    strings fields = split(EVIDENCE, " ");
    json_mask(object, masked, ALREADY_SAFE EVIDENCE);
    FOR_EACH(field, &fields)
        json_mask(json_get(object, *field), masked_for_evidence, ALREADY_SAFE);
}

json *result_json(const struct facts *facts, enum text_form form)
{
    json *object = json_object_new_object();
    struct report report = report_make(facts);
    bool mask = form == FORM_STORED || !facts->spec->no_redact;
    add_request(object, facts, mask);
    add_outcome(object, facts, &report, form);
    add_confinement(object, facts, &report);
    if (spec_records_undo(facts->spec))
        add_changes(object, &facts->recorded);
    if (spec_records_undo(facts->spec) || facts->recorded.is_judged)
        json_set(object, "held", held_json(&facts->recorded));
    if (facts->spec->exports.count)
        json_set(object, "exported", json_texts(&facts->exported));
    json_set(object, "hints", json_texts(&report.hints));
    json_set(object, "notices", json_texts(&report.notices));
    json_set(object, "error", error_json(&report.error));
    if (mask)
        mask_result(object);
    add_evidence(object, facts);
    return object;
}
