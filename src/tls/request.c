/* Judges each request, and writes it afresh for the server, with the real credentials. */
#include <stdlib.h>
#include <sys/param.h>

#include "base/text.h"
#include "tls/exchange.h"

#define OWN_HEADERS                                                                                \
    "host connection proxy-connection keep-alive proxy-authorization upgrade http2-settings te "   \
    "trailer"
/* With these a reply could be compressed, and an echo in it would not be found. */
#define COMPRESSION_HEADERS "accept-encoding sec-websocket-extensions"
/* Many servers obey these in place of the request's own method, path or host. */
#define METHOD_HEADERS "x-http-method-override x-http-method x-method-override"
#define PATH_HEADERS "x-original-url x-rewrite-url"
#define HOST_HEADERS "x-forwarded-host forwarded"

struct request {
    struct head head;
    const char *method;
    struct destination host; /* as it names it */
    struct span path, query;
    char resolved[MOST_PATH_BYTES];
};

struct verdict {
    int status; /* 0 to let it pass */
    const char *reason;
};

static int usual_port(const struct exchange *exchange)
{
    return exchange->client.tls ? 443 : 80;
}

/* An absolute target names the host, and otherwise the Host header does (RFC 9112, 3.2). */
static const char *read_target(const struct exchange *exchange, struct request *request)
{
    const char *scheme = exchange->client.tls ? "https://" : "http://";
    const char *at = request->head.target.at, *end = at + request->head.target.size;
    struct span authority = head_value(&request->head, "host");
    if (head_count(&request->head, "host") > 1)
        return "it has two Host headers";
    if (!strncasecmp(at, scheme, strlen(scheme))) {
        at += strlen(scheme);
        authority = (struct span){at, strcspn(at, " /?#")};
        at += authority.size;
    } else if (*at != '/') {
        return "its target is not a path";
    }
    const char *query = memchr(at, '?', (size_t)(end - at)) ?: end;
    request->path = at < query ? (struct span){at, (size_t)(query - at)} : (struct span){"/", 1};
    request->query = (struct span){query, (size_t)(end - query)};
    request->host = exchange->conn->to;
    if (authority.at && !destination_parse(authority.at, authority.size, &request->host))
        return "its Host is not a host";
    /* In a tunnel, clients often leave out the port. */
    request->host.port = request->host.port
                             ?: exchange->conn->is_tunnel ? exchange->conn->to.port
                                                          : 80;
    return NULL;
}

static const char *read_request(struct exchange *exchange, size_t size, struct request *request)
{
    struct message_reader *reader = &exchange->request.reader;
    const char *bytes = exchange->client.in->bytes;
    const char *wrong = message_read_head(reader, HTTP_REQUEST, bytes, size, &request->head);
    if (wrong)
        return wrong;
    request->method = request->head.method;
    struct span target = request->head.target;
    if (!target.at || !starts_with(target.at + target.size, " HTTP/"))
        return "it is not HTTP/1.0 or HTTP/1.1";
    /* Threat: llhttp ends such a request at its head, and the server waits for a body. */
    if (reader->parser.method == HTTP_CONNECT || reader->parser.method == HTTP_PRI ||
        (reader->is_complete && (reader->is_chunked || reader->parser.content_length)))
        return "it would end, or change protocol, where a server might not expect it";
    if (reader->is_chunked &&
        (!reader->parser.http_minor ||
         !span_is(head_value(&request->head, "transfer-encoding"), "chunked")))
        return "its Transfer-Encoding is not just chunked, in HTTP/1.1";
    return read_target(exchange, request);
}

static bool overrides_are_allowed(const struct url_rules *rules, const struct head *head,
                                  struct url_request asked)
{
    char method[32];
    asked.method = method;
    for (const struct header *header = head->headers; header < head->headers + head->count;
         header++) {
        snprintf(method, sizeof method, "%.*s", (int)header->value.size, header->value.at ?: "");
        if (span_is(header->name, METHOD_HEADERS) && !url_rules_allow(rules, asked))
            return false;
    }
    return true;
}

