/* The server's loop: lines from the client, and events of the running calls. */
#include "mcp/server.h"

#include <poll.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "base/encode.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "limits/limits.h"
#include "spec/builtin.h"
#include "stage/stage.h"

enum { MOST_MESSAGE_BYTES = 4 << 20 };

/* Returns whether input goes on. A message that is too long is dropped, up to its newline. */
static bool read_messages(struct server *server, struct buffer *pending, bool *dropping)
{
    ssize_t size = read(STDIN_FILENO, buffer_reserve(pending, 65536), 65536);
    if (size > 0)
        buffer_resize(pending, pending->size + (size_t)size);
    else
        buffer_add(pending, "\n");
    for (const char *end; (end = memchr(pending->data, '\n', pending->size)); *dropping = false) {
        size_t length = (size_t)(end - pending->data);
        if (!*dropping && strspn(pending->data, " \t\r") < length)
            mcp_take_message(server, pending->data, length);
        buffer_drop_front(pending, length + 1);
    }
    if (pending->size > MOST_MESSAGE_BYTES) {
        if (!*dropping)
            mcp_refuse_long_message();
        buffer_resize(pending, 0);
        *dropping = true;
    }
    return size > 0;
}

/* Returns whether there is anything left to wait for. */
static bool turn(struct server *server, bool *listening, struct buffer *pending, bool *dropping)
{
    struct pollfd events[2 * MOST_CALLS + 1];
    bool busy = false;
    for (size_t i = 0; i < MOST_CALLS; i++) {
        struct call *call = &server->calls[i];
        if (call->request && !*listening)
            close_fd(&call->approver); /* nobody is left to ask */
        events[2 * i] = (struct pollfd){call->request ? call->ended : -1, POLLIN, 0};
        events[2 * i + 1] = (struct pollfd){call->request ? call->approver : -1, POLLIN, 0};
        busy |= call->request != NULL;
    }
    events[COUNT(events) - 1] = (struct pollfd){*listening ? STDIN_FILENO : -1, POLLIN, 0};
    if (!busy && !*listening)
        return false;
    poll(events, COUNT(events), busy ? 250 : -1);
    const void *mark = arena_mark();
    for (size_t i = 0; i < MOST_CALLS; i++)
        if (server->calls[i].request)
            attend_call(server, &server->calls[i], events + 2 * i);
    if (events[COUNT(events) - 1].revents)
        *listening = read_messages(server, pending, dropping);
    arena_release(mark);
    return true;
}

static void stop_shells(struct server *server)
{
    strings names = own_shells(server);
    FOR_EACH(name, &names) {
        struct call call = {0};
        strings argv = split(arena_format("tsjail shell stop %s", *name), " ");
        if (call_start(&call, &argv, "", &(struct error){0}) == 0)
            json_object_put(call_finish(server, &call));
        call_free(&call);
    }
}

/* Two clients must not see or apply each other's changes, unless the operator names one stage. */
static int choose_stage(struct server *server, struct error *error)
{
    const struct spec *spec = server->spec;
    server->stage = spec_stage_name(spec);
    if (!server->stage || spec->stage || spec->session)
        return 0;
    server->stage =
        stage_claim(path_real(spec->workspace ?: path_absolute(".")), server->stage, error);
    return server->stage ? 0 : -1;
}

int mcp_serve(const struct spec *spec, const char *const *options, struct error *error)
{
    static struct server server;
    AUTO_BUFFER pending = {0};
    server.spec = spec;
    server.options = options;
    server.tools = json_tokener_parse(builtin_named("src/mcp/tools.json")->bytes);
    server.label = random_hex(8);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGCHLD, SIG_DFL);
    if (output_policy_load(&server.output_policy, spec, error) < 0 ||
        choose_stage(&server, error) < 0)
        return -1;
    limits_share_scope(spec, server.label);
    for (bool listening = true, dropping = false; turn(&server, &listening, &pending, &dropping);)
        continue;
    stop_shells(&server);
    return 0;
}
