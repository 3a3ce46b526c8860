/* A result's ID, its denials, and the lines that tell a person about it. */
#include "base/host.h"
#include "base/mask.h"
#include "base/text.h"
#include "run/parts.h"

#define OTHERS "(others)"

enum { MOST_DENIALS = 64 };

const char *const status_names[STATUS_KINDS] = {
    "running", "exited",         "signaled",       "timeout",   "out_of_memory", "limit",
    "denied",  "needs_approval", "invalid_output", "cancelled", "error",         "lost",
};

/* Sorts by time: 52 bits of microseconds, then 48 random ones, in Crockford's base 32. */
const char *new_id(void)
{
    enum { TIME_DIGITS = 11, DIGITS = 20 };
    static const char alphabet[] = "0123456789abcdefghjkmnpqrstvwxyz";
    char *id = arena_alloc(DIGITS + 1);
    random_bytes(id, DIGITS);
    int64_t time = wall_clock_us();
    for (int i = DIGITS - 1; i >= 0; i--)
        id[i] = alphabet[(i < TIME_DIGITS ? time >> 5 * (TIME_DIGITS - 1 - i) : id[i]) & 31];
    return id;
}

/* A command chooses what it is denied, so past a point the rest are only counted. */
struct denial *result_add_denial(struct result *result, const char *kind, const char *what)
{
    FOR_EACH(denial, &result->denials)
        if (equal(denial->kind, kind) &&
            (equal(denial->what, what) || equal(denial->what, OTHERS))) {
            denial->count++;
            return denial;
        }
    APPEND(
        &result->denials,
        (struct denial){kind, result->denials.count < MOST_DENIALS ? arena_copy(what) : OTHERS, 1});
    return &result->denials.items[result->denials.count - 1];
}

strings result_lines(const struct result *result, bool quiet)
{
    strings lines = {0};
    const struct error *error = &result->error;
    for (size_t i = 0; !quiet && i < result->notices.count; i++)
        APPEND(&lines, result->notices.items[i]);
    for (size_t i = 0; !quiet && i < result->hints.count; i++)
        APPEND(&lines, arena_format("hint: %s", result->hints.items[i]));
    if (error->message[0])
        APPEND(&lines,
               arena_format("%s%s%s", error->message, error->hint[0] ? "; " : "", error->hint));
    FOR_EACH(line, &lines)
        *line = masked(*line);
    return lines;
}
