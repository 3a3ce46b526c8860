/* From a tool call to a command line. */
#include <string.h>

#include "base/text.h"
#include "mcp/server.h"
#include "schema/schema.h"
#include "shell/protocol.h"

#define ADD(argv, ...) APPEND(argv, arena_format(__VA_ARGS__))

static void add_words(strings *argv, const char *text)
{
    strings list = split(text, " ");
    FOR_EACH(word, &list)
        APPEND(argv, *word);
}

static void add_approver(const struct server *server, strings *argv)
{
    const char *operators = server->spec->approver;
    ADD(argv, "--approver=%s",
        !operators || equal(operators, "tty") ? arena_format("fd:%d", APPROVER_FD) : operators);
}

static void add_operators_options(const struct server *server, strings *argv)
{
    for (const char *const *word = server->options; *word; word++)
        APPEND(argv, *word);
    if (server->stage && !server->spec->session)
        ADD(argv, "--stage=%s", server->stage);
    add_approver(server, argv);
}

static int narrow(strings *argv, json *arguments, const char *key, int64_t scale, int64_t ceiling,
                  struct error *error)
{
    json *value = json_get(arguments, key);
    double wanted = json_object_get_double(value) * (double)scale;
    if (value && (wanted > (double)ceiling || wanted > 1e12))
        return fail(error, "%s is over this server's limit of %lld: ask for that or less", key,
                    (long long)(ceiling / scale));
    if (value)
        ADD(argv, scale == 1 ? "--max-output=%.0f" : "--timeout=%.0fms", wanted);
    return 0;
}

static int add_limits(const struct spec *spec, strings *argv, json *arguments, struct error *error)
{
    return narrow(argv, arguments, "timeout", 1000, spec->timeout, error) < 0
               ? -1
               : narrow(argv, arguments, "max_output", 1, spec->max_output, error);
}

static int command_run(struct server *server, json *arguments, strings *argv, struct error *error)
{
    strings command = json_strings(json_get(arguments, "argv"));
    if (!command.count == !json_get(arguments, "command"))
        return fail(error, "give exactly one of command and argv");
    add_operators_options(server, argv);
    add_words(argv, "--json --quiet");
    if (json_get_bool(arguments, "read_only"))
        add_words(argv, server->stage ? "--rw= --ro=" WORKSPACE_VARIABLE : "--no-write --rw=");
    if (json_get_bool(arguments, "offline"))
        add_words(argv, "--allow-host= --host-port= --publish= --no-host-network --max-upload=none "
                        "--max-download=none --no-strip-cookies");
    if (add_limits(server->spec, argv, arguments, error) < 0)
        return -1;
    APPEND(argv, command.count ? "--" : "-c");
    if (!command.count)
        APPEND(argv, json_get_text(arguments, "command"));
    FOR_EACH(word, &command)
        APPEND(argv, *word);
    return 0;
}

static const char *full_shell_name(const struct server *server, const char *name)
{
    return arena_format("mcp-%s-%s", server->label, name);
}

strings own_shells(const struct server *server)
{
    strings all = shell_names(), own = {0};
    FOR_EACH(name, &all)
        if (starts_with(*name, full_shell_name(server, "")))
            APPEND(&own, *name);
    return own;
}

static size_t shells_running_or_starting(const struct server *server)
{
    size_t count = own_shells(server).count;
    for (const struct call *call = server->calls; call < server->calls + MOST_CALLS; call++)
        count += equal(json_get_text(json_get(call->request, "params"), "name"), "shell_start");
    return count;
}

static int command_shell(struct server *server, const char *action, json *arguments, strings *argv,
                         struct error *error)
{
    enum { MOST_SHELLS = 16 };
    APPEND(argv, "shell");
    APPEND(argv, action);
    APPEND(argv, full_shell_name(server, json_get_text(arguments, "name")));
    if (equal(action, "start")) {
        if (shells_running_or_starting(server) >= MOST_SHELLS)
            return fail(error, "there are %d shells already: stop one", MOST_SHELLS);
        add_operators_options(server, argv);
        APPEND(argv, "--no-json");
    } else if (equal(action, "send")) {
        add_words(argv, json_get_bool(arguments, "keys") ? "--keys --" : "--");
        APPEND(argv, json_get_text(arguments, "text"));
    } else if (equal(action, "exec")) {
        add_words(argv, "--json --quiet -c");
        APPEND(argv, json_get_text(arguments, "command"));
    }
    return add_limits(server->spec, argv, arguments, error);
}

