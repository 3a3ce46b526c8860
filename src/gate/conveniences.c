/* Reports the lines that give a job the runner's own caches, build variables or settings. */
#include <fnmatch.h>

#include "base/host.h"
#include "base/path.h"
#include "base/text.h"
#include "gate/internal.h"
#include "spec/options.h"
#include "spec/profile.h"

static bool passes_build_variable(const struct spec *defaults, const char *glob)
{
    FOR_EACH(entry, &defaults->env)
        if (equal(entry->origin.place, DEFAULTS_LABEL) &&
            (fnmatch(glob, entry->value, 0) == 0 || fnmatch(entry->value, glob, 0) == 0) &&
            !strchr(glob, '='))
            return true;
    return false;
}

static bool is_convenience(const struct gate *gate, const struct spec *defaults, const char *key,
                           const char *value)
{
    const char *path = value + (*value == '-');
    if (equal(key, "env"))
        return passes_build_variable(defaults, value);
    if (equal(key, "toolchain"))
        return strpbrk(value, "~$");
    return equal(key, "offline-path") || (*path == '$' && !starts_with(path, WORKSPACE_VARIABLE)) ||
           (path_within(path, caller_home()) && !path_within(path, gate->audited.grants.workspace));
}

void check_conveniences(struct gate *gate)
{
    struct spec defaults;
    strings keys = split("system-path offline-path ro seed toolchain env", " ");
    profile_defaults(&defaults);
    FOR_EACH(key, &keys) {
        entries values = option_values(&gate->audited.spec, option_named(*key));
        FOR_EACH(entry, &values) {
            if (!entry->origin.by_user || !is_convenience(gate, &defaults, *key, entry->value))
                continue;
            FOUND(gate, "profile/runners-own", *key, SEVERITY_MEDIUM,
                  "remove the line, unless the runner keeps nothing private there",
                  "%s gives a command the runner's own caches, variables or settings",
                  entry->value);
            point_last_at(gate, entry->origin.place);
        }
    }
}
