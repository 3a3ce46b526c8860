/* JSON-RPC, in the three versions of the protocol. */
#include "mcp/server.h"

#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/file.h"
#include "base/host.h"
#include "base/text.h"

#define MODERN "2026-07-28"
#define VERSIONS "[\"" MODERN "\",\"2025-11-25\",\"2025-06-18\"]"
#define META "io.modelcontextprotocol/"
#define SERVER_INFO "{\"name\":\"tsjail\",\"version\":\"" TSJAIL_VERSION "\"}"
#define CACHING "\"cacheScope\":\"private\",\"ttlMs\":0"

enum {
    PARSE_ERROR = -32700,
    INVALID_REQUEST = -32600,
    NO_SUCH_METHOD = -32601,
    INVALID_PARAMS = -32602,
    NO_SUCH_VERSION = -32022
};
enum { PROGRESS_US = 1000000 };

static json *literal(const char *text)
{
    return json_tokener_parse(text);
}

static void send_message(json *id, const char *key, json *body, const char *method)
{
    AUTO_JSON *message = literal("{\"jsonrpc\":\"2.0\"}");
    if (id)
        json_set(message, "id", json_object_get(id));
    if (method)
        json_set_text(message, "method", method);
    json_set(message, key, body);
    const char *line = arena_format("%s\n", json_line(message));
    write_all(STDOUT_FILENO, line, strlen(line));
}

static json *meta_of(json *request, const char *key)
{
    return json_get(json_get(json_get(request, "params"), "_meta"), key);
}

static bool is_modern(json *request)
{
    return equal(json_as_text(meta_of(request, META "protocolVersion")), MODERN);
}

static void send_result(json *request, json *result)
{
    if (is_modern(request) && !json_get(result, "resultType"))
        json_set_text(result, "resultType", "complete");
    send_message(json_get(request, "id"), "result", result, NULL);
}

static void send_error(json *id, int code, const char *text, json *data)
{
    json *error = json_object_new_object();
    json_set_int(error, "code", code);
    json_set_text(error, "message", text);
    if (data)
        json_set(error, "data", data);
    send_message(id, "error", error, NULL);
}

static json *question_form(json *asked)
{
    strings changes = json_strings(json_get(asked, "changes"));
    json *form = literal("{\"requestedSchema\":{\"type\":\"object\",\"properties\":{\"approve\":{"
                         "\"type\":\"boolean\",\"title\":\"Allow it, this "
                         "once\",\"default\":false}},\"required\":[\"approve\"]}}");
    json_set_text(form, "message",
                  arena_format("tsjail needs your approval.\ncommand: %s\nprogram: %s\nfolder: "
                               "%s\nbecause: %s\nchanges: %s",
                               json_get_text(asked, "command"),
                               escaped(json_get_text(asked, "program") ?: "tsjail"),
                               escaped(json_get_text(asked, "cwd")),
                               escaped(json_get_text(asked, "reason") ?: "a rule asks"),
                               escaped(join(&changes, ", "))));
    return form;
}

/* The state is a random name for a call that waits here: unforgeable, single-use, and it expires.
 */
static void put_question(struct call *call, json *form)
{
    uint8_t nonce[16];
    random_bytes(nonce, sizeof nonce);
    memcpy(call->question, hex_encode(nonce, sizeof nonce), sizeof call->question);
    if (!is_modern(call->request)) {
        AUTO_JSON *id = json_text(call->question);
        send_message(id, "params", form, "elicitation/create");
        return;
    }
    json *result = literal("{\"resultType\":\"input_required\",\"inputRequests\":{\"approval\":{"
                           "\"method\":\"elicitation/create\"}}}");
    json_set(json_get(json_get(result, "inputRequests"), "approval"), "params", form);
    json_set_text(result, "requestState", call->question);
    send_result(call->request, result);
    call->parked = true;
}

static void hear_question(struct server *server, struct call *call)
{
    AUTO_BUFFER line = {0};
    AUTO_JSON *asked = NULL;
    for (ssize_t size = 1; size > 0 && !ends_with(buffer_text(&line), "\n");)
        if ((size = read(call->approver, buffer_reserve(&line, 65536), 65536)) > 0)
            buffer_resize(&line, line.size + (size_t)size);
    bool can_elicit =
        is_modern(call->request)
            ? json_get(meta_of(call->request, META "clientCapabilities"), "elicitation") != NULL
            : server->can_elicit;
    if (can_elicit && !call->cancelled &&
        json_parse(buffer_text(&line), line.size, &asked, &(struct error){0}) == 0)
        put_question(call, question_form(asked));
    else
        close_fd(&call->approver);
}

static struct call *call_asking(struct server *server, const char *question)
{
    for (struct call *call = server->calls; call < server->calls + MOST_CALLS; call++)
        if (call->request && call->question[0] && equal(call->question, question))
            return call;
    return NULL;
}

static void pass_answer(struct call *call, json *answer)
{
    const char *action = json_get_text(answer, "action");
    const char *word =
        equal(action, "accept") && json_get_bool(json_get(answer, "content"), "approve") ? "yes\n"
                                                                                         : "no\n";
    if (equal(action, "accept") || equal(action, "decline"))
        write_all(call->approver, word, strlen(word));
    else
        close_fd(&call->approver);
    call->question[0] = '\0';
}

