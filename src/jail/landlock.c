/*
 * The jail's Landlock rules. Under the landlock isolation they are the wall around files.
 *
 * With namespaces they repeat what the mounts allow, in case a command gets past a mount. They also
 * stop what mounts can't: connecting to the host's sockets in a shown tree, and reopening an
 * outside file through /proc/self/fd.
 */
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/file.h"
#include "jail/steps.h"

uint64_t landlock_rights(const struct plan *plan, mode_t type, enum path_access access)
{
    int abi = plan->landlock_abi;
    uint64_t rights = access >= PATH_DEVICE ? landlock_file_rights(abi)
                      : access == PATH_READ ? EXECUTE | READ_FILE | READ_DIR
                                            : READ_DIR;
    if (plan->executables.count)
        rights &= ~(uint64_t)EXECUTE;
    if (!S_ISDIR(type))
        rights &= EXECUTE | READ_FILE | WRITE_FILE | TRUNCATE;
    /* A socket that --rw names itself is meant to be reached. */
    return rights | (S_ISSOCK(type) && access == PATH_WRITE && abi >= 9 ? RESOLVE_UNIX : 0);
}

int landlock_allow(const struct launch *launch, int ruleset, int fd, bool writable)
{
    struct stat status;
    if (ruleset < 0)
        return 0;
    return fstat(fd, &status) < 0
               ? -1
               : landlock_add_rule(ruleset, fd,
                                   landlock_rights(launch->plan, status.st_mode,
                                                   writable ? PATH_WRITE : PATH_READ));
}

/* So that /dev/fd/N opens a kept file, for what its descriptor allows and no more. */
static void allow_kept_files(const struct launch *launch, int ruleset)
{
    struct stat status;
    FOR_EACH(fd, &launch->first.kept_fds) {
        int mode = fcntl(*fd, F_GETFL) & O_ACCMODE;
        uint64_t rights =
            (mode == O_WRONLY ? 0 : READ_FILE) | (mode == O_RDONLY ? 0 : WRITE_FILE | TRUNCATE);
        /* This fails for a memfd, which Landlock does not govern. That is safe: without a rule,
         * access is denied. */
        if (fstat(*fd, &status) == 0 && S_ISREG(status.st_mode))
            landlock_add_rule(ruleset, *fd,
                              rights & landlock_file_rights(launch->plan->landlock_abi));
    }
}

int landlock_begin(const struct launch *launch)
{
    int abi = launch->plan->landlock_abi;
    if (!abi)
        return -1;
    struct {
        uint64_t files, network, scopes;
    } handled = {landlock_file_rights(abi) | (abi >= 9 ? RESOLVE_UNIX : 0), 0,
                 abi >= 6 ? SCOPE_ABSTRACT_SOCKETS_AND_SIGNALS : 0};
    int ruleset = must((int)syscall(SYS_landlock_create_ruleset, &handled, sizeof handled, 0),
                       launch, STEP_LANDLOCK);
    allow_kept_files(launch, ruleset);
    return ruleset;
}

/* This comes after the pivot, so that links resolve as they do inside. If a rule fails, access is
 * denied. */
void landlock_allow_programs(const struct launch *launch, int ruleset)
{
    FOR_EACH(path, &launch->plan->executables) {
        AUTO_CLOSE fd = ruleset < 0 ? -1 : open(*path, O_PATH | O_CLOEXEC);
        if (fd >= 0)
            landlock_add_rule(ruleset, fd, EXECUTE);
    }
}
