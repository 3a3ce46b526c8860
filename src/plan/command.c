/* The command's words, and the files that its name may stand for. */
#include <string.h>
#include <unistd.h>

#include "base/path.h"
#include "base/text.h"
#include "plan/parts.h"
#include "plan/plan.h"

strings plan_places_for(const struct plan *plan, const char *program)
{
    strings places = {0};
    if (strchr(program, '/')) {
        APPEND(&places, program);
    } else if (*program) {
        strings folders = split(plan_variable(plan, "PATH"), ":");
        FOR_EACH(folder, &folders)
            APPEND(&places, path_join(*folder, program));
    }
    return places;
}

static const char *find_shell(const struct plan *plan)
{
    strings places = plan_places_for(plan, "bash");
    APPEND(&places, "/bin/bash");
    FOR_EACH(place, &places)
        if (access(*place, X_OK) == 0 && plan_shows(plan, path_real(*place)))
            return *place;
    return "/bin/sh";
}

void plan_command(const struct spec *spec, struct plan *plan)
{
    if (spec->script) {
        APPEND(&plan->programs, find_shell(plan));
        APPEND(&plan->argv, path_name(plan->programs.items[0]));
        APPEND(&plan->argv, "-c");
        APPEND(&plan->argv, spec->script);
    } else if (spec->argv.count) {
        plan->argv = spec->argv;
        plan->programs = plan_places_for(plan, spec->argv.items[0]);
    }
}
