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

static json *run_result(json *run, const struct buffer *errors, bool is_short)
{
    AUTO_BUFFER text = {0};
    const char *id = json_get_text(run, "id"), *status = json_get_text(run, "status");
    const char *stderr_text = json_get_text(json_get(run, "stderr"), "text");
    bool needs_notices = !is_short || json_count(json_get(run, "held"));
    strings notices = json_strings(!needs_notices ? NULL : json_get(run, "notices")),
            hints = json_strings(json_get(run, "hints"));
    bool has_id = !is_short || json_get_bool(run, "archived"); /* for read_output */
    if (!is_short || !equal(status, "exited"))
        buffer_format(&text, "status: %s, ", status);
    buffer_format(&text, "exit code: %s%s%s\n%s", json_line(json_get(run, "exit_code")),
                  has_id ? ", id: " : "", has_id ? id : "", buffer_text(errors));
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
    json_object_object_del(run,
                           "grants"); /* the row has them, and they would only fill a context */
    if (!is_short)
        json_set(result, "structuredContent", json_object_get(run));
    return result;
}

/* A patch or an archive is the command's text too. Returns whether none of it was cut. */
static bool filter_text(const struct server *server, const struct buffer *output, bool for_review,
                        struct buffer *text)
{
    struct pipeline pipeline;
    const struct spec *spec = server->spec;
    struct rules rules = *(server->masks->shown ?: &server->masks->stored);
    rules.keep_markers = true;
    rules.for_review = for_review;
    pipeline_init(&pipeline,
                  (struct pipeline_options){spec->max_output == NONE ? 16 * MIB : spec->max_output,
                                            spec->max_lines, &rules});
    if (output->size)
        pipeline_feed(&pipeline, output->data, output->size);
    pipeline_finish_text(&pipeline);
    bool whole = !cutter_overflowed(&pipeline.shown_cut);
    pipeline_finish(&pipeline, for_review ? "list the changes, and ask for a few paths at a time"
                                          : "ask for less at a time");
    buffer_append(text, pipeline.shown.data, pipeline.shown.size);
    mark_forged_lines((struct line_start){0}, text);
    pipeline_free(&pipeline);
    return whole;
}

static json *text_result(struct buffer *text, const char *errors, bool failed)
{
    if (*errors && text->size && !ends_with(text->data, "\n"))
        buffer_add(text, "\n");
    buffer_add(text, masked(errors));
    return tool_text(text->size ? text->data : "(no output)", failed);
}

/* Keeps the ID for apply_changes, if all changes were shown. Returns the other lines. */
static const char *take_review_id(struct server *server, const char *errors, bool all_shown)
{
    const char *start = "tsjail: " REVIEW_LINE, *id = "none";
    strings lines = split(errors, "\n");
    struct buffer others = {0};
    FOR_EACH(line, &lines)
        if (!starts_with(*line, start))
            buffer_format(&others, "%s\n", *line);
        else if (all_shown)
            id = *line + strlen(start);
    if (all_shown || !server->reviewed[0])
        snprintf(server->reviewed, sizeof server->reviewed, "%s", id);
    if (!all_shown && equal(server->reviewed, "none"))
        buffer_add(&others, "tsjail: this is only a part: list all changes before you apply any\n");
    if (!equal(server->stage, spec_stage_name(server->spec)))
        buffer_format(&others, "tsjail: this server's stage is %s\n", server->stage);
    return buffer_to_arena(&others);
}

/* Control bytes are escaped, since cleaning would drop what a carriage return draws over. */
static json *review_result(struct server *server, json *arguments, const struct buffer *output,
                           const char *errors, bool failed)
{
    AUTO_BUFFER printable = {0};
    AUTO_BUFFER text = {0};
    const char *safe =
        server->spec->no_redact ? buffer_text(output) : masked_for_review(buffer_text(output));
    append_escaped_lines(&printable, safe, strlen(safe));
    /* A cut list still counts, or a large stage could never be applied. The question is whole. */
    bool whole = filter_text(server, &printable, true, &text) || !json_get_bool(arguments, "diff");
    return text_result(
        &text, take_review_id(server, errors, whole && !json_count(json_get(arguments, "paths"))),
        failed);
}

json *tool_result(struct server *server, json *params, int exit_status, const struct buffer *output,
                  const struct buffer *errors)
{
    AUTO_JSON *run = NULL;
    const char *name = json_get_text(params, "name");
    if ((equal(name, "run") || equal(name, "shell_exec")) &&
        json_parse(buffer_text(output), output->size, &run, &(struct error){0}) == 0 &&
        json_get_text(run, "id"))
        return run_result(run, errors, server->short_results);
    json *arguments = json_get(params, "arguments");
    if (equal(name, "show_changes"))
        return review_result(server, arguments, output, buffer_text(errors), exit_status != 0);
    if (equal(name, "apply_changes") && !json_count(json_get(arguments, "paths")) && !exit_status)
        server->reviewed[0] = '\0';
    AUTO_BUFFER text = {0};
    filter_text(server, output, false, &text);
    return text_result(&text, buffer_text(errors), exit_status != 0);
}
