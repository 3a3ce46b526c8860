/* What the proxy did, for the result. */
#include <string.h>
#include <sys/param.h>

#include "base/escape.h"
#include "base/host.h"
#include "base/units.h"
#include "run/parts.h"

static const char *refusal_hint(enum outcome outcome, const char *host, int port)
{
    const char *rule =
        shell_quoted(port == 80 || port == 443
                         ? host
                         : arena_format(strchr(host, ':') ? "[%s]:%d" : "%s:%d", host, port));
    switch (outcome) {
    case NOT_ALLOWED:
        return arena_format("%s is not an allowed host: add --allow-host %s", host, rule);
    case NOT_PUBLIC:
        return arena_format(
            "%s has a private or loopback address: allow that too, with --allow-host ADDRESS:%d",
            host, port);
    case WRONG_SERVER_NAME:
        return arena_format("a TLS connection named %s, which was not the host that it had asked "
                            "the proxy for: connect by that name, with --allow-host %s",
                            host, rule);
    case TOO_MANY:
        return arena_format("at most %d connections can be open at once: make the tool use fewer",
                            MOST_CONNECTIONS);
    default:
        return NULL;
    }
}

static bool port_was_reached(const struct proxy_shared *shared, int port)
{
    for (size_t i = 0; i < COUNT(shared->counters); i++)
        if (shared->counters[i].outcome == CONNECTED && shared->counters[i].port == port)
            return true;
    return false;
}

static void note_counter(struct run *run, const struct counter *counter,
                         const struct counter *before)
{
    const char *host =
        escaped(arena_copy_n(counter->host, strnlen(counter->host, sizeof counter->host)));
    int64_t count = counter->count - before->count;
    struct host_traffic connection = {host, counter->port, counter->bytes[UP] - before->bytes[UP],
                                      counter->bytes[DOWN] - before->bytes[DOWN]};
    if (counter->outcome == CONNECTED && (count || connection.sent || connection.received))
        APPEND(&run->result.connections, connection);
    if (counter->outcome == PORT_CLOSED && count &&
        !port_was_reached(run->proxy.shared, counter->port))
        NOTICE(run, "nothing was listening on the host's port %d", counter->port);
    if (counter->outcome == CONNECTED || counter->outcome == PORT_CLOSED || !count)
        return;
    result_add_denial(&run->result, "network", arena_format("%s:%d", host, counter->port))->count +=
        count - 1;
    const char *hint = refusal_hint(counter->outcome, host, counter->port);
    if (hint && run->result.exit_status && !run->result.hints.count)
        APPEND(&run->result.hints, hint);
}

/*
 * A command that succeeded relies on what it sent, so that may take the rest of its time. But if
 * background processes were killed, the bytes may be theirs, and a stalled server no fault.
 */
static int64_t delivery_deadline(const struct run *run)
{
    enum { SHORT_WAIT_US = 1000000, WITH_LEFTOVERS_US = 10000000 };
    int64_t now = monotonic_us();
    if (run->ending.value)
        return now + SHORT_WAIT_US;
    return MAX(now + SHORT_WAIT_US,
               MIN(run->deadline, run->ending.detail ? now + WITH_LEFTOVERS_US : NONE));
}

void finish_network(struct run *run)
{
    if (run->ended && run->stop_reason == STOP_NONE)
        run->sent_bytes_lost = !proxy_finish(&run->proxy, delivery_deadline(run), run->signals);
    proxy_stop(&run->proxy);
}

static void report_lost_bytes(struct run *run)
{
    struct result *result = &run->result;
    const char *message = "the command ended, but not all that it sent reached its destination";
    if (result->exit_status || run->ending.detail) {
        NOTICE(run, "%s", message);
        return;
    }
    result->status = STATUS_ERROR;
    result->exit_status = EXIT_OWN_FAILURE;
    error_set(&result->error, "%s", message);
    error_hint(&result->error, "check that the server reads it all, or raise --timeout");
}

void judge_network(struct run *run)
{
    struct counter *reported = run->proxy.reported;
    struct proxy_shared *shared = run->proxy.shared;
    if (run->sent_bytes_lost)
        report_lost_bytes(run);
    if (!shared)
        return;
    size_t count = shared->counter_count;
    for (size_t i = 0; i < MIN(count, MOST_COUNTERS + OUTCOMES); i++) {
        struct counter now = shared->counters[i];
        note_counter(run, &now, &reported[i]);
        reported[i] = now;
    }
    for (enum direction direction = UP; direction <= DOWN; direction++) {
        if (!atomic_exchange(&shared->over_cap[direction], false))
            continue;
        run->result.limit_hit = direction == UP ? "max-upload" : "max-download";
        NOTICE(run, "the command reached its limit of --%s: raise it if the work needs more",
               run->result.limit_hit);
        if (run->result.status == STATUS_EXITED && run->result.exit_status)
            run->result.status = STATUS_LIMIT;
    }
}
