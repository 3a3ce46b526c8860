/* From a tool call to a command line, and from what that printed to a result. */
#include <string.h>

#include "base/text.h"
#include "base/units.h"
#include "mcp/server.h"
#include "output/pipeline.h"
#include "schema/schema.h"

#define ADD(argv, ...) APPEND(argv, arena_format(__VA_ARGS__))

static void add_words(strings *argv, const char *text)
{
    strings list = split(text, " ");
    FOR_EACH(word, &list)
        APPEND(argv, *word);
}

static void add_approver(const struct server *server, strings *argv)
{
    const char *operators = server->spec->approver;
    ADD(argv, "--approver=%s",
        !operators || equal(operators, "tty") ? arena_format("fd:%d", APPROVER_FD) : operators);
}

static void add_operators_options(const struct server *server, strings *argv)
{
    for (const char *const *word = server->options; *word; word++)
        APPEND(argv, *word);
    add_approver(server, argv);
}

static int narrow(strings *argv, json *arguments, const char *key, int64_t scale, int64_t ceiling,
                  struct error *error)
{
    json *value = json_get(arguments, key);
    double wanted = json_object_get_double(value) * (double)scale;
    if (value && (wanted > (double)ceiling || wanted > 1e12))
        return fail(error, "%s is over this server's limit of %lld: ask for that or less", key,
                    (long long)(ceiling / scale));
    if (value)
        ADD(argv, scale == 1 ? "--max-output=%.0f" : "--timeout=%.0fms", wanted);
    return 0;
}

static int add_limits(const struct spec *spec, strings *argv, json *arguments, struct error *error)
{
    return narrow(argv, arguments, "timeout", 1000, spec->timeout, error) < 0
               ? -1
               : narrow(argv, arguments, "max_output", 1, spec->max_output, error);
}

static int command_run(struct server *server, json *arguments, strings *argv, struct error *error)
{
    strings command = json_strings(json_get(arguments, "argv"));
    if (!command.count == !json_get(arguments, "command"))
        return fail(error, "give exactly one of command and argv");
    add_operators_options(server, argv);
    add_words(argv, "--json --quiet");
    if (json_get_bool(arguments, "read_only"))
        add_words(argv, "--no-write --rw=");
    if (json_get_bool(arguments, "offline"))
        add_words(argv, "--allow-host= --host-port= --publish= --no-host-network --max-upload=none "
                        "--max-download=none --no-strip-cookies");
    if (add_limits(server->spec, argv, arguments, error) < 0)
        return -1;
    APPEND(argv, command.count ? "--" : "-c");
    if (!command.count)
        APPEND(argv, json_get_text(arguments, "command"));
    FOR_EACH(word, &command)
        APPEND(argv, *word);
    return 0;
}

static int command_shell(struct server *server, const char *action, json *arguments, strings *argv,
                         struct error *error)
{
    enum { MOST_SHELLS = 16 };
    const char *name = arena_format("mcp-%s-%s", server->label, json_get_text(arguments, "name"));
    add_words(argv, arena_format("shell %s %s", action, name));
    if (equal(action, "start")) {
        if (json_object_object_length(server->own_shells) >= MOST_SHELLS)
            return fail(error, "there are %d shells already: stop one", MOST_SHELLS);
        json_set_bool(server->own_shells, name, true);
        add_operators_options(server, argv);
    } else if (equal(action, "stop")) {
        json_object_object_del(server->own_shells, name);
    } else if (equal(action, "send")) {
        add_words(argv, json_get_bool(arguments, "keys") ? "--keys --" : "--");
        APPEND(argv, json_get_text(arguments, "text"));
    } else if (equal(action, "exec")) {
        add_words(argv, "--json --quiet -c");
        APPEND(argv, json_get_text(arguments, "command"));
    }
    return add_limits(server->spec, argv, arguments, error);
}

static int command_output(struct server *server, json *arguments, strings *argv,
                          struct error *error)
{
    const char *id = json_get_text(arguments, "id");
    if (!json_get(server->own_runs, id))
        return fail(error, "that is not the id of one of your runs");
    add_words(argv, arena_format("audit output %s", id));
    ADD(argv, "--audit-db=%s", spec_audit_path(server->spec));
    ADD(argv, "--lines=%s", json_get_text(arguments, "lines") ?: "");
    ADD(argv, "--grep=%s", json_get_text(arguments, "grep") ?: "");
    if (equal(json_get_text(arguments, "stream"), "stderr"))
        APPEND(argv, "--stderr");
    return 0;
}

