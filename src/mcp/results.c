/* From what a call's process printed to the tool's result. */
#include "base/escape.h"
#include "base/text.h"
#include "base/units.h"
#include "mcp/server.h"
#include "output/pipeline.h"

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
