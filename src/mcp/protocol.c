/* The methods, in the three versions of the protocol. */
#include "mcp/server.h"

#include <poll.h>
#include <signal.h>
#include <string.h>

#include "base/host.h"
#include "base/text.h"
#include "mcp/rpc.h"

#define VERSIONS "[\"" MODERN "\",\"2025-11-25\",\"2025-06-18\"]"
#define SERVER_INFO "{\"name\":\"tsjail\",\"version\":\"" TSJAIL_VERSION "\"}"
#define CACHING "\"cacheScope\":\"private\",\"ttlMs\":0"

enum { PROGRESS_US = 1000000 };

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
        json *result = json_tokener_parse(is_modern(request) ? "{" CACHING "}" : "{}");
        json_set(result, "tools", json_object_get(server->tools));
        send_result(request, result);
    } else if (equal(method, "server/discover")) {
        send_result(request, json_tokener_parse(
                                 "{\"resultType\":\"complete\",\"supportedVersions\":" VERSIONS
                                 ",\"capabilities\":{\"tools\":{}}," CACHING ",\"_meta\":{\"" META
                                 "serverInfo\":" SERVER_INFO "}}"));
    } else if (equal(method, "initialize")) {
        json *result =
            json_tokener_parse("{\"capabilities\":{\"tools\":{}},\"serverInfo\":" SERVER_INFO "}");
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
        json *data = json_tokener_parse("{\"supported\":" VERSIONS "}");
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
        json *params = json_tokener_parse("{\"message\":\"running\"}");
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