static struct verdict judge_by_rules(const struct exchange *exchange, struct request *request,
                                     struct url_request asked)
{
    const struct url_rules *rules = &exchange->conn->shared->config.urls;
    char resolved[MOST_PATH_BYTES];
    if (!url_resolve_path(request->path.at, request->path.size, resolved))
        return (struct verdict){400, "its path is over 8K, or a server could read it in two ways"};
    request->path =
        (struct span){memcpy(request->resolved, resolved, strlen(resolved) + 1), strlen(resolved)};
    if (!url_rules_allow(rules, asked))
        return (struct verdict){403, "no --allow-url has this method and URL"};
    if (!overrides_are_allowed(rules, &request->head, asked) ||
        head_count(&request->head, PATH_HEADERS))
        return (struct verdict){400, "a header asks the server for another method or path"};
    /* Threat: a server ignores such a body, and reads it as the next request. */
    if ((equal(asked.method, "GET") || equal(asked.method, "HEAD")) &&
        !exchange->request.reader.is_complete)
        return (struct verdict){400, "a GET or HEAD may have no body"};
    return (struct verdict){0};
}

static bool names_own_host(const struct exchange *exchange, const struct request *request)
{
    return rule_matches(&exchange->conn->to, &request->host);
}

/* Also logs it, and refuses it if need be. */
static bool judge(struct exchange *exchange, struct request *request)
{
    const struct connection *conn = exchange->conn;
    struct url_request asked = {&conn->to, exchange->client.tls, request->method,
                                request->resolved};
    struct verdict verdict = {0};
    snprintf(request->resolved, sizeof request->resolved, "%.*s", (int)request->path.size,
             request->path.at);
    if (!names_own_host(exchange, request))
        verdict = (struct verdict){421, "it names another host than the one that was connected to"};
    else if (head_count(&request->head, HOST_HEADERS))
        verdict = (struct verdict){400, "a header asks the server for another host"};
    else if (url_rules_govern(&conn->shared->config.urls, &conn->to))
        verdict = judge_by_rules(exchange, request, asked);
    exchange->ticket = log_request(conn->shared, asked, verdict.status);
    if (verdict.status)
        refuse_exchange(exchange, verdict.status == 403 ? REQUEST_REFUSED : BAD_REQUEST,
                        verdict.status, "%s %.300s was refused: %s", asked.method, asked.path,
                        verdict.reason);
    return !verdict.status;
}

/* Returns whether a credential went in. */
static bool write_headers(struct buffer *out, const struct head *head,
                          const struct swaps *credentials, struct swaps *echoes)
{
    bool swapped = false;
    for (const struct header *header = head->headers; header < head->headers + head->count;
         header++) {
        AUTO_BUFFER value = {0};
        if (span_is(header->name, OWN_HEADERS " " COMPRESSION_HEADERS))
            continue;
        buffer_append(&value, header->value.at ?: "", header->value.size);
        if (!span_is(header->name, "content-length"))
            swapped |= credentials_put_in(credentials, &value, echoes);
        write_header(out, (struct header){header->name, {value.data, value.size}});
    }
    for (size_t i = 0; i < head->count && !swapped; i++)
        if (span_is(head->headers[i].name, COMPRESSION_HEADERS))
            write_header(out, head->headers[i]);
    if (swapped)
        buffer_add(out, "Accept-Encoding: identity\r\n");
    return swapped;
}

/* Also readies the scrubber for the reply. Returns whether a credential went in. */
static bool write_head(struct exchange *exchange, const struct request *request, struct buffer *out)
{
    const struct connection *conn = exchange->conn;
    struct swaps credentials = credentials_for(&conn->shared->config, &conn->to, NEWEST_VALUES);
    struct swaps ever = credentials_for(&conn->shared->config, &conn->to, ALL_VALUES), echoes = {0};
    char host[AUTHORITY_BYTES];
    destination_format(&conn->to, usual_port(exchange), host);
    buffer_format(out, "%s %s%s%.*s%.*s HTTP/1.%d\r\nHost: %s\r\n%s", request->method,
                  conn->upstream ? "http://" : "", conn->upstream ? host : "",
                  (int)request->path.size, request->path.at, (int)request->query.size,
                  request->query.at, exchange->request.reader.parser.http_minor, host,
                  conn->upstream ? conn->upstream->credentials : "");
    bool swapped = write_headers(out, &request->head, &credentials, &echoes);
    buffer_add(out, exchange->wants_upgrade ? "Connection: Upgrade\r\nUpgrade: websocket\r\n\r\n"
                    : exchange->is_last     ? "Connection: close\r\n\r\n"
                                            : "Connection: keep-alive\r\n\r\n");
    credentials_add_echoes(&ever, &echoes);
    swaps_free(&ever);
    swaps_free(&credentials);
    scrubber_free(&exchange->scrubber);
    scrubber_init(&exchange->scrubber, echoes);
    return swapped;
}