static void resume_call(struct server *server, json *request, json *params)
{
    struct call *call = call_asking(server, json_get_text(params, "requestState"));
    json *first = call ? json_get(call->request, "params") : NULL;
    if (!call || !call->parked ||
        !json_object_equal(json_get(first, "name"), json_get(params, "name")) ||
        !json_object_equal(json_get(first, "arguments"), json_get(params, "arguments"))) {
        send_error(
            json_get(request, "id"), INVALID_PARAMS,
            "that requestState is used up, expired, or for another call: call again without it",
            NULL);
        return;
    }
    json_object_put(call->request);
    call->request = json_object_get(request);
    call->parked = false;
    pass_answer(call, json_get(json_get(params, "inputResponses"), "approval"));
}

static void call_tool(struct server *server, json *request, json *params)
{
    struct call *call = server->calls;
    struct error error = {"too many calls are running: wait for one to end", ""};
    strings argv = {0};
    while (call < server->calls + MOST_CALLS && call->request)
        call++;
    if (!find_tool(server, json_get_text(params, "name"))) {
        send_error(json_get(request, "id"), INVALID_PARAMS, "there is no such tool: see tools/list",
                   NULL);
    } else if (json_get(params, "requestState")) {
        resume_call(server, request, params);
    } else if (call == server->calls + MOST_CALLS ||
               tool_command(server, params, &argv, &error) < 0) {
        send_result(request, tool_text(error.message, true));
    } else if (call_start(call, &argv, json_get_text(json_get(params, "arguments"), "stdin") ?: "",
                          &error) < 0) {
        call_free(call);
        send_result(request, tool_text(error.message, true));
    } else {
        call->request = json_object_get(request);
        call->progress_due = call->began_us + PROGRESS_US;
    }
}

static void cancel(struct server *server, json *id)
{
    for (struct call *call = server->calls; call < server->calls + MOST_CALLS; call++)
        if (call->request && json_object_equal(json_get(call->request, "id"), id))
            call->cancelled = kill(call->pid, SIGTERM) == 0;
}

static void answer_request(struct server *server, json *request, const char *method, json *params)
{
    if (equal(method, "tools/call")) {
        call_tool(server, request, params);
    } else if (equal(method, "tools/list")) {
        json *result = literal(is_modern(request) ? "{" CACHING "}" : "{}");
        json_set(result, "tools", json_object_get(server->tools));
        send_result(request, result);
    } else if (equal(method, "server/discover")) {
        send_result(request, literal("{\"resultType\":\"complete\",\"supportedVersions\":" VERSIONS
                                     ",\"capabilities\":{\"tools\":{}}," CACHING
                                     ",\"_meta\":{\"" META "serverInfo\":" SERVER_INFO "}}"));
    } else if (equal(method, "initialize")) {
        json *result = literal("{\"capabilities\":{\"tools\":{}},\"serverInfo\":" SERVER_INFO "}");
        json_set_text(result, "protocolVersion",
                      equal(json_get_text(params, "protocolVersion"), "2025-06-18") ? "2025-06-18"
                                                                                    : "2025-11-25");
        server->can_elicit = json_get(json_get(params, "capabilities"), "elicitation") != NULL;
        send_result(request, result);
    } else if (equal(method, "ping") && !is_modern(request)) {
        send_result(request, json_object_new_object());
    } else {
        send_error(json_get(request, "id"), NO_SUCH_METHOD, "there is no such method", NULL);
    }
}

void mcp_take_message(struct server *server, const char *text, size_t size)
{
    AUTO_JSON *message = NULL;
    struct error error;
    if (json_parse(text, size, &message, &error) < 0) {
        send_error(NULL, PARSE_ERROR, error.message, NULL);
        return;
    }
    json *id = json_get(message, "id"), *params = json_get(message, "params");
    const char *method = json_get_text(message, "method"),
               *version = json_as_text(meta_of(message, META "protocolVersion"));
    bool good_id = json_as_text(id) || json_object_is_type(id, json_type_int),
         is_reply = json_get(message, "result") || json_get(message, "error");
    struct call *asking = call_asking(server, json_as_text(id));
    if (!method && is_reply) {
        if (asking && !asking->parked)
            pass_answer(asking, json_get(message, "result"));
    } else if (!method || (id && !good_id) || !equal(json_get_text(message, "jsonrpc"), "2.0")) {
        send_error(good_id ? id : NULL, INVALID_REQUEST, "that is not one JSON-RPC 2.0 request",
                   NULL);
    } else if (!id) {
        if (equal(method, "notifications/cancelled"))
            cancel(server, json_get(params, "requestId"));
    } else if (version && !strstr(VERSIONS, arena_format("\"%s\"", version))) {
        json *data = literal("{\"supported\":" VERSIONS "}");
        json_set_text(data, "requested", version);
        send_error(id, NO_SUCH_VERSION, "that version of the protocol is not supported", data);
    } else {
        answer_request(server, message, method, params);
    }
}

void attend_call(struct server *server, struct call *call, const struct pollfd events[2])
{
    json *token = meta_of(call->request, "progressToken");
    bool awaited = !call->cancelled && !call->parked;
    if (events[0].revents) {
        AUTO_JSON *result = call_finish(server, call);
        if (awaited)
            send_result(call->request, json_object_get(result));
        call_free(call);
    } else if (events[1].revents) {
        hear_question(server, call);
    } else if (token && awaited && monotonic_us() >= call->progress_due) {
        json *params = literal("{\"message\":\"running\"}");
        json_set(params, "progressToken", json_object_get(token));
        json_set_int(params, "progress", (monotonic_us() - call->began_us) / PROGRESS_US);
        send_message(NULL, "params", params, "notifications/progress");
        call->progress_due = monotonic_us() + PROGRESS_US;
    }
}

void mcp_refuse_long_message(void)
{
    send_error(NULL, INVALID_REQUEST, "the message is over the limit of 4M", NULL);
}