static int command_stage(struct server *server, bool apply, json *arguments, strings *argv,
                         struct error *error)
{
    const struct spec *spec = server->spec;
    strings paths = json_strings(json_get(arguments, "paths"));
    if (!spec_stage_name(spec))
        return fail(error,
                    "this server does not stage writes, so there is nothing to show or apply");
    add_words(argv, apply                              ? "stage apply"
                    : json_get_bool(arguments, "diff") ? "stage diff"
                                                       : "stage status");
    ADD(argv, "--workspace=%s", spec->workspace ?: ".");
    if (apply)
        add_approver(server, argv);
    if (apply && spec->accept_risk)
        APPEND(argv, "--accept-risk");
    APPEND(argv, "--");
    APPEND(argv, spec_stage_name(spec));
    FOR_EACH(path, &paths)
        APPEND(argv, *path);
    return 0;
}

static int check_arguments(json *tool, json *arguments, struct error *error)
{
    struct schema *schema;
    const char *text = arguments ? json_line(arguments) : "{}";
    if (schema_parse("the tool's schema", json_line(json_get(tool, "inputSchema")), &schema,
                     error) < 0)
        return -1;
    int status = schema_check(schema, text, strlen(text), error);
    schema_free(schema);
    for (const char *at = text; status == 0 && (at = strchr(at, '\\')); at += 2)
        if (starts_with(at, "\\u0000"))
            status = fail(error, "a string holds a NUL character");
    return status < 0 ? with_place(error, "the arguments do not fit") : 0;
}

int tool_command(struct server *server, json *params, strings *argv, struct error *error)
{
    const char *name = json_get_text(params, "name");
    json *arguments = json_get(params, "arguments");
    if (check_arguments(find_tool(server, name), arguments, error) < 0)
        return -1;
    APPEND(argv, "tsjail");
    if (equal(name, "run"))
        return command_run(server, arguments, argv, error);
    if (starts_with(name, "shell_"))
        return command_shell(server, name + strlen("shell_"), arguments, argv, error);
    if (equal(name, "read_output"))
        return command_output(server, arguments, argv, error);
    return command_stage(server, equal(name, "apply_changes"), arguments, argv, error);
}

json *find_tool(const struct server *server, const char *name)
{
    for (size_t i = 0; i < json_count(server->tools); i++)
        if (equal(json_get_text(json_at(server->tools, i), "name"), name))
            return json_at(server->tools, i);
    return NULL;
}

json *tool_text(const char *text, bool is_error)
{
    json *result = json_object_new_object();
    json *block =
        json_push(json_set(result, "content", json_object_new_array()), json_object_new_object());
    json_set_text(block, "type", "text");
    json_set_text(block, "text", text);
    json_set_bool(result, "isError", is_error);
    return result;
}

static json *run_result(struct server *server, json *run, const struct buffer *errors)
{
    AUTO_BUFFER text = {0};
    const char *id = json_get_text(run, "id"), *status = json_get_text(run, "status");
    const char *stderr_text = json_get_text(json_get(run, "stderr"), "text");
    strings notices = json_strings(json_get(run, "notices")),
            hints = json_strings(json_get(run, "hints"));
    json_set_bool(server->own_runs, id, true);
    buffer_format(&text, "status: %s, exit code: %s, id: %s\n%s", status,
                  json_line(json_get(run, "exit_code")), id, buffer_text(errors));
    FOR_EACH(line, &notices)
        buffer_format(&text, "notice: %s\n", escaped(*line));
    FOR_EACH(line, &hints)
        buffer_format(&text, "hint: %s\n", escaped(*line));
    buffer_format(&text, "--- stdout\n%s%s%s", json_get_text(json_get(run, "stdout"), "text"),
                  *stderr_text ? "\n--- stderr\n" : "", stderr_text);
    json *result = tool_text(text.data, !equal(status, "exited") || json_get_int(run, "exit_code"));
    json_set(result, "structuredContent", json_object_get(run));
    return result;
}

/* A patch or an archive is the command's text too, so it takes the same way as its output. */
static json *text_result(struct server *server, const struct buffer *output,
                         const struct buffer *errors, bool failed)
{
    struct pipeline pipeline;
    const struct spec *spec = server->spec;
    pipeline_init(&pipeline,
                  (struct pipeline_options){spec->max_output == NONE ? 16 * MIB : spec->max_output,
                                            spec->max_lines, &server->output_policy.stored,
                                            server->output_policy.shown});
    if (output->size)
        pipeline_feed(&pipeline, output->data, output->size);
    pipeline_finish_text(&pipeline);
    pipeline_finish(&pipeline, "ask for less at a time");
    buffer_add(&pipeline.shown, buffer_text(errors));
    json *result = tool_text(pipeline.shown.size ? pipeline.shown.data : "(no output)", failed);
    pipeline_free(&pipeline);
    return result;
}

json *tool_result(struct server *server, json *params, int exit_status, const struct buffer *output,
                  const struct buffer *errors)
{
    AUTO_JSON *run = NULL;
    const char *name = json_get_text(params, "name");
    if ((equal(name, "run") || equal(name, "shell_exec")) &&
        json_parse(buffer_text(output), output->size, &run, &(struct error){0}) == 0 &&
        json_get_text(run, "id"))
        return run_result(server, run, errors);
    return text_result(server, output, errors, exit_status != 0);
}
