/* The descriptors that pass into the jail, besides the standard three. */
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/units.h"
#include "grants/internal.h"

static int check_kept_fd(int fd, struct error *error)
{
    struct stat status;
    /* Threat: --keep-fd names one of tsjail's own descriptors. Those are all close-on-exec; an
     * inherited one never is. */
    if (fcntl(fd, F_GETFD) != 0 || fstat(fd, &status) < 0) {
        error_set(error, "descriptor %d is not open", fd);
        return with_hint(error, "open it in the caller, as in %d<file", fd);
    }
    if (S_ISDIR(status.st_mode)) {
        error_set(error, "descriptor %d is a folder, which would lead out of the jail", fd);
        return with_hint(error, "show the folder with --ro or --rw");
    }
    if (isatty(fd)) {
        error_set(error, "descriptor %d is a terminal, which is never handed over", fd);
        return with_hint(error, "pass a pipe or a file");
    }
    return 0;
}

int resolve_descriptors(struct grants *grants, struct error *error)
{
    if (grants->spec->result_fd != NONE &&
        fcntl((int)grants->spec->result_fd, F_SETFD, FD_CLOEXEC) < 0)
        return fail(error, "--result-fd: descriptor %d is not open", (int)grants->spec->result_fd);
    FOR_EACH(entry, &grants->spec->keep_fds) {
        int64_t fd = -1;
        parse_count(entry->value, &fd);
        if (check_kept_fd((int)fd, error) < 0)
            return with_place(error, "%s", entry->origin.place);
        APPEND(&grants->kept_fds, (int)fd);
    }
    return 0;
}
