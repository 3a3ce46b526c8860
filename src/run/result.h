#pragma once

#include "base/error.h"
#include "base/json.h"

enum status {
    STATUS_RUNNING,
    STATUS_EXITED,
    STATUS_SIGNALED,
    STATUS_TIMEOUT,
    STATUS_OUT_OF_MEMORY,
    STATUS_LIMIT,
    STATUS_DENIED,
    STATUS_NEEDS_APPROVAL,
    STATUS_INVALID_OUTPUT,
    STATUS_CANCELLED,
    STATUS_ERROR,
    STATUS_LOST,
    STATUS_KINDS,
};

extern const char *const status_names[STATUS_KINDS];

enum {
    EXIT_FOUND_FAULT = 1,
    EXIT_TIMEOUT = 124,
    EXIT_OWN_FAILURE = 125,
    EXIT_REFUSED = 126,
    EXIT_NOT_FOUND = 127,
    EXIT_SIGNAL_BASE = 128,
};

struct denial {
    const char *kind, *what;
    int64_t count;
    bool by_floor;
};

struct host_traffic {
    const char *host;
    int port;
    int64_t sent, received;
};

struct result {
    const char *id;
    int64_t started_ms, duration_us;
    enum status status;
    int exit_code, signal; /* -1 and 0 for none */
    int exit_status;       /* tsjail's own */
    const char *limit_hit;
    LIST(struct denial) denials;
    LIST(struct host_traffic) connections;
    strings notices, hints;
    strings changed_paths; /* protected or hidden ones */
    struct error error;
};

struct run;
enum result_form { RESULT_SHOWN, RESULT_STORED };

json *result_json(const struct run *run, enum result_form form);
strings result_lines(const struct result *result, bool quiet); /* tsjail's own, for stderr */
struct denial *result_add_denial(struct result *result, const char *kind, const char *what);
