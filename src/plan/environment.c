/* The command's environment, built from nothing. */
#include <fnmatch.h>
#include <string.h>
#include <unistd.h>

#include "base/host.h"
#include "base/path.h"
#include "base/text.h"
#include "plan/parts.h"

#define STANDARD_PATH "/usr/local/bin:/usr/bin:/bin"

static const char **find_variable(const strings *env, const char *name, size_t size)
{
    FOR_EACH(variable, env)
        if (!strncmp(*variable, name, size) && (*variable)[size] == '=')
            return variable;
    return NULL;
}

const char *plan_variable(const struct plan *plan, const char *name)
{
    const char **found = find_variable(&plan->env, name, strlen(name));
    return found ? *found + strlen(name) + 1 : NULL;
}

static void assign(struct plan *plan, const char *assignment)
{
    const char **found = find_variable(&plan->env, assignment, strcspn(assignment, "="));
    if (found)
        *found = assignment;
    else
        APPEND(&plan->env, assignment);
}

static void pass_from_caller(struct plan *plan, const char *pattern)
{
    for (char **variable = environ; *variable; variable++)
        if ((**variable == *pattern || strchr("*?[", *pattern)) && strchr(*variable, '=') &&
            !fnmatch(pattern, arena_copy_n(*variable, strcspn(*variable, "=")), 0))
            assign(plan, *variable);
}

/* The caller's PATH, less the folders that are not there inside. */
static const char *visible_path(const struct plan *plan)
{
    const char *callers = nonempty_env("PATH");
    strings all = split(callers ? callers : STANDARD_PATH, ":"), kept = {0};
    FOR_EACH(folder, &all)
        if (**folder != '/' || plan_shows(plan, *folder) || plan_shows(plan, path_real(*folder)))
            strings_add_once(&kept, *folder);
    return kept.count ? join(&kept, ":") : STANDARD_PATH;
}

void plan_environment(const struct spec *spec, struct plan *plan)
{
    assign(plan, arena_format("PATH=%s", visible_path(plan)));
    assign(plan, arena_format("HOME=%s", plan->home));
    assign(plan, arena_format("USER=%s", caller_name()));
    assign(plan, arena_format("LOGNAME=%s", caller_name()));
    assign(plan, arena_format("PWD=%s", plan->cwd));
    FOR_EACH(entry, &spec->env) {
        if (strchr(entry->value, '='))
            assign(plan, entry->value);
        else
            pass_from_caller(plan, entry->value);
    }
    FOR_EACH(name, &spec->secrets)
        pass_from_caller(plan, name->value);
}
