/* The result as JSON: what --json prints and the audit row stores. */
#include <string.h>

#include "base/escape.h"
#include "base/host.h"
#include "base/map.h"
#include "base/mask.h"
#include "base/text.h"
#include "base/units.h"
#include "run/run.h"
#include "spec/options.h"

enum { RESULT_VERSION = 1 };

/* tsjail's own words, which programs depend on, and text that has been masked on its way here. */
#define ALREADY_SAFE                                                                               \
    " id started_at status limits limit_hit protections kind stream mode decision stdout stderr "  \
    "env "

static json *connections_json(const struct result *result)
{
    json *array = json_object_new_array();
    FOR_EACH(connection, &result->connections) {
        json *object = json_push(array, json_object_new_object());
        json_set_text(object, "host", connection->host);
        json_set_int(object, "port", connection->port);
        json_set_int(object, "sent", connection->sent);
        json_set_int(object, "received", connection->received);
    }
    return array;
}

static json *stream_json(const struct stream *stream, enum result_form form)
{
    const struct pipeline *pipeline = &stream->pipeline;
    const struct buffer *text = form == RESULT_SHOWN ? &pipeline->shown : &pipeline->stored;
    json *object = json_object_new_object();
    json_set(object, "text", json_bytes(buffer_text(text), text->size));
    json_set_int(object, "bytes", pipeline->bytes);
    json_set_int(object, "lines", pipeline->newlines + (pipeline->bytes && !pipeline->ends_line));
    json_set_bool(
        object, "truncated",
        cutter_overflowed(form == RESULT_SHOWN ? &pipeline->shown_cut : &pipeline->stored_cut));
    const struct text_filter *chain =
        form == RESULT_SHOWN ? pipeline->shown_filter : pipeline->stored_filter;
    json_set_int(object, "redactions", chain ? chain->masker.inspector.redactions : 0);
    return object;
}

