/* What a failed run is told about the syscalls that it was denied. */
#include <signal.h>

#include "base/text.h"
#include "run/parts.h"

void note_denied_calls(struct run *run)
{
    strings names = {0}, by_floor = {0};
    FOR_EACH(denial, &run->result.denials)
        if (equal(denial->kind, "syscall"))
            strings_add_once(denial->by_floor ? &by_floor : &names, denial->what);
    if (!run->result.exit_status)
        return;
    if (by_floor.count)
        NOTICE(
            run,
            "the syscall filter denied %s, which no policy can allow: see tsjail seccomp explain",
            join(&by_floor, ", "));
    strings missing = missing_for_start(&run->plan.filter);
    if (missing.count)
        NOTICE(run,
               "the syscall policy is too small to start a program: it lacks %s; tsjail seccomp "
               "learn writes one that works",
               join(&missing, ", "));
    else if (names.count)
        NOTICE(run, "the syscall policy denied %s: --seccomp chooses another", join(&names, ", "));
    else if (run->result.exit_status == EXIT_SIGNAL_BASE + SIGSYS)
        NOTICE(run, "the syscall filter killed the command: by a kill rule of the policy, or "
                    "because it is a 32-bit program");
}
