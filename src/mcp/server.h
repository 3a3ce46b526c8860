/* An MCP server on stdio. Each tool call is one child tsjail, so calls run side by side. */
#pragma once

#include <poll.h>
#include <sys/types.h>

#include "base/buffer.h"
#include "base/json.h"
#include "output/policy.h"

enum { MOST_CALLS = 32, APPROVER_FD = 3, MOST_OWN_RUNS = 1024, ID_ROOM = 40 };

/* `options` are the operator's words, and `spec` what they come to. Returns when input ends. */
int mcp_serve(const struct spec *spec, const char *const *options, struct error *error);

struct call {
    json *request;          /* NULL for a free slot */
    bool cancelled, parked; /* parked: it has returned input_required, and awaits the retry */
    pid_t pid;
    int ended, output, errors, approver;
    char question[33]; /* the random name of the open question, or empty */
    int64_t began_us, progress_due;
};

struct server {
    const struct spec *spec;
    const char *const *options;
    struct output_policy output_policy;
    json *tools;
    char own_runs[MOST_OWN_RUNS][ID_ROOM]; /* a ring of the latest IDs */
    size_t run_count;
    const char *stage;      /* NULL unless writes are staged */
    char reviewed[ID_ROOM]; /* the ID of what show_changes last showed, or empty */
    const char *label;      /* keeps this client's shells apart from others' */
    bool can_elicit;
    struct call calls[MOST_CALLS];
};

/* The child's arguments for a call, or an error that the model can correct. */
int tool_command(struct server *server, json *params, strings *argv, struct error *error);
json *tool_result(struct server *server, json *params, int exit_status, const struct buffer *output,
                  const struct buffer *errors);
strings own_shells(const struct server *server); /* the running ones, by their full names */
json *find_tool(const struct server *server, const char *name);
json *tool_text(const char *text, bool is_error);

void mcp_take_message(struct server *server, const char *text, size_t size);

void mcp_refuse_long_message(void);
/* `events` are for its end, and for its question. */
void attend_call(struct server *server, struct call *call, const struct pollfd events[2]);

void hear_question(struct server *server, struct call *call);
struct call *call_asking(struct server *server, const char *question); /* or NULL */
void pass_answer(struct call *call, json *answer);
void resume_call(struct server *server, json *request, json *params); /* a retry, with the answer */

int call_start(struct call *call, const strings *argv, const char *input, struct error *error);
json *call_finish(struct server *server, struct call *call);
void call_free(struct call *call);
