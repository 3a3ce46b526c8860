#include "mcp/rpc.h"

#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"

void send_message(json *id, const char *key, json *body, const char *method)
{
    AUTO_JSON *message = json_tokener_parse("{\"jsonrpc\":\"2.0\"}");
    if (id)
        json_set(message, "id", json_object_get(id));
    if (method)
        json_set_text(message, "method", method);
    json_set(message, key, body);
    const char *line = arena_format("%s\n", json_line(message));
    write_all(STDOUT_FILENO, line, strlen(line));
}

json *meta_of(json *request, const char *key)
{
    return json_get(json_get(json_get(request, "params"), "_meta"), key);
}

bool is_modern(json *request)
{
    return equal(json_as_text(meta_of(request, META "protocolVersion")), MODERN);
}

void send_result(json *request, json *result)
{
    if (is_modern(request) && !json_get(result, "resultType"))
        json_set_text(result, "resultType", "complete");
    send_message(json_get(request, "id"), "result", result, NULL);
}

void send_error(json *id, int code, const char *text, json *data)
{
    json *error = json_object_new_object();
    json_set_int(error, "code", code);
    json_set_text(error, "message", text);
    if (data)
        json_set(error, "data", data);
    send_message(id, "error", error, NULL);
}
