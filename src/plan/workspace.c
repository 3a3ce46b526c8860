/* Chooses the workspace, the working folder and the home folder. */
#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#include "base/host.h"
#include "base/path.h"
#include "base/text.h"
#include "plan/parts.h"

#define EMPTY_WORKSPACE "/workspace"
#define SPARE_HOME "/home/user"

const char *entry_path(const struct plan *plan, const struct entry *entry)
{
    return with_workspace(entry->value + (entry->value[0] == '-'), plan->workspace);
}

/* The workspace counts even when it is read-only now: it may be a stranger's. */
static void note_writable(const struct spec *spec, struct plan *plan)
{
    trust_add_writable(&plan->trust, plan->workspace);
    FOR_EACH(entry, &spec->rw) {
        strings paths = path_expand(entry_path(plan, entry));
        FOR_EACH(path, &paths)
            trust_add_writable(&plan->trust, path_real(*path));
    }
}

static int choose_workspace(const struct spec *spec, struct plan *plan, const char *here,
                            struct error *error)
{
    struct resolved found;
    struct trust trust = {0};
    int status = path_resolve(spec->workspace, &found), cause = errno;
    /* The current folder would have been the workspace, so links out of it are suspect too. */
    if (!path_within(path_real(caller_home()), here) && !path_within(found.path, here))
        trust_add_writable(&trust, here);
    if (trust_check_links(&trust, &found, error) < 0)
        return -1;
    errno = cause;
    if (status < 0)
        return fail_path(error, spec->workspace);
    if (!S_ISDIR(found.mode)) {
        error_set(error, "%s is not a folder", spec->workspace);
        return with_hint(error, "show a single file with --ro");
    }
    plan->workspace = found.path;
    return 0;
}

int plan_workspace(const struct spec *spec, struct plan *plan, struct error *error)
{
    const char *here = current_folder(), *home = path_real(caller_home());
    bool home_is_usable = !equal(home, "/") && !path_within(home, "/dev") &&
                          !path_within(home, "/proc") && !path_within(home, "/usr") &&
                          !path_within(home, "/etc") && !strpbrk(home, ":\n");
    plan->home = home_is_usable ? home : SPARE_HOME;
    if (spec->workspace) {
        if (choose_workspace(spec, plan, here ? here : "/", error) < 0)
            return with_place(error, "%s", spec_origin(spec, "workspace").place);
    } else if (!here) {
        error_set(error, "the current folder no longer exists");
        return with_hint(error, "cd to one that does, or pass --workspace");
    } else if (!path_within(home, here)) {
        plan->workspace = here;
    } else if (spec->workspace_mode >= WORKSPACE_STAGE) {
        error_set(error, "%s holds your home folder, so it is not made writable unasked", here);
        return with_hint(error, "cd to a project, or pass --workspace %s", here);
    } else {
        plan->workspace = EMPTY_WORKSPACE;
        plan->workspace_is_empty = true;
        APPEND(&plan->notices, arena_format("%s holds your home folder, so the workspace is empty: "
                                            "cd to a project, or pass --workspace DIR",
                                            here));
    }
    plan->cwd = here && path_within(here, plan->workspace) ? here : plan->workspace;
    note_writable(spec, plan);
    return 0;
}
