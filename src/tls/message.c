#include "tls/message.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

static struct message_reader *reader_of(llhttp_t *parser)
{
    return parser->data;
}

/* llhttp gives each part whole, since it gets the head whole. A second piece is a folded line. */
static int take(struct span *span, const char *at, size_t size)
{
    bool is_first = !span->at;
    *span = (struct span){at, size};
    return is_first ? HPE_OK : -1;
}

static int on_url(llhttp_t *parser, const char *at, size_t size)
{
    return take(&reader_of(parser)->head->target, at, size);
}

static int on_status(llhttp_t *parser, const char *at, size_t size)
{
    return take(&reader_of(parser)->head->reason, at, size);
}

static int on_header_field(llhttp_t *parser, const char *at, size_t size)
{
    struct head *head = reader_of(parser)->head;
    if (head && (head->count == MOST_HEADERS || !size || memchr(at, ' ', size)))
        return -1;
    if (head)
        head->headers[head->count++] = (struct header){{at, size}};
    return HPE_OK;
}

static int on_header_value(llhttp_t *parser, const char *at, size_t size)
{
    struct head *head = reader_of(parser)->head;
    while (size && (at[size - 1] == ' ' || at[size - 1] == '\t'))
        size--;
    return !head         ? HPE_OK
           : head->count ? take(&head->headers[head->count - 1].value, at, size)
                         : -1;
}

static int on_headers_complete(llhttp_t *parser)
{
    enum { SKIP_BODY = 1 };
    struct message_reader *reader = reader_of(parser);
    int status = parser->status_code;
    reader->has_no_body |= status / 100 == 1 || status == 204 || status == 304;
    parser->flags |= reader->has_no_body ? F_SKIPBODY : 0;
    reader->is_chunked = parser->flags & F_CHUNKED;
    reader->has_length = parser->flags & F_CONTENT_LENGTH;
    reader->keeps_alive = llhttp_should_keep_alive(parser);
    return reader->has_no_body ? SKIP_BODY : HPE_OK;
}

static int on_body(llhttp_t *parser, const char *at, size_t size)
{
    struct message_reader *reader = reader_of(parser);
    reader->on_body(reader->context, at, size);
    return HPE_OK;
}

static int on_message_complete(llhttp_t *parser)
{
    reader_of(parser)->is_complete = true;
    return HPE_PAUSED;
}

/* llhttp refuses a method that is not on its list, and reads all but three of those alike. So it is
 * given POST in place of any other. Returns how many bytes that stands for. */
static size_t take_method(llhttp_t *parser, const char *bytes, struct head *head)
{
    size_t size = strspn(bytes, "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_");
    if (!size || size >= sizeof head->method || bytes[size] != ' ' ||
        span_is((struct span){bytes, size}, "head connect pri"))
        return 0;
    memcpy(head->method, bytes, size);
    head->method[size] = '\0';
    llhttp_execute(parser, "POST", strlen("POST"));
    return size;
}

static const char *why_malformed(const llhttp_t *parser, const struct head *head, const char *end)
{
    const char *at = llhttp_get_error_pos(parser);
    if (head->count == MOST_HEADERS)
        return "it has over 256 headers";
    if (!head->count && at && at < end && *at & 0x80)
        return "its first line has bytes outside ASCII: percent-encode them";
    return llhttp_get_error_reason(parser) ?: "it is malformed";
}

const char *message_read_head(struct message_reader *reader, llhttp_type_t type, const char *bytes,
                              size_t size, struct head *head)
{
    static const llhttp_settings_t settings = {.on_url = on_url,
                                               .on_status = on_status,
                                               .on_header_field = on_header_field,
                                               .on_header_value = on_header_value,
                                               .on_headers_complete = on_headers_complete,
                                               .on_body = on_body,
                                               .on_message_complete = on_message_complete};
    llhttp_t *parser = &reader->parser;
    *reader = (struct message_reader){
        .head = head, reader->on_body, reader->context, reader->has_no_body};
    head->target = head->reason = (struct span){0};
    head->count = 0;
    if (memmem(bytes, size, "\n ", 2) || memmem(bytes, size, "\n\t", 2))
        return "a header is folded over two lines";
    llhttp_init(parser, type, &settings);
    parser->data = reader;
    size_t taken = type == HTTP_REQUEST ? take_method(parser, bytes, head) : 0;
    llhttp_errno_t status = llhttp_execute(parser, bytes + taken, size - taken);
    reader->head = NULL;
    if (status != HPE_OK && status != HPE_PAUSED)
        return why_malformed(parser, head, bytes + size);
    if (type == HTTP_REQUEST && !taken)
        snprintf(head->method, sizeof head->method, "%s", llhttp_method_name(parser->method));
    if (parser->http_major != 1 || parser->http_minor > 1 ||
        strncmp(type == HTTP_REQUEST ? "HTTP" : bytes, "HTTP", 4) != 0)
        return "it is not HTTP/1.0 or HTTP/1.1";
    if (head_count(head, "content-length transfer-encoding") !=
        (size_t)(reader->is_chunked || reader->has_length))
        return "it gives its length in more than one way, or in an unknown one";
    return NULL;
}

ssize_t message_read_body(struct message_reader *reader, const char *bytes, size_t size)
{
    llhttp_errno_t status = llhttp_execute(&reader->parser, bytes, size);
    return status == HPE_OK       ? (ssize_t)size
           : status == HPE_PAUSED ? llhttp_get_error_pos(&reader->parser) - bytes
                                  : -1;
}

/* Threat: a CGI server takes _ for -, and so reads a header that was not recognised here. */
static bool same_name(struct span span, const char *name)
{
    for (size_t i = 0; i < span.size; i++)
        if (tolower((unsigned char)span.at[i]) != name[i] && !(span.at[i] == '_' && name[i] == '-'))
            return false;
    return true;
}

bool span_is(struct span span, const char *any_of)
{
    for (size_t size; *any_of; any_of += size + (any_of[size] == ' '))
        if ((size = strcspn(any_of, " ")) == span.size && same_name(span, any_of))
            return true;
    return false;
}

size_t head_count(const struct head *head, const char *any_of)
{
    size_t count = 0;
    for (size_t i = 0; i < head->count; i++)
        count += span_is(head->headers[i].name, any_of);
    return count;
}

struct span head_value(const struct head *head, const char *name)
{
    for (size_t i = 0; i < head->count; i++)
        if (span_is(head->headers[i].name, name) && head_count(head, name) == 1)
            return head->headers[i].value;
    return (struct span){0};
}

void write_header(struct buffer *out, struct header header)
{
    buffer_format(out, "%.*s: %.*s\r\n", (int)header.name.size, header.name.at,
                  (int)header.value.size, header.value.at ?: "");
}

void write_body(struct buffer *out, bool chunked, const char *bytes, size_t size)
{
    if (!size)
        return;
    if (chunked)
        buffer_format(out, "%zx\r\n", size);
    buffer_append(out, bytes, size);
    if (chunked)
        buffer_add(out, "\r\n");
}

void write_body_end(struct buffer *out, bool chunked)
{
    if (chunked)
        buffer_add(out, "0\r\n\r\n");
}
