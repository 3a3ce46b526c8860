/* Writing JSON-RPC messages, and reading a request's _meta. Each takes over the JSON it sends. */
#pragma once

#include "base/json.h"

#define MODERN "2026-07-28"
#define META "io.modelcontextprotocol/"

enum {
    PARSE_ERROR = -32700,
    INVALID_REQUEST = -32600,
    NO_SUCH_METHOD = -32601,
    INVALID_PARAMS = -32602,
    NO_SUCH_VERSION = -32022
};

void send_message(json *id, const char *key, json *body, const char *method);
void send_result(json *request, json *result);
void send_error(json *id, int code, const char *text, json *data);

json *meta_of(json *request, const char *key);
bool is_modern(json *request);
