#include "spec/spec.h"

#include "base/host.h"
#include "base/path.h"
#include "base/units.h"
#include "spec/options.h"

struct origin spec_origin(const struct spec *spec, const char *option)
{
    return spec->origins[option_named(option) - options];
}

bool spec_user_set(const struct spec *spec, const char *option)
{
    return spec_origin(spec, option).by_user;
}

/* Pairs in which the first option leaves the second nothing to do. */
static const char *const conflicts[][2] = {
    {"raw", "json"},
    {"raw", "max-output"},
    {"raw", "max-lines"},
    {"no-audit", "audit-db"},
};

static bool from_flag(const struct spec *spec, const char *option)
{
    const char *place = spec_origin(spec, option).place;
    return place && place[0] == '-';
}

static int check_conflict(const struct spec *spec, const char *first, const char *second,
                          struct error *error)
{
    if (!option_is_active(spec, option_named(first)) ||
        !option_is_active(spec, option_named(second)) || !spec_user_set(spec, second))
        return 0;
    /* A flag overrides a profile, as any later value does. */
    if (from_flag(spec, first) && !from_flag(spec, second) &&
        option_named(second)->kind != OPTION_SWITCH)
        return 0;
    error_set(error, "--%s cannot be used with --%s", first, second);
    return with_hint(error, "drop one of them");
}

int spec_validate(const struct spec *spec, struct error *error)
{
    for (size_t i = 0; i < COUNT(conflicts); i++)
        if (check_conflict(spec, conflicts[i][0], conflicts[i][1], error) < 0)
            return -1;
    return 0;
}

const char *spec_audit_path(const struct spec *spec)
{
    return spec->audit_db ? spec->audit_db : path_join(state_folder(), "audit.db");
}
