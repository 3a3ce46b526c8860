#include "audit/timestamp.h"

#include <ctype.h>
#include <string.h>
#include <time.h>

#include "base/units.h"

/* Whether `text` is exactly HH:MM[:SS[.FRACTION]][ZONE]. */
static bool parse_clock(const char *text, int64_t *since_midnight_ms)
{
    struct tm clock = {0};
    int64_t fraction = 0;
    text = strptime(text, "%H:%M", &clock);
    if (text && *text == ':')
        text = strptime(text, ":%S", &clock);
    if (text && *text == '.')
        for (int64_t worth = 100; isdigit((unsigned char)*++text); worth /= 10)
            fraction += (*text - '0') * worth;
    if (text && *text)
        text = strptime(text, "%z", &clock);
    int64_t seconds = (clock.tm_hour * 60 + clock.tm_min) * 60 + clock.tm_sec - clock.tm_gmtoff;
    *since_midnight_ms = seconds * 1000 + fraction;
    return text && !*text;
}

bool parse_timestamp(const char *text, int64_t now_ms, int64_t *wall_ms)
{
    enum { DAY_MS = 86400000 };
    int64_t span = 0;
    if (parse_duration(text, &span)) {
        *wall_ms = span < now_ms ? now_ms - span : 0;
        return true;
    }
    if (parse_clock(text, &span)) {
        *wall_ms = now_ms - now_ms % DAY_MS + span;
        return true;
    }
    struct tm date = {0};
    const char *rest = strspn(text, "0123456789") == 4 ? strptime(text, "%Y-%m-%d", &date) : NULL;
    span = 0;
    if (!rest || (*rest && !(strchr("Tt ", *rest) && parse_clock(rest + 1, &span))))
        return false;
    int day = date.tm_mday;
    *wall_ms = (int64_t)timegm(&date) * 1000 + span;
    if (*wall_ms < 0)
        *wall_ms = 0;
    return date.tm_mday == day; /* timegm turns 31 February into March */
}