static bool is_own_run(const struct server *server, const char *id)
{
    for (size_t i = 0; i < MOST_OWN_RUNS; i++)
        if (*id && equal(server->own_runs[i], id))
            return true;
    return false;
}

static int command_output(struct server *server, json *arguments, strings *argv,
                          struct error *error)
{
    const char *id = json_get_text(arguments, "id");
    if (!is_own_run(server, id))
        return fail(error, "that is not the id of one of your runs, among the last %d",
                    MOST_OWN_RUNS);
    add_words(argv, arena_format("audit output %s", id));
    ADD(argv, "--audit-db=%s", spec_audit_path(server->spec));
    ADD(argv, "--lines=%s", json_get_text(arguments, "lines") ?: "");
    ADD(argv, "--grep=%s", json_get_text(arguments, "grep") ?: "");
    if (equal(json_get_text(arguments, "stream"), "stderr"))
        APPEND(argv, "--stderr");
    return 0;
}

/* Before any show_changes, the question is the review, and the stage is locked while it is open. */
static void add_apply_options(const struct server *server, strings *argv)
{
    add_approver(server, argv);
    if (server->spec->accept_risk)
        APPEND(argv, "--accept-risk");
    if (server->reviewed[0])
        ADD(argv, "--reviewed=%s", server->reviewed);
    FOR_EACH(name, &server->spec->secrets)
        ADD(argv, "--secret=%s", name->value);
}

static int command_stage(struct server *server, bool apply, json *arguments, strings *argv,
                         struct error *error)
{
    const struct spec *spec = server->spec;
    strings paths = json_strings(json_get(arguments, "paths"));
    if (!server->stage)
        return fail(error,
                    "this server does not stage writes, so there is nothing to show or apply");
    add_words(argv, apply                                             ? "stage apply"
                    : json_get_bool(arguments, "diff") || paths.count ? "stage diff"
                                                                      : "stage status");
    ADD(argv, "--workspace=%s", spec->workspace ?: ".");
    FOR_EACH(entry, &spec->hide)
        ADD(argv, "--hide=%s", entry->value + (entry->value[0] == '-'));
    if (apply)
        add_apply_options(server, argv);
    APPEND(argv, "--");
    APPEND(argv, server->stage);
    FOR_EACH(path, &paths)
        APPEND(argv, *path);
    return 0;
}

static int check_arguments(json *tool, json *arguments, struct error *error)
{
    struct schema *schema;
    const char *text = arguments ? json_line(arguments) : "{}";
    if (schema_parse("the tool's schema", json_line(json_get(tool, "inputSchema")), &schema,
                     error) < 0)
        return -1;
    int status = schema_check(schema, text, strlen(text), error);
    schema_free(schema);
    for (const char *at = text; status == 0 && (at = strchr(at, '\\')); at += 2)
        if (starts_with(at, "\\u0000"))
            status = fail(error, "a string holds a NUL character");
    return status < 0 ? with_place(error, "the arguments do not fit") : 0;
}

int tool_command(struct server *server, json *params, strings *argv, struct error *error)
{
    const char *name = json_get_text(params, "name");
    json *arguments = json_get(params, "arguments");
    if (check_arguments(find_tool(server, name), arguments, error) < 0)
        return -1;
    APPEND(argv, "tsjail");
    if (equal(name, "run"))
        return command_run(server, arguments, argv, error);
    if (starts_with(name, "shell_"))
        return command_shell(server, name + strlen("shell_"), arguments, argv, error);
    if (equal(name, "read_output"))
        return command_output(server, arguments, argv, error);
    return command_stage(server, equal(name, "apply_changes"), arguments, argv, error);
}

json *find_tool(const struct server *server, const char *name)
{
    for (size_t i = 0; i < json_count(server->tools); i++)
        if (equal(json_get_text(json_at(server->tools, i), "name"), name))
            return json_at(server->tools, i);
    return NULL;
}
