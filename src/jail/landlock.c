/*
 * The second wall: the same reach as the mounts give, enforced another way. It also closes what
 * mounts can't: the host's sockets in a shown tree, and files outside reopened through
 * /proc/self/fd.
 */
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/file.h"
#include "jail/steps.h"

/* The kernel's values, spelt out because distributions' headers lag behind it. */
enum {
    EXECUTE = 1 << 0,
    WRITE_FILE = 1 << 1,
    READ_FILE = 1 << 2,
    READ_DIR = 1 << 3,
    RIGHTS_OF_ABI_2 = (1 << 14) - 1,
    TRUNCATE = 1 << 14,     /* ABI 3 */
    RESOLVE_UNIX = 1 << 16, /* ABI 9: connect to a socket that was made outside the jail */
    SCOPE_ABSTRACT_SOCKETS_AND_SIGNALS = 3, /* ABI 6 */
    RULE_PATH_BENEATH = 1,
};

static uint64_t file_rights(int abi)
{
    return RIGHTS_OF_ABI_2 | (abi >= 3 ? TRUNCATE : 0);
}

static int add_rule(int ruleset, int fd, uint64_t rights)
{
    struct __attribute__((packed)) {
        uint64_t rights;
        int32_t fd;
    } rule = {rights, fd};
    return (int)syscall(SYS_landlock_add_rule, ruleset, RULE_PATH_BENEATH, &rule, 0);
}

int landlock_allow(const struct launch *launch, int ruleset, int fd, bool writable)
{
    struct stat status;
    if (ruleset < 0)
        return 0;
    if (fstat(fd, &status) < 0)
        return -1;
    int abi = launch->plan->landlock_abi;
    uint64_t rights = writable ? file_rights(abi) : EXECUTE | READ_FILE | READ_DIR;
    if (launch->plan->executables.count)
        rights &= ~(uint64_t)EXECUTE;
    if (!S_ISDIR(status.st_mode))
        rights &= EXECUTE | READ_FILE | WRITE_FILE | TRUNCATE;
    /* A socket that --rw names itself is meant to be reached. */
    if (S_ISSOCK(status.st_mode) && writable && abi >= 9)
        rights |= RESOLVE_UNIX;
    return add_rule(ruleset, fd, rights);
}

/* So that /dev/fd/N opens a kept file, for what its descriptor allows and no more. */
static void allow_kept_files(const struct launch *launch, int ruleset)
{
    struct stat status;
    FOR_EACH(fd, &launch->plan->kept_fds) {
        int mode = fcntl(*fd, F_GETFL) & O_ACCMODE;
        uint64_t rights =
            (mode == O_WRONLY ? 0 : READ_FILE) | (mode == O_RDONLY ? 0 : WRITE_FILE | TRUNCATE);
        /* Refused for a memfd, which Landlock does not govern. A missing rule only denies. */
        if (fstat(*fd, &status) == 0 && S_ISREG(status.st_mode))
            add_rule(ruleset, *fd, rights & file_rights(launch->plan->landlock_abi));
    }
}

int landlock_begin(const struct launch *launch)
{
    int abi = launch->plan->landlock_abi;
    if (!abi)
        return -1;
    struct {
        uint64_t files, network, scopes;
    } handled = {file_rights(abi) | (abi >= 9 ? RESOLVE_UNIX : 0), 0,
                 abi >= 6 ? SCOPE_ABSTRACT_SOCKETS_AND_SIGNALS : 0};
    int ruleset = must((int)syscall(SYS_landlock_create_ruleset, &handled, sizeof handled, 0),
                       launch, STEP_LANDLOCK);
    allow_kept_files(launch, ruleset);
    return ruleset;
}

/* After the pivot, so that links lead where they do inside. A missing rule only denies. */
void landlock_allow_programs(const struct launch *launch, int ruleset)
{
    FOR_EACH(path, &launch->plan->executables) {
        AUTO_CLOSE fd = ruleset < 0 ? -1 : open(*path, O_PATH | O_CLOEXEC);
        if (fd >= 0)
            add_rule(ruleset, fd, EXECUTE);
    }
}

int landlock_only_read(const char *const *paths)
{
    int abi = usable_landlock_abi();
    uint64_t handled = file_rights(abi);
    AUTO_CLOSE ruleset =
        abi ? (int)syscall(SYS_landlock_create_ruleset, &handled, sizeof handled, 0) : -1;
    for (; ruleset >= 0 && *paths; paths++) {
        AUTO_CLOSE fd = open(*paths, O_PATH | O_CLOEXEC);
        if (fd >= 0)
            add_rule(ruleset, fd, READ_FILE);
    }
    return abi && ruleset < 0 ? -1 : landlock_enforce(ruleset);
}

int landlock_enforce(int ruleset)
{
    return ruleset < 0 ? 0 : (int)syscall(SYS_landlock_restrict_self, ruleset, 0);
}
