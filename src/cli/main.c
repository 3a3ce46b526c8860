/* Chooses the verb. A command line that starts with an option is a run: see run.c. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/nearest.h"
#include "base/path.h"
#include "base/text.h"
#include "cli/cli.h"
#include "confine/memory.h"
#include "gate/gate.h"
#include "net/connection.h"

const struct verb verbs[] = {
    {"setup", "HARNESS [OPTIONS]", "Jail the shell commands of claude, codex, gemini or opencode",
     .run = setup_verb},
    {"hook", "HARNESS [OPTIONS]",
     "Be that harness's hook: read its message, and answer with the jailed command",
     .run = hook_verb},
    {"doctor", "[--json] [OPTIONS] | --apparmor-profile",
     "Start a jail, and report on each of its layers", .run = doctor_verb},
    {"policy", "ACTION", "Check command rules", .actions = policy_actions},
    {"seccomp", "ACTION", "Check, explain, compare, export and learn syscall policies",
     .actions = seccomp_actions},
    {"session", "ACTION", "List, read and stop the jails of --persist", .actions = session_actions},
    {"cache", "ACTION", "List and empty the folders of --cache", .actions = cache_actions},
    {"undo", "ACTION", "Take back what runs under --undo changed", .actions = undo_actions},
    {"held", "ACTION", "Review, accept and drop the changes that the host would act on",
     .actions = held_actions},
    {"shell", "ACTION", "Keep one jail for many commands", .actions = shell_actions},
    {"mcp", "[OPTIONS]", "Serve the Model Context Protocol on stdio; the options are a ceiling",
     .run = mcp_verb},
    {"gate", "--profile NAME|FILE", "Audit a profile, and fail a pipeline on what is found",
     .run = gate_verb},
    {"audit", "ACTION", "Read and keep the record of runs", .actions = audit_actions},
    {"stage", "ACTION", "Review, apply and discard staged writes", .actions = stage_actions},
    {"profile", "ACTION", "List, show and check files of options", .actions = profile_actions},
    {0},
};

static int list_actions(const struct verb *verb)
{
    printf("Usage: tsjail %s ACTION\n\n%s.\n\nActions (each has --help):\n", verb->name,
           verb->help);
    for (const struct verb *action = verb->actions; action->name; action++)
        print_option_line(action->name, action->operands, action->help);
    return 0;
}

static int refuse_verb(const struct verb *parent, const char *word, const strings *names)
{
    struct error error;
    if (word)
        error_set(&error, "unknown %s \"%s\"", parent ? "action" : "verb", word);
    else
        error_set(&error, "an action is missing");
    error_suggest(&error, word, names,
                  parent ? arena_format("choose from %s", join(names, ", "))
                         : arena_format("to run it in the jail: tsjail -- %s", word));
    return print_error(&error);
}

static int dispatch(const struct verb *choices, const struct verb *parent, words arguments)
{
    strings names = {0};
    for (; choices->name; choices++) {
        struct verb verb = *choices;
        verb.parent = parent;
        if (verb.run && !*verb.name)
            return verb.run(&verb, arguments);
        if (equal(verb.name, *arguments))
            return verb.run ? verb.run(&verb, arguments + 1)
                            : dispatch(verb.actions, &verb, arguments + 1);
        APPEND(&names, verb.name);
    }
    if (parent && asks_for_help(arguments))
        return list_actions(parent);
    return refuse_verb(parent, *arguments, &names);
}

/* If one of 0 to 2 were closed, a pipe or the audit store could get its number, and be written to.
 */
static void fill_standard_descriptors(void)
{
    for (int fd = 0; fd < 3; fd++)
        if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDWR) != fd)
            exit(EXIT_OWN_FAILURE);
}

/* What people type by habit: `tsjail help [VERB]`, and `tsjail run [OPTIONS --] COMMAND`. */
static strings spelled_out(words arguments)
{
    strings line = {0};
    bool help = equal(*arguments, "help");
    if (!help && arguments[1] && arguments[1][0] != '-')
        APPEND(&line, "--");
    while (*++arguments)
        APPEND(&line, *arguments);
    if (help || !line.count)
        APPEND(&line, "--help");
    return line;
}

static int choose(words arguments)
{
    struct error error;
    while (equal(*arguments, "help") || equal(*arguments, "run"))
        arguments = spelled_out(arguments).items;
    if (equal(*arguments, PROXY_ARGUMENT) && proxy_main(NULL, &error) < 0)
        return print_error(&error);
    if (equal(*arguments, PROBE_ARGUMENT))
        return probe_main(arguments + 1);
    if (equal(*arguments, "--reference"))
        return print_reference();
    if (equal(*arguments, "--version")) {
        puts("tsjail " TSJAIL_VERSION);
        return 0;
    }
    if (*arguments && **arguments != '-')
        return dispatch(verbs, NULL, arguments);
    return run_verb(arguments);
}

/* stdio would give up on a full pipe that the caller has made non-blocking. */
static ssize_t write_stdout(void *unused, const char *bytes, size_t size)
{
    (void)unused;
    return write_all(STDOUT_FILENO, bytes, size) < 0 ? 0 : (ssize_t)size;
}

int main(int argc, char **argv)
{
    strings copies = {0}; /* the jail's init wipes argv, to keep it out of /proc/1/cmdline */
    fill_standard_descriptors();
    for (int i = 0; i < argc; i++)
        APPEND(&copies, arena_copy(argv[i]));
    if (!copies.items)
        return EXIT_OWN_FAILURE;
    remember_arguments(argv);
    stdout = must_allocate(fopencookie(NULL, "w", (cookie_io_functions_t){.write = write_stdout}));
    int status = equal(path_name(copies.items[0]), "tsjail-sh")
                     ? tsjail_sh_main(copies.items[0], copies.items + 1)
                     : choose(copies.items + 1);
    if (fflush(stdout) != 0 || ferror(stdout)) {
        say("cannot write to stdout: %s", strerror(errno));
        return status ?: EXIT_OWN_FAILURE;
    }
    return status;
}
