/* The hostile bytes that the proxy reads: HTTP heads, SOCKS5, a TLS hello. Pure, with no heap. */
#pragma once

#include "net/destination.h"
#include <stdint.h>

enum { MOST_HEAD_BYTES = 16 << 10, MOST_HELLO_BYTES = 17 << 10, REWRITE_ROOM = 2048 };
enum { WIRE_INVALID = -1, WIRE_INCOMPLETE = 0 }; /* else a parser returns how many bytes it took */

struct http_request {
    bool is_connect;
    struct destination destination;
    size_t method_size, authority_start, authority_size, line_size;
};

int http_head_size(const char *bytes, size_t size);
bool http_parse_request(const char *head, size_t size, struct http_request *request);
int64_t http_body_size(const char *head, size_t size); /* -1 if chunked, or an upgrade */
/* The next hop's head, into `size` + REWRITE_ROOM bytes. `for_proxy` is NULL or extra lines. */
size_t http_rewrite_request(const char *head, size_t size, const struct http_request *request,
                            const char *for_proxy, char *out);
size_t http_rewrite_reply(const char *head, size_t size, bool strip_cookies, char *out);

int socks_parse_greeting(const char *bytes, size_t size);
int socks_parse_request(const char *bytes, size_t size, struct destination *destination);

/* The name is left empty if the hello has none. */
int tls_parse_hello(const char *bytes, size_t size, struct destination *server);
