/* From a tool call's fields to a command line. The fields come from the monitor, and none is
 * trusted. */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/text.h"
#include "base/units.h"
#include "compare/compare.h"
#include "mcp/monitor.h"
#include "shell/protocol.h"
#include "spec/flags.h"

#define ADD(argv, ...) APPEND(argv, arena_format(__VA_ARGS__))
#define OWN_JAIL "--no-persist --session-idle=none"

static strings field_values(const strings *fields, const char *name)
{
    strings values = {0};
    FOR_EACH(word, fields)
        if (starts_with(*word, name) && (*word)[strlen(name)] == '=')
            APPEND(&values, *word + strlen(name) + 1);
    return values;
}

const char *field(const strings *fields, const char *name)
{
    strings values = field_values(fields, name);
    return values.count ? values.items[0] : NULL;
}

static void add_words(strings *argv, const char *text)
{
    strings list = split(text, " ");
    FOR_EACH(word, &list)
        APPEND(argv, *word);
}

static void add_approver(const struct monitor *monitor, strings *argv)
{
    const char *operators = monitor->spec->approver;
    ADD(argv, "--approver=%s",
        !operators || equal(operators, "tty") ? arena_format("fd:%d", APPROVER_FD) : operators);
}

const char *session_of(const struct monitor *monitor)
{
    return monitor->spec->session ?: arena_format("mcp-%s", monitor->label);
}

static void add_operators_options(const struct monitor *monitor, strings *argv)
{
    APPEND_ALL(argv, &monitor->spec->flags);
    if (monitor->stage && !monitor->spec->session)
        ADD(argv, "--stage=%s", monitor->stage);
    if (monitor->spec->persist)
        ADD(argv, "--session=%s", session_of(monitor));
    add_approver(monitor, argv);
}

/* The options that a call asks to change, as NAME=VALUE. Numbers are cut to what an option takes.
 */
static strings asked_changes(const struct monitor *monitor, const strings *fields)
{
    const char *timeout = field(fields, "timeout"), *max_output = field(fields, "max_output");
    bool is_read_only = equal(field(fields, "read_only"), "true");
    strings pairs = options_given_up((is_read_only ? WRITES_TO_HOST : 0) |
                                     (equal(field(fields, "offline"), "true") ? OPENS_NETWORK : 0));
    if (is_read_only && monitor->stage)
        APPEND(&pairs, "ro=" WORKSPACE_VARIABLE);
    if (timeout)
        ADD(&pairs, "timeout=%.0fms", MIN(strtod(timeout, NULL) * 1000, 1e12));
    if (max_output)
        ADD(&pairs, "max-output=%.0f", MIN(strtod(max_output, NULL), 256.0 * MIB));
    return pairs;
}

static int refuse_excess(const struct spec *ceiling, const struct excess *excess,
                         struct error *error)
{
    bool is_timeout = excess->option == option_named("timeout");
    if (!is_timeout && excess->option != option_named("max-output"))
        return fail(error, "that is more than this server allows: %s", excess->what);
    return fail(error, "%s is over this server's limit of %.15g: ask for that or less",
                is_timeout ? "timeout" : "max_output",
                is_timeout ? (double)ceiling->timeout / 1000 : (double)ceiling->max_output);
}

static bool fits_session(const struct spec *asked, const struct spec *ceiling)
{
    excesses given_up = grants_beyond(&(struct grants){ceiling}, &(struct grants){asked});
    FOR_EACH(excess, &given_up)
        if (!(excess->option->traits & PER_COMMAND))
            return false;
    return asked->ro.count == ceiling->ro.count;
}

