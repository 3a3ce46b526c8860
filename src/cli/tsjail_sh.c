/* tsjail-sh: takes bash's command line, and runs it in the jail. */
#include <stdio.h>
#include <string.h>

#include "base/path.h"
#include "base/text.h"
#include "cli/cli.h"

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

int tsjail_sh_main(words arguments)
{
    if (equal(*arguments, "--help")) {
        puts("Usage: tsjail-sh [BASH_OPTIONS] -c TEXT | SCRIPT [ARG...]\n\n"
             "Runs bash in a jail, under the profile that $TSJAIL_PROFILE names.\n"
             "Output is cleaned and masked, but not cut.");
        return 0;
    }
    strings line = split("--max-output=none --max-lines=none", " "), names = split(PASSED, " ");
    const char *script = script_of(arguments);
    FOR_EACH(name, &names)
        APPEND(&line, arena_format("--env=%s", *name));
    if (script) /* unlike --ro, this changes nothing inside the workspace */
        APPEND(&line, arena_format("--system-path=%s", script));
    APPEND(&line, "--");
    APPEND(&line, path_exists("/bin/bash") || path_exists("/usr/bin/bash") ? "bash" : "sh");
    for (; *arguments; arguments++)
        APPEND(&line, *arguments);
    return run_verb(line.items);
}
