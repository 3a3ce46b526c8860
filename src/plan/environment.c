/* The command's environment, built from nothing. */
#include <fnmatch.h>
#include <string.h>
#include <unistd.h>

#include "base/host.h"
#include "base/path.h"
#include "base/text.h"
#include "plan/parts.h"

#define STANDARD_PATH "/usr/local/bin:/usr/bin:/bin"

static const char **find_variable(const struct plan *plan, const char *name, size_t size)
{
    size_t place = map_get(&plan->variables, name, size);
    return place ? &plan->env.items[place - 1] : NULL;
}

const char *plan_variable(const struct plan *plan, const char *name)
{
    const char **found = find_variable(plan, name, strlen(name));
    return found ? *found + strlen(name) + 1 : NULL;
}

void plan_set_variable(struct plan *plan, const char *assignment)
{
    const char **found = find_variable(plan, assignment, strcspn(assignment, "="));
    if (found) {
        *found = assignment;
        return;
    }
    APPEND(&plan->env, assignment);
    map_set(&plan->variables, assignment, strcspn(assignment, "="), plan->env.count);
}

/* 1 + the index in `environ`, by name. */
static struct map index_callers_variables(void)
{
    struct map index = {0};
    for (size_t i = 0; environ[i]; i++)
        if (strchr(environ[i], '='))
            map_set(&index, environ[i], strcspn(environ[i], "="), i + 1);
    return index;
}

static void pass_from_caller(struct plan *plan, const struct map *callers, const char *pattern)
{
    size_t place = map_get(callers, pattern, strlen(pattern)), fixed = strcspn(pattern, "*?[\\");
    if (place)
        plan_set_variable(plan, environ[place - 1]);
    for (char **variable = environ; pattern[fixed] && *variable; variable++)
        if (!strncmp(*variable, pattern, fixed) && strchr(*variable, '=') &&
            !fnmatch(pattern, arena_copy_n(*variable, strcspn(*variable, "=")), 0))
            plan_set_variable(plan, *variable);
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

static void set_both_cases(struct plan *plan, const char *name, const char *value)
{
    plan_set_variable(plan, arena_format("%s=%s", name, value));
    plan_set_variable(plan, arena_format("%s=%s", lower_case(name), value));
}

/* localhost means the jail's own, unless the user has allowed the host's by that name. */
static const char *without_proxy(const struct spec *spec)
{
    strings names = split("localhost 127.0.0.1 ::1", " "), kept = {0};
    FOR_EACH(name, &names) {
        bool allowed = false;
        FOR_EACH(host, &spec->allow_hosts)
            allowed |= starts_with(host->value + (host->value[0] == '['), *name);
        if (!allowed)
            APPEND(&kept, *name);
    }
    return join(&kept, ",");
}

static void point_at_proxy(const struct spec *spec, struct plan *plan)
{
    strings names = split("HTTP_PROXY HTTPS_PROXY ALL_PROXY", " ");
    FOR_EACH(name, &names)
        set_both_cases(plan, *name, arena_format("http://127.0.0.1:%d", PROXY_PORT));
    set_both_cases(plan, "NO_PROXY", without_proxy(spec));
    plan_set_variable(plan, "NODE_USE_ENV_PROXY=1");
    plan_set_variable(plan, arena_format("TSJAIL_SOCKS_PROXY=socks5h://127.0.0.1:%d", PROXY_PORT));
    plan_set_variable(
        plan, arena_format("JAVA_TOOL_OPTIONS=-Dhttp.proxyHost=127.0.0.1 -Dhttp.proxyPort=%d "
                           "-Dhttps.proxyHost=127.0.0.1 -Dhttps.proxyPort=%d",
                           PROXY_PORT, PROXY_PORT));
}

void plan_environment(const struct spec *spec, struct plan *plan)
{
    struct map callers = index_callers_variables();
    plan_set_variable(plan, arena_format("PATH=%s", visible_path(plan)));
    plan_set_variable(plan, arena_format("HOME=%s", plan->home));
    plan_set_variable(plan, arena_format("USER=%s", plan->user));
    plan_set_variable(plan, arena_format("LOGNAME=%s", plan->user));
    plan_set_variable(plan, arena_format("PWD=%s", plan->cwd));
    if (spec->allow_hosts.count)
        point_at_proxy(spec, plan);
    FOR_EACH(entry, &spec->env) {
        if (strchr(entry->value, '='))
            plan_set_variable(plan, entry->value);
        else
            pass_from_caller(plan, &callers, entry->value);
    }
    if (spec->tty)
        pass_from_caller(plan, &callers, "TERM");
    FOR_EACH(name, &spec->secrets)
        pass_from_caller(plan, &callers, name->value);
}
