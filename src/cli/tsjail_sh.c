/* tsjail-sh: takes bash's command line, and runs it in the jail. */
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/host.h"
#include "base/path.h"
#include "base/text.h"
#include "cli/cli.h"
#include "seccomp/filter.h"

/* What make, npm and CI runners tell a script. Their tokens and settings do not pass. */
#define PASSED                                                                                     \
    "MAKEFLAGS MAKELEVEL MFLAGS npm_package_* npm_lifecycle_* INIT_CWD NODE_ENV CI "               \
    "GITHUB_ACTIONS GITHUB_WORKSPACE GITHUB_REPOSITORY GITHUB_SHA GITHUB_REF* GITHUB_RUN_ID "      \
    "RUNNER_OS"

/* The first word after the options, unless one of them is -c. */
static const char *script_of(words arguments)
{
    for (; *arguments && (**arguments == '-' || **arguments == '+'); arguments++) {
        bool is_long = (*arguments)[1] == '-';
        if (equal(*arguments, "--"))
            return arguments[1];
        if (!is_long && strpbrk(*arguments, "cs"))
            return NULL;
        arguments += !is_long && strpbrk(*arguments, "oO") && arguments[1];
    }
    return *arguments;
}

static const char *shell_name(void)
{
    return path_exists("/bin/bash") || path_exists("/usr/bin/bash") ? "bash" : "sh";
}

/* Jails do not nest, and a recursive make starts tsjail-sh inside the one that it made before. */
static int stay_in_this_jail(words arguments)
{
    strings line = split(shell_name(), " ");
    struct error error = {"$TSJAIL_PROFILE cannot be applied inside a jail", "unset it there"};
    for (; *arguments; arguments++)
        APPEND(&line, *arguments);
    if (!nonempty_env("TSJAIL_PROFILE") && execvp(line.items[0], (char *const *)line.items) < 0)
        error_set_errno(&error, "cannot run %s", line.items[0]);
    return print_error(&error);
}

int tsjail_sh_main(const char *self, words arguments)
{
    if (equal(*arguments, "--help")) {
        puts("Usage: tsjail-sh [BASH_OPTIONS] -c TEXT | SCRIPT [ARG...]\n\n"
             "Runs bash in a jail, under the profile that $TSJAIL_PROFILE names.\n"
             "Output is cleaned and masked, but not cut.");
        return 0;
    }
    if (is_under_floor())
        return stay_in_this_jail(arguments);
    strings line = split("--max-output=none --max-lines=none", " "), names = split(PASSED, " ");
    const char *script = script_of(arguments);
    FOR_EACH(name, &names)
        APPEND(&line, arena_format("--env=%s", *name));
    if (script) /* unlike --ro, this changes nothing inside the workspace */
        APPEND(&line, arena_format("--system-path=%s", script));
    if (strchr(self, '/')) /* for that make */
        APPEND(&line, arena_format("--system-path=%s", self));
    APPEND(&line, "--");
    APPEND(&line, shell_name());
    for (; *arguments; arguments++)
        APPEND(&line, *arguments);
    return run_verb(line.items);
}
