/* tsjail hook HARNESS */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "base/nearest.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/harness.h"
#include "session/session.h"

enum { EXIT_BLOCKS = 2, MOST_MESSAGE_BYTES = 16 * MIB, MOST_VALUES = 100000 };

const struct harness *harness_named(const char *name, struct error *error)
{
    strings names = {0};
    for (size_t i = 0; i < HARNESS_KINDS; i++) {
        if (equal(harnesses[i].name, name))
            return &harnesses[i];
        APPEND(&names, harnesses[i].name);
    }
    if (name && *name != '-')
        error_set(error, "there is no harness \"%s\"", name);
    else
        error_set(error, "the harness's name must come first");
    error_suggest(error, name, &names, arena_format("choose from %s", join(&names, ", ")));
    return NULL;
}

int parse_hook_options(const struct flag *own, words arguments, struct spec *spec,
                       struct error *error)
{
    strings line = split("--profile=coding", " ");
    for (; *arguments; arguments++)
        APPEND(&line, *arguments);
    if (flags_parse_with(spec, own, line.items, error) < 0)
        return -1;
    if (!spec->script && !spec->argv.count && !spec->json && !spec->dry_run &&
        !spec->keep_fds.count && spec->result_fd == NONE &&
        !starts_with(spec->approver ?: "", "fd:")) {
        spec->flags =
            (strings){spec->flags.items + 1, spec->flags.count - 1}; /* less the one added above */
        return 0;
    }
    error_set(error, "a hook takes no command, --json, --keep-fd, --result-fd or --approver fd:N");
    return with_hint(error, "drop it");
}

static void stop_sessions(const char *name)
{
    sessions all = session_list();
    FOR_EACH(session, &all)
        if (equal(session->name, name))
            stop_session(session);
}

static int answer(words arguments, struct error *error)
{
    const struct harness *harness = harness_named(*arguments, error);
    AUTO_BUFFER message = {0};
    struct hook_reply reply;
    struct spec spec;
    if (!harness)
        return -1;
    /* So that a relative path in an option does not count from wherever the model has gone. */
    if (chdir(harness_project(harness) ?: "") < 0)
        return fail_errno(error, "cannot enter the project's folder");
    if (parse_hook_options(no_flags, arguments + 1, &spec, error) < 0)
        return -1;
    /* Threat: the terminal is one that the model types on. */
    if (equal(spec.approver ?: "tty", "tty"))
        APPEND(&spec.flags, "--approver=deny");
    if (read_all(STDIN_FILENO, &message, MOST_MESSAGE_BYTES) < 0)
        return fail_errno(error, "cannot read the message");
    if (json_measure(buffer_text(&message), message.size).values > MOST_VALUES)
        return fail(error, "the message has over %d values", MOST_VALUES);
    if (hook_answer(harness, &message, &spec.flags, &reply, error) < 0)
        return -1;
    AUTO_JSON *printed = reply.answer;
    if (reply.ended_session)
        stop_sessions(reply.ended_session);
    if (printed)
        puts(json_line(printed)); /* not print_json, whose masks would change the command */
    return fflush(stdout) ? fail_errno(error, "cannot answer") : 0;
}

static int run_with_ticket(words arguments)
{
    strings line = {0}, settings = {0};
    bool in_background = false;
    struct spec spec;
    struct error error = {"hook run takes a ticket and a command's text", "leave it to the hook"};
    if (!arguments[0] || !arguments[1] || arguments[2] ||
        ticket_read(arguments[0], &line, &error) < 0)
        return print_error(&error);
    APPEND(&line, "-c");
    APPEND(&line, arguments[1]);
    const struct flag own[] = {{TICKET_SETTINGS, "DIR", "", .values = &settings},
                               {TICKET_BACKGROUND, NULL, "", .is_set = &in_background},
                               {0}};
    int status = flags_parse_with(&spec, own, line.items, &error);
    spec.in_background = in_background;
    /* Where a new folder would not be held, it is made beforehand, to be read-only. */
    entries *guards = spec_holds_changes(&spec) ? &spec.protect : &spec.reserve;
    FOR_EACH(folder, &settings)
        APPEND(guards, (struct entry){*folder, {"the hook"}});
    return run_parsed(&spec, status < 0 ? &error : NULL);
}

int hook_verb(const struct verb *verb, words arguments)
{
    struct error error;
    if (equal(*arguments, "run"))
        return run_with_ticket(arguments + 1);
    handle_help(verb, arguments, no_flags);
    if (answer(arguments, &error) == 0)
        return 0;
    error_prefix(&error, "the command was blocked");
    print_error(&error);
    return EXIT_BLOCKS;
}
