/* From what a call's process printed to the tool's result. */
#include <stdio.h>

#include "base/escape.h"
#include "base/text.h"
#include "base/units.h"
#include "mcp/server.h"
#include "output/own_lines.h"
#include "output/pipeline.h"
#include "stage/stage.h"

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
    snprintf(server->own_runs[server->run_count++ % MOST_OWN_RUNS], ID_ROOM, "%s", id);
    buffer_format(&text, "status: %s, exit code: %s, id: %s\n%s", status,
                  json_line(json_get(run, "exit_code")), id, buffer_text(errors));
    FOR_EACH(line, &notices)
        buffer_format(&text, "notice: %s\n", escaped(*line));
    FOR_EACH(line, &hints)
        buffer_format(&text, "hint: %s\n", escaped(*line));
    AUTO_BUFFER streams = {0};
    buffer_format(&streams, "--- stdout\n%s%s%s", json_get_text(json_get(run, "stdout"), "text"),
                  *stderr_text ? "\n--- stderr\n" : "", stderr_text);
    mark_forged_lines((struct line_start){0}, &streams);
    buffer_add(&text, streams.data);
    json *result = tool_text(text.data, !equal(status, "exited") || json_get_int(run, "exit_code"));
    json_set(result, "structuredContent", json_object_get(run));
    return result;
}

/* A patch or an archive is the command's text too, so it takes the same way as its output. */
static json *text_result(struct server *server, const struct buffer *output, const char *errors,
                         bool failed, bool for_review)
{
    struct pipeline pipeline;
    const struct spec *spec = server->spec;
    struct rules rules = *(server->output_policy.shown ?: &server->output_policy.stored);
    rules.keep_markers = true;
    rules.for_review = for_review;
    pipeline_init(&pipeline,
                  (struct pipeline_options){spec->max_output == NONE ? 16 * MIB : spec->max_output,
                                            spec->max_lines, &rules});
    if (output->size)
        pipeline_feed(&pipeline, output->data, output->size);
    pipeline_finish_text(&pipeline);
    pipeline_finish(&pipeline,
                    for_review ? "ask for a few paths at a time" : "ask for less at a time");
    mark_forged_lines((struct line_start){0}, &pipeline.shown);
    if (*errors && pipeline.shown.size && !ends_with(pipeline.shown.data, "\n"))
        buffer_add(&pipeline.shown, "\n");
    buffer_add(&pipeline.shown, masked(errors));
    json *result = tool_text(pipeline.shown.size ? pipeline.shown.data : "(no output)", failed);
    pipeline_free(&pipeline);
    return result;
}

/* Keeps the ID for apply_changes. Returns the other lines. */
static const char *take_review_id(struct server *server, const char *errors)
{
    const char *start = "tsjail: " REVIEW_LINE;
    strings lines = split(errors, "\n");
    struct buffer others = {0};
    snprintf(server->reviewed, sizeof server->reviewed, "nothing");
    FOR_EACH(line, &lines)
        if (starts_with(*line, start))
            snprintf(server->reviewed, sizeof server->reviewed, "%s", *line + strlen(start));
        else
            buffer_format(&others, "%s\n", *line);
    if (!equal(server->stage, spec_stage_name(server->spec)))
        buffer_format(&others, "tsjail: this server's stage is %s\n", server->stage);
    return buffer_to_arena(&others);
}

/* Control bytes are escaped, since cleaning would drop what a carriage return draws over. */
static json *review_result(struct server *server, bool whole, const struct buffer *output,
                           const char *errors, bool failed)
{
    AUTO_BUFFER printable = {0};
    const char *text =
        server->spec->no_redact ? buffer_text(output) : masked_for_review(buffer_text(output));
    append_escaped_lines(&printable, text, strlen(text));
    /* Parts that were read one by one have no ID, so apply then needs a look at the whole list. */
    if (whole || !server->reviewed[0])
        errors = take_review_id(server, errors);
    return text_result(server, &printable, errors, failed, true);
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
    bool whole = !json_count(json_get(json_get(params, "arguments"), "paths"));
    if (equal(name, "show_changes"))
        return review_result(server, whole, output, buffer_text(errors), exit_status != 0);
    if (equal(name, "apply_changes") && whole && !exit_status)
        server->reviewed[0] = '\0';
    return text_result(server, output, buffer_text(errors), exit_status != 0, false);
}