/* Each is masked as NAME=VALUE, since its name can be what makes it a secret. */
static json *environment_json(const struct run *run, bool mask)
{
    json *object = json_object_new_object();
    /* Those of a built-in profile hold no secret, and one of them would have a pattern compiled. */
    struct map built_in = {0};
    FOR_EACH(entry, &run->spec->env)
        if (!entry->origin.by_user)
            map_set(&built_in, entry->value, strlen(entry->value), true);
    FOR_EACH(variable, &run->plan.env) {
        const char *text = mask && !map_get(&built_in, *variable, strlen(*variable))
                               ? masked(*variable)
                               : *variable;
        size_t size = strcspn(text, "=");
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

static json *limits_json(const struct run *run)
{
    json *object = json_object_new_object();
    for (enum limit_kind kind = 0; kind < LIMIT_KINDS; kind++) {
        json *limit = json_set(object, field_name(limit_options[kind]), json_object_new_object());
        json_set(limit, "value", limit_value(kind, run->limits.of[kind].value));
        json_set_text(limit, "by", enforcer_names[run->limits.of[kind].by]);
    }
    return object;
}

static json *protections_json(const struct run *run)
{
    strings names = {0};
    if (run->confined)
        names = split("user-ns mount-ns pid-ns ipc-ns uts-ns cgroup-ns no-caps "
                      "no-new-privs seccomp",
                      " ");
    if (run->confined && !run->plan.host_network)
        APPEND(&names, "net-ns");
    if (run->confined && run->plan.landlock_abi)
        APPEND(&names, "landlock");
    return json_texts(&names);
}

static json *denials_json(const struct result *result)
{
    json *array = json_object_new_array();
    FOR_EACH(denial, &result->denials) {
        json *object = json_push(array, json_object_new_object());
        json_set_text(object, "kind", denial->kind);
        json_set_text(object, "what", denial->what);
        json_set_int(object, "count", denial->count);
    }
    return array;
}

static json *findings_json(const struct run *run)
{
    json *array = json_object_new_array();
    for (const struct stream *stream = run->streams; stream < run->streams + 2; stream++) {
        const struct text_filter *chain = stream->pipeline.stored_filter;
        for (size_t i = 0; chain && i < chain->masker.inspector.finding_count; i++) {
            json *object = json_push(array, json_object_new_object());
            json_set_text(object, "kind", "injection");
            json_set_text(object, "rule", chain->masker.inspector.findings[i].rule);
            json_set_text(object, "stream", stream->name);
            json_set_int(object, "count", chain->masker.inspector.findings[i].count);
        }
    }
    FOR_EACH(path, &run->result.changed_paths) {
        json *object = json_push(array, json_object_new_object());
        json_set_text(object, "kind", "protected-path");
        json_set_text(object, "rule", "changed");
        json_set_text(object, "stream", NULL);
        json_set_text(object, "path", *path);
    }
    return array;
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

static strings requested_argv(const struct run *run)
{
    strings argv = run->plan.argv.count && !run->in_part ? run->plan.argv : run->spec->argv;
    if (!argv.count && run->spec->script) {
        argv = split("bash -c", " ");
        APPEND(&argv, run->spec->script);
    }
    return argv;
}

static void add_request(json *object, const struct run *run, bool mask)
{
    strings argv = requested_argv(run);
    json_set_int(object, "version", RESULT_VERSION);
    json_set_text(object, "id", run->result.id);
    json_set_text(object, "session", run->spec->session);
    json_set_text(object, "profile", run->spec->profile);
    json_set(object, "argv", json_texts(&argv));
    json_set_text(object, "cwd", run->plan.cwd ? run->plan.cwd : current_folder());
    json_set(object, "env", environment_json(run, mask));
    json_set_text(object, "started_at", format_time(run->result.started_ms));
}

static void add_outcome(json *object, const struct run *run, enum result_form form)
{
    const struct result *result = &run->result;
    json_set(object, "duration_ms", json_decimal((double)result->duration_us / 1000));
    json_set_text(object, "status", status_names[result->status]);
    json_set(object, "exit_code",
             result->exit_code < 0 ? NULL : json_object_new_int(result->exit_code));
    json_set(object, "signal", result->signal ? json_object_new_int(result->signal) : NULL);
    json_set(object, "stdout", stream_json(&run->streams[0], form));
    json_set(object, "stderr", stream_json(&run->streams[1], form));
    json *usage = json_set(object, "usage", json_object_new_object());
    json_set(usage, "cpu_ms", json_decimal((double)run->limits.usage.cpu_us / 1000));
    json_set_int(usage, "peak_memory", run->limits.usage.peak_memory);
}

static void add_confinement(json *object, const struct run *run)
{
    json_set(object, "limits", limits_json(run));
    json_set(object, "protections", protections_json(run));
    json_set(object, "denials", denials_json(&run->result));
    json_set(object, "findings", findings_json(run));
    json_set_text(object, "limit_hit",
                  run->result.limit_hit ? field_name(run->result.limit_hit) : NULL);
    json *workspace = json_set(object, "workspace", json_object_new_object());
    json_set_text(workspace, "path", run->plan.workspace);
    json_set_text(workspace, "mode", option_choice("workspace-mode", run->spec->workspace_mode));
    json_set_text(workspace, "stage", spec_stage_name(run->spec));
    json_set_bool(object, "archived", run->streams[0].archived || run->streams[1].archived);
    json *policy = json_set(object, "policy", json_object_new_object());
    json_set_text(policy, "decision", decision_names[run->permission.verdict.decision]);
    json_set_text(policy, "rule", run->permission.verdict.rule);
    json_set_text(policy, "approver", run->permission.approver);
    json_set(object, "connections", connections_json(&run->result));
}

json *result_json(const struct run *run, enum result_form form)
{
    json *object = json_object_new_object();
    bool mask = form == RESULT_STORED || !run->spec->no_redact;
    add_request(object, run, mask);
    add_outcome(object, run, form);
    add_confinement(object, run);
    json_set(object, "hints", json_texts(&run->result.hints));
    json_set(object, "notices", json_texts(&run->result.notices));
    json_set(object, "error", error_json(&run->result.error));
    if (mask)
        json_mask(object, ALREADY_SAFE);
    return object;
}