/* Threat: a model talks its way past the operator's options. A call may only narrow them. */
static int add_narrowing(const struct monitor *monitor, const strings *fields, strings *argv,
                         struct error *error)
{
    struct spec asked = *monitor->spec;
    strings pairs = asked_changes(monitor, fields);
    int status = flags_apply_pairs(&asked, &pairs, error);
    excesses beyond = grants_beyond(&(struct grants){&asked}, &(struct grants){monitor->spec});
    FOR_EACH(excess, &beyond)
        if (option_has_what_it_needs(&asked, excess->option))
            return refuse_excess(monitor->spec, excess, error);
    FOR_EACH(pair, &pairs)
        ADD(argv, "--%s", *pair);
    if (equal(field(fields, "tool"), "run") && asked.persist &&
        !fits_session(&asked, monitor->spec))
        add_words(argv, OWN_JAIL);
    return status;
}

static int command_run(const struct monitor *monitor, const strings *fields, strings *argv,
                       struct error *error)
{
    strings command = field_values(fields, "argv");
    if (!command.count == !field(fields, "command"))
        return fail(error, "give exactly one of command and argv");
    add_operators_options(monitor, argv);
    add_words(argv, "--json --quiet");
    if (add_narrowing(monitor, fields, argv, error) < 0)
        return -1;
    APPEND(argv, command.count ? "--" : "-c");
    if (!command.count)
        APPEND(argv, field(fields, "command") ?: "");
    FOR_EACH(word, &command)
        APPEND(argv, *word);
    return 0;
}

static const char *full_shell_name(const struct monitor *monitor, const char *name)
{
    return arena_format("mcp-%s-%s", monitor->label, name);
}

strings own_shells(const struct monitor *monitor)
{
    strings all = shell_names(), own = {0};
    FOR_EACH(name, &all)
        if (starts_with(*name, full_shell_name(monitor, "")))
            APPEND(&own, *name);
    return own;
}

static size_t shells_running_or_starting(const struct monitor *monitor)
{
    size_t count = own_shells(monitor).count;
    for (size_t i = 0; i < MOST_CALLS; i++)
        count += monitor->children[i].pid && monitor->children[i].starts_shell;
    return count;
}

static int command_shell(const struct monitor *monitor, const char *action, const strings *fields,
                         strings *argv, struct error *error)
{
    enum { MOST_SHELLS = 16 };
    APPEND(argv, "shell");
    APPEND(argv, action);
    APPEND(argv, full_shell_name(monitor, field(fields, "name") ?: ""));
    if (equal(action, "start")) {
        if (shells_running_or_starting(monitor) >= MOST_SHELLS)
            return fail(error, "there are %d shells already: stop one", MOST_SHELLS);
        add_operators_options(monitor, argv);
        add_words(argv, "--no-json " OWN_JAIL);
    } else if (equal(action, "send")) {
        add_words(argv, equal(field(fields, "keys"), "true") ? "--keys --" : "--");
        APPEND(argv, field(fields, "text") ?: "");
    } else if (equal(action, "exec")) {
        add_words(argv, "--json --quiet -c");
        APPEND(argv, field(fields, "command") ?: "");
    }
    return add_narrowing(monitor, fields, argv, error);
}

static bool is_own_run(const struct monitor *monitor, const char *id)
{
    for (size_t i = 0; i < MOST_OWN_RUNS; i++)
        if (*id && equal(monitor->own_runs[i], id))
            return true;
    return false;
}

static int command_output(const struct monitor *monitor, const strings *fields, strings *argv,
                          struct error *error)
{
    const char *id = field(fields, "id") ?: "";
    if (!is_own_run(monitor, id))
        return fail(error, "that is not the id of one of your runs, among the last %d",
                    MOST_OWN_RUNS);
    /* Threat: the client guesses at a secret, or cuts it, before the text is masked. */
    if (monitor->spec->archive == ARCHIVE_RAW && !monitor->spec->no_redact &&
        (*(field(fields, "lines") ?: "") || *(field(fields, "grep") ?: "")))
        return fail(error,
                    "this server archives unmasked output, so lines and grep cannot be used");
    add_words(argv, arena_format("audit output %s", id));
    ADD(argv, "--audit-db=%s", spec_audit_path(monitor->spec));
    ADD(argv, "--lines=%s", field(fields, "lines") ?: "");
    ADD(argv, "--grep=%s", field(fields, "grep") ?: "");
    if (equal(field(fields, "stream"), "stderr"))
        APPEND(argv, "--stderr");
    return 0;
}

