/* Reads the proxy's counters. The proxy parses hostile bytes, so no size or text in them is
 * trusted. */
#include <string.h>
#include <sys/param.h>

#include "base/escape.h"
#include "base/mask.h"
#include "sandbox/internal.h"

static const char *text_of(const char *field, size_t capacity)
{
    return escaped_exactly(masked_for_evidence(arena_copy_n(field, strnlen(field, capacity))));
}

static bool was_reached(const struct proxy_shared *shared, const struct host_traffic *traffic)
{
    for (size_t i = 0; i < COUNT(shared->counters); i++)
        if (shared->counters[i].outcome == CONNECTED && shared->counters[i].port == traffic->port &&
            !strncmp(shared->counters[i].host, traffic->host, sizeof shared->counters[i].host))
            return true;
    return false;
}

static struct host_traffic traffic_since(const struct counter *now, const struct counter *before)
{
    return (struct host_traffic){
        text_of(now->host, sizeof now->host),
        now->port,
        now->outcome,
        now->count - before->count,
        {now->bytes[UP] - before->bytes[UP], now->bytes[DOWN] - before->bytes[DOWN]}};
}

static bool is_news(const struct proxy_shared *shared, const struct host_traffic *traffic)
{
    if (traffic->outcome == CONNECTED)
        return traffic->count || traffic->bytes[UP] || traffic->bytes[DOWN];
    /* A client that retried until the server was up has nothing to be told. */
    bool may_pass = traffic->outcome == PORT_CLOSED || traffic->outcome == UNREACHABLE_HOST ||
                    traffic->outcome == SILENT_CLIENT;
    return traffic->count && !(may_pass && was_reached(shared, traffic));
}

static void take_requests(struct proxy_shared *shared, struct sandbox_events *events)
{
    size_t first = shared->requests_read, end = shared->requests_logged;
    for (size_t i = 0; i < MIN(end - first, MOST_LOGGED_REQUESTS); i++) {
        struct logged_request entry = shared->requests[(first + i) % MOST_LOGGED_REQUESTS];
        APPEND(&events->requests,
               (struct seen_request){text_of(entry.host, sizeof entry.host),
                                     text_of(entry.method, sizeof entry.method),
                                     text_of(entry.path, sizeof entry.path), entry.port,
                                     entry.status, entry.is_https, entry.refused});
    }
    shared->requests_read = end;
    events->requests_omitted = (int64_t)atomic_exchange(&shared->requests_omitted, 0);
}

void take_traffic(struct proxy *proxy, struct sandbox_events *events)
{
    struct proxy_shared *shared = proxy->shared;
    if (!shared)
        return;
    size_t count = shared->counter_count;
    for (size_t i = 0; i < MIN(count, COUNT(shared->counters)); i++) {
        struct counter now = shared->counters[i];
        struct host_traffic traffic = traffic_since(&now, &proxy->reported[i]);
        proxy->reported[i] = now;
        if (is_news(shared, &traffic))
            APPEND(&events->traffic, traffic);
    }
    take_requests(shared, events);
    for (enum direction direction = UP; direction <= DOWN; direction++)
        events->over_cap[direction] = atomic_exchange(&shared->over_cap[direction], false);
}
