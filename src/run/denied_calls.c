/* What a failed run is told about the syscalls that it was denied. */
#include <signal.h>

#include "base/text.h"
#include "run/parts.h"

void note_denied_calls(struct run *run)
{
    strings names = {0};
    FOR_EACH(denial, &run->result.denials)
        if (equal(denial->kind, "syscall"))
            APPEND(&names, denial->what);
    if (names.count && run->result.exit_status)
        NOTICE(run, "the syscall policy denied %s", join(&names, ", "));
    if (run->result.signal == SIGSYS)
        NOTICE(run,
               "the syscall filter killed the command: 32-bit programs do not run in the jail");
}
