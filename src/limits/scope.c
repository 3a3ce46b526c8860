#include "limits/scope.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/host.h"
#include "base/path.h"
#include "base/spawn.h"
#include "base/text.h"

#define HELPER "tsjail-scope"
#define SCOPE_PREFIX "tsjail-"

enum { LONGEST_WAIT_US = 2000000, LONGEST_EXCUSE = 4096 };

/* It runs outside any jail, so nobody but root and this program's owner may have put it there. */
static bool is_trusted(const char *path)
{
    struct stat self, status;
    return stat("/proc/self/exe", &self) == 0 && lstat(path, &status) == 0 &&
           (status.st_uid == 0 || status.st_uid == self.st_uid) && !(status.st_mode & S_IWOTH);
}

/* Found from this program's own place, so that an installed tree can be moved. */
static const char *find_helper(void)
{
    const char *own = path_parent(path_real("/proc/self/exe"));
    const char *folders[] = {own, path_real(path_join(own, TO_LIBEXEC))};
    for (size_t i = 0; i < COUNT(folders); i++)
        if (is_trusted(folders[i]) && is_trusted(path_join(folders[i], HELPER)))
            return path_join(folders[i], HELPER);
    return NULL;
}

int scope_enter(const char *label, struct error *error)
{
    const char *argv[] = {find_helper(), arena_format(SCOPE_PREFIX "%s.scope", label),
                          arena_format("%d", getpid()), NULL};
    AUTO_BUFFER excuse = {0};
    if (!argv[0]) {
        error_set(error, HELPER ", which asks systemd for a cgroup, is not installed");
        return with_hint(error, "put it beside tsjail, with the same owner and where others can't "
                                "write, or pass --cgroup");
    }
    struct host_program helper = {argv, .output = &excuse, .most_output = LONGEST_EXCUSE,
                                  .deadline_us = monotonic_us() + LONGEST_WAIT_US};
    int status = run_on_host(&helper, NO_INTERRUPT);
    if (status == 0)
        return 0;
    error_set(error, "systemd gave no scope: %s",
              status < 0    ? strerror(errno)
              : excuse.size ? trim(excuse.data)
                            : HELPER " could not run");
    return with_hint(error,
                     "install dbus-user-session and log in anew, or run loginctl enable-linger");
}

bool scope_is_ours(const char *group)
{
    return starts_with(path_name(group), SCOPE_PREFIX) && ends_with(group, ".scope");
}
