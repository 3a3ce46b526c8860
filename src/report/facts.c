#include "report/facts.h"

#include "base/text.h"

#define OTHERS "(others)"

enum { MOST_DENIALS = 64 };

/* Threat: a command chooses what it is denied, so past a limit the rest are only counted. */
struct denial *facts_add_denial(struct facts *facts, const char *kind, const char *what,
                                int64_t times)
{
    FOR_EACH(denial, &facts->denials)
        if (equal(denial->kind, kind) &&
            (equal(denial->what, what) || equal(denial->what, OTHERS))) {
            denial->count += times;
            return denial;
        }
    what = facts->denials.count < MOST_DENIALS ? arena_copy(what) : OTHERS;
    APPEND(&facts->denials, (struct denial){kind, what, times});
    return &facts->denials.items[facts->denials.count - 1];
}
