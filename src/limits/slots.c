/* --max-concurrent. A slot is a lock on one byte of a file, so a killed holder frees its own. */
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/file.h"
#include "base/host.h"
#include "base/path.h"
#include "limits/limits.h"

enum { RETRY_US = 10000 };

int slot_take(struct limits *limits, int64_t slots, int64_t patience_ms, struct error *error)
{
    const char *path = path_join(state_folder(), "slots");
    if (make_folders(state_folder()) < 0 ||
        (limits->slot = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600)) < 0)
        return fail_errno(error, "--max-concurrent: cannot open %s", path);
    for (int64_t began = monotonic_us(); (monotonic_us() - began) / 1000 < patience_ms;
         usleep(RETRY_US))
        for (off_t slot = 0; slot < slots; slot++) {
            struct flock lock = {.l_type = F_WRLCK, .l_start = slot, .l_len = 1};
            if (fcntl(limits->slot, F_OFD_SETLK, &lock) == 0)
                return 1;
            if (errno != EAGAIN && errno != EACCES)
                return fail_errno(error, "--max-concurrent: cannot lock %s", path);
        }
    return 0;
}
