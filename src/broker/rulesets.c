/* The plan's rules as Landlock rulesets, and entering them. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

#include "base/file.h"
#include "base/path.h"
#include "broker/internal.h"

/* A path that is gone, or has become a link, gets no rule, and so is denied. */
static int add_rule(const struct plan *plan, struct rulesets rulesets, const struct path_rule *rule)
{
    struct stat status;
    AUTO_CLOSE fd = open_no_links(AT_FDCWD, rule->path, O_PATH, 0);
    if (fd < 0)
        return errno == ENOENT || errno == ENOTDIR || errno == ELOOP || errno == EACCES ? 0 : -1;
    if (fstat(fd, &status) < 0)
        return -1;
    uint64_t rights = landlock_rights(plan, status.st_mode, rule->access);
    /* A folder that is granted piece by piece may hold a device. */
    if (!rights ||
        (rule->access != PATH_DEVICE && (S_ISCHR(status.st_mode) || S_ISBLK(status.st_mode))))
        return 0;
    return !rule->by_broker && landlock_add_rule(rulesets.command, fd, rights) < 0
               ? -1
               : landlock_add_rule(rulesets.own, fd, rights);
}

static int allow_own(int ruleset, const char *path, uint64_t rights)
{
    AUTO_CLOSE fd = open_no_links(AT_FDCWD, path, O_PATH, 0);
    return fd < 0 && errno == ENOENT ? 0 : landlock_add_rule(ruleset, fd, rights);
}

struct rulesets make_rulesets(const struct launch *launch)
{
    const struct plan *plan = launch->plan;
    struct rulesets rulesets = {landlock_begin(launch), landlock_begin(launch)};
    FOR_EACH(rule, &plan->rules)
        must(add_rule(plan, rulesets, rule), launch, STEP_LANDLOCK);
    /* Every domain must allow an exec, and it is the command's that narrows them. */
    must(allow_own(rulesets.own, "/", EXECUTE), launch, STEP_LANDLOCK);
    must(allow_own(rulesets.own, "/dev/pts", READ_FILE | WRITE_FILE | TRUNCATE), launch,
         STEP_LANDLOCK);
    must(allow_own(rulesets.own, plan->private_folder, landlock_file_rights(plan->landlock_abi)),
         launch, STEP_LANDLOCK);
    must(allow_own(rulesets.own, path_parent(plan->private_folder), REMOVE_DIR), launch,
         STEP_LANDLOCK);
    if (launch->cgroup_parent >= 0)
        must(landlock_add_rule(rulesets.own, launch->cgroup_parent, REMOVE_DIR), launch,
             STEP_LANDLOCK);
    return rulesets;
}

void enter_domain(const struct launch *launch, int ruleset)
{
    must(landlock_enforce(ruleset), launch, STEP_LANDLOCK);
    /* Threat: without the signal scope, kill(-1) would end all of the user's processes. */
    pid_t parent = getppid();
    if (ruleset < 0 || (parent && kill(parent, 0) == 0)) {
        errno = ENOTSUP;
        abort_launch(launch, STEP_LANDLOCK, 0);
    }
}
