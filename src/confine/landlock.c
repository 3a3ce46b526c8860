#include "confine/landlock.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/file.h"

enum { ASK_VERSION = 1, RULE_PATH_BENEATH = 1 };

int usable_landlock_abi(void)
{
    long abi = syscall(SYS_landlock_create_ruleset, NULL, 0, ASK_VERSION);
    /* The first version forbids every rename between folders, which breaks ordinary work. */
    return abi >= 2 ? (int)abi : 0;
}

uint64_t landlock_file_rights(int abi)
{
    return RIGHTS_OF_ABI_2 | (abi >= 3 ? TRUNCATE : 0);
}

int landlock_add_rule(int ruleset, int fd, uint64_t rights)
{
    struct __attribute__((packed)) {
        uint64_t rights;
        int32_t fd;
    } rule = {rights, fd};
    return (int)syscall(SYS_landlock_add_rule, ruleset, RULE_PATH_BENEATH, &rule, 0);
}

int landlock_enforce(int ruleset)
{
    return ruleset < 0 ? 0 : (int)syscall(SYS_landlock_restrict_self, ruleset, 0);
}

/* Refuses the `handled` rights, but for the `allowed` ones below the paths. A missing rule only
 * denies. */
static int restrict_to(const strings *paths, uint64_t handled, uint64_t allowed)
{
    int abi = usable_landlock_abi();
    handled &= landlock_file_rights(abi);
    if (!abi)
        return 0;
    AUTO_CLOSE ruleset = (int)syscall(SYS_landlock_create_ruleset, &handled, sizeof handled, 0);
    FOR_EACH(path, paths) {
        AUTO_CLOSE fd = open(*path, O_PATH | O_CLOEXEC);
        landlock_add_rule(ruleset, fd, allowed & handled);
    }
    return ruleset < 0 || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 ? -1
                                                                     : landlock_enforce(ruleset);
}

int landlock_only_read(const strings *paths)
{
    return restrict_to(paths, UINT64_MAX, READ_FILE);
}

int landlock_only_write(const strings *folders)
{
    return restrict_to(folders, ~(uint64_t)(READ_FILE | READ_DIR), UINT64_MAX);
}
