/*
 * One HTTP message at a time, as llhttp reads it. What is passed on is written afresh from its
 * parts, so the next hop can't take its framing in another way.
 */
#pragma once

#include <llhttp.h>
#include <stdbool.h>
#include <sys/types.h>

#include "base/buffer.h"

enum { MOST_HEADERS = 256 };

struct span {
    const char *at;
    size_t size;
};

struct header {
    struct span name, value;
};

/* The spans point into the bytes that were parsed. */
struct head {
    char method[24];
    struct span target, reason;
    size_t count;
    struct header headers[MOST_HEADERS];
};

struct message_reader {
    llhttp_t parser;
    struct head *head; /* while that is parsed */
    void (*on_body)(void *context, const char *bytes, size_t size);
    void *context;
    bool has_no_body; /* whatever its head says, as a reply to HEAD has */
    /* From the head. */
    bool is_chunked, has_length, keeps_alive;
    bool is_complete;
};

/* `size` is from http_head_size. Returns NULL, or what is wrong. */
const char *message_read_head(struct message_reader *reader, llhttp_type_t type, const char *bytes,
                              size_t size, struct head *head);
/* Returns how many bytes were the body's, or -1 if it is malformed. Trailers are dropped. */
ssize_t message_read_body(struct message_reader *reader, const char *bytes, size_t size);

bool span_is(struct span span, const char *any_of); /* split by spaces, in any case */
/* The value of the only header of that name. `at` is NULL if there is none, or more than one. */
struct span head_value(const struct head *head, const char *name);
size_t head_count(const struct head *head, const char *any_of);
void write_header(struct buffer *out, struct header header);
void write_body(struct buffer *out, bool chunked, const char *bytes, size_t size);
void write_body_end(struct buffer *out, bool chunked);
