/*
 * From a job's facts to its status, exit status, notices and hints. Nothing in this folder does
 * I/O or changes the facts, so the same facts always give the same report.
 */
#pragma once

#include "base/json.h"
#include "report/facts.h"

#define CHANGED_IN_BACKGROUND                                                                      \
    "%s changed while processes ran in the background, and the host may act on it: review it "     \
    "first"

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

struct report {
    enum status status;
    int exit_code, signal; /* the command's; -1 and 0 for none */
    int exit_status;       /* tsjail's own */
    const char *limit_hit; /* the name of its option, or NULL */
    strings notices, hints;
    strings told; /* see facts.h */
    struct error error;
};

struct report report_make(const struct facts *facts);
/* The lines that tsjail adds to stderr. */
strings report_lines(const struct report *report, bool quiet);
/* What --json prints, or the audit row stores. */
json *result_json(const struct facts *facts, enum text_form form);

/* Whether a hint may advise a flag that shows this path. It judges the name alone. */
bool safe_to_advise(const struct grants *grants, const char *path);