static int command_background(const struct monitor *monitor, strings *argv, struct error *error)
{
    if (!monitor->spec->persist)
        return fail(error, "nothing outlives a call on this server: use a lasting shell");
    add_words(argv, "session output --new");
    ADD(argv, "--workspace=%s", monitor->workspace);
    ADD(argv, "--max-output=%s",
        option_values(monitor->spec, option_named("max-output")).items[0].value);
    APPEND(argv, "--");
    APPEND(argv, session_of(monitor));
    return 0;
}

/* Before any show_changes, the question is the review, and the stage is locked while it is open. */
static void add_apply_options(const struct monitor *monitor, const char *reviewed, strings *argv)
{
    add_approver(monitor, argv);
    if (monitor->spec->accept_risk)
        APPEND(argv, "--accept-risk");
    if (reviewed[0])
        ADD(argv, "--reviewed=%s", reviewed);
    entries secrets = spec_callers_secrets(monitor->spec);
    FOR_EACH(name, &secrets)
        ADD(argv, "--secret=%s", name->value);
}

static int command_stage(const struct monitor *monitor, bool apply, const strings *fields,
                         strings *argv, struct error *error)
{
    const struct spec *spec = monitor->spec;
    strings paths = field_values(fields, "paths");
    if (!monitor->stage)
        return fail(error,
                    "this server does not stage writes, so there is nothing to show or apply");
    add_words(argv, apply                                                 ? "stage apply"
                    : equal(field(fields, "diff"), "true") || paths.count ? "stage diff"
                                                                          : "stage status");
    ADD(argv, "--workspace=%s", spec->workspace ?: ".");
    FOR_EACH(entry, &spec->hide)
        ADD(argv, "--hide=%s", entry->value + (entry->value[0] == '-'));
    if (apply)
        add_apply_options(monitor, field(fields, "reviewed") ?: "", argv);
    APPEND(argv, "--");
    APPEND(argv, monitor->stage);
    FOR_EACH(path, &paths)
        APPEND(argv, *path);
    return 0;
}

/* Otherwise the call would wait, without a word, for a shell that may never end. */
static int check_stage_is_free(const struct monitor *monitor, struct error *error)
{
    strings shells = monitor->stage ? own_shells(monitor) : (strings){0};
    return shells.count
               ? fail(error,
                      "the shell \"%s\" holds the stage: use shell_exec in it, or shell_stop first",
                      shells.items[0] + strlen(full_shell_name(monitor, "")))
               : 0;
}

bool tool_takes_stage(const char *tool)
{
    return equal(tool, "run") || equal(tool, "shell_start") || ends_with(tool, "_changes");
}

int tool_command(const struct monitor *monitor, const strings *fields, strings *argv,
                 struct error *error)
{
    const char *tool = field(fields, "tool") ?: "";
    strings shell_tools = split("shell_start shell_exec shell_send shell_read shell_stop", " ");
    if (tool_takes_stage(tool) && check_stage_is_free(monitor, error) < 0)
        return -1;
    APPEND(argv, "tsjail");
    if (equal(tool, "run"))
        return command_run(monitor, fields, argv, error);
    if (strings_contain(&shell_tools, tool))
        return command_shell(monitor, tool + strlen("shell_"), fields, argv, error);
    if (equal(tool, "read_output"))
        return command_output(monitor, fields, argv, error);
    if (equal(tool, "read_background"))
        return command_background(monitor, argv, error);
    if (equal(tool, "show_changes") || equal(tool, "apply_changes"))
        return command_stage(monitor, equal(tool, "apply_changes"), fields, argv, error);
    return fail(error, "there is no such tool");
}