/* Threat: the command itself listens on that port of the host's loopback. */
static bool is_private_line(const struct exchange *exchange)
{
    const struct connection *conn = exchange->conn;
    const struct proxy_config *config = &conn->shared->config;
    bool may_be_the_jails = config->shares_loopback;
    for (size_t i = 0; i < config->listener_count; i++)
        may_be_the_jails |= config->listeners[i].kind == LISTENER_PUBLISH &&
                            config->listeners[i].port == conn->to.port;
    return exchange->server.tls || (conn->reached_loopback && !may_be_the_jails);
}

static void forward(struct exchange *exchange, const struct request *request)
{
    const struct message_reader *reader = &exchange->request.reader;
    /* No other upgrade is passed on: in HTTP/2, requests would no longer be read. */
    exchange->wants_upgrade = equal(request->method, "GET") && reader->is_complete &&
                              span_is(head_value(&request->head, "upgrade"), "websocket");
    exchange->is_last = !reader->keeps_alive;
    if (write_head(exchange, request, &exchange->server.out) && !is_private_line(exchange)) {
        buffer_resize(&exchange->server.out, 0);
        refuse_exchange(exchange, PLAIN_CREDENTIAL, 403,
                        "a credential is sent only over https://, or to a local port that the jail "
                        "cannot take");
        return;
    }
    exchange->request.phase = reader->is_complete ? AT_REST : IN_BODY;
    exchange->reply = (struct flow){AT_HEAD, {.has_no_body = equal(request->method, "HEAD")}};
    charge_queued(exchange, UP, 0);
}

static void queue_body(void *context, const char *bytes, size_t size)
{
    struct exchange *exchange = context;
    write_body(&exchange->server.out, exchange->request.reader.is_chunked, bytes, size);
}

static bool pass_head(struct exchange *exchange)
{
    struct inbox *in = exchange->client.in;
    int size = http_head_size(in->bytes, in->size);
    if (size == WIRE_INCOMPLETE)
        return false;
    struct request *request = must_allocate(malloc(sizeof *request)); /* a stack would stay grown */
    exchange->ticket = 0;
    exchange->request.reader = (struct message_reader){.on_body = queue_body, exchange};
    const char *wrong = size < 0 ? "its head is over 64K, or has a line that does not end in CR LF"
                                 : read_request(exchange, (size_t)size, request);
    if (wrong)
        refuse_exchange(exchange, BAD_REQUEST, size < 0 && in->size >= MOST_HEAD_BYTES ? 431 : 400,
                        "the request was refused: %s", wrong);
    else if (exchange->conn->is_plain_http && !names_own_host(exchange, request))
        exchange->closing = exchange->changes_hosts = true;
    else if (judge(exchange, request) && reach_server(exchange))
        forward(exchange, request);
    free(request);
    if (!exchange->closing)
        inbox_drop(in, (size_t)size);
    return true;
}

static void pass_body(struct exchange *exchange)
{
    struct inbox *in = exchange->client.in;
    struct flow *flow = &exchange->request;
    ssize_t used = (ssize_t)in->size;
    if (flow->phase == UPGRADED)
        buffer_append(&exchange->server.out, in->bytes, in->size);
    else if ((used = message_read_body(&flow->reader, in->bytes, in->size)) < 0)
        refuse_exchange(
            exchange, BAD_REQUEST, 400,
            "the request was refused: a chunk is malformed, or has a space in its extension");
    if (flow->phase == IN_BODY && flow->reader.is_complete) {
        write_body_end(&exchange->server.out, flow->reader.is_chunked);
        flow->phase = AT_REST;
    }
    inbox_drop(in, (size_t)MAX(used, 0));
    charge_queued(exchange, UP, 0);
}

/* The server learns that the client has gone, and may still finish its reply. */
static bool pass_end(struct exchange *exchange)
{
    bool was_shut = exchange->server.shut;
    peer_shut(&exchange->server, !exchange->client.in->broken);
    exchange->closing = exchange->reply.phase == AT_REST;
    return exchange->closing || exchange->server.shut != was_shut;
}

bool pass_request(struct exchange *exchange)
{
    enum phase phase = exchange->request.phase;
    size_t waiting = exchange->client.in->size;
    if (phase == AT_HEAD && pass_head(exchange))
        return true;
    if (waiting && (phase == IN_BODY || phase == UPGRADED)) {
        pass_body(exchange);
        return true;
    }
    return exchange->client.ended && (!waiting || phase == AT_HEAD) && pass_end(exchange);
}
