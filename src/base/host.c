#include "base/host.h"

#include <fcntl.h>
#include <limits.h>
#include <mntent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"

static int64_t clock_us(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

int64_t monotonic_us(void)
{
    return clock_us(CLOCK_MONOTONIC);
}

int64_t wall_clock_us(void)
{
    return clock_us(CLOCK_REALTIME);
}

char *format_time(int64_t wall_ms)
{
    time_t seconds = wall_ms / 1000;
    struct tm utc = {0};
    gmtime_r(&seconds, &utc);
    return arena_format("%04d-%02d-%02dT%02d:%02d:%02d.%03dZ", utc.tm_year + 1900, utc.tm_mon + 1,
                        utc.tm_mday, utc.tm_hour, utc.tm_min, utc.tm_sec, (int)(wall_ms % 1000));
}

void random_bytes(void *bytes, size_t size)
{
    if (getentropy(bytes, size) < 0)
        abort();
}

bool kernel_at_least(int major, int minor)
{
    struct utsname host;
    char *rest = NULL;
    if (uname(&host) < 0)
        return false;
    long found = strtol(host.release, &rest, 10);
    return found > major || (found == major && *rest && strtol(rest + 1, NULL, 10) >= minor);
}

bool caller_is_host_root(void)
{
    enum { UNMAPPED = 65534 };
    struct stat owned_by_root;
    if (stat("/proc/version", &owned_by_root) < 0)
        return getuid() == 0;
    return owned_by_root.st_uid == getuid() && getuid() != UNMAPPED;
}

const char *nonempty_env(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

struct account {
    const char *name, *home;
};

/* Reads the file itself: getpwuid loads NSS modules, which is slow and may ask the network. */
static struct account read_account(void)
{
    enum { UID = 2, HOME = 5, FIELDS = 7, MOST_BYTES = 64 << 20 };
    AUTO_BUFFER text = {0};
    AUTO_CLOSE fd = open("/etc/passwd", O_RDONLY | O_CLOEXEC);
    const char *uid = arena_format("%u", getuid());
    read_all(fd, &text, MOST_BYTES);
    for (char *rest = text.data, *line; (line = strsep(&rest, "\n"));) {
        const char *fields[FIELDS];
        for (size_t i = 0; i < FIELDS; i++)
            fields[i] = strsep(&line, ":") ?: "";
        if (equal(fields[UID], uid) && fields[0][0] != '#')
            return (struct account){arena_copy(fields[0]), arena_copy(fields[HOME])};
    }
    return (struct account){nonempty_env("USER") ?: "", ""};
}

/* Kept outside the arena, since the first caller may be about to release it. */
static struct account caller_account(void)
{
    static struct account kept;
    if (!kept.name) {
        struct account found = read_account();
        kept.name = must_allocate(strdup(found.name));
        kept.home = must_allocate(strdup(found.home));
    }
    return kept;
}

const char *caller_name(void)
{
    const char *name = caller_account().name;
    return is_plain_name(name) ? name : "user";
}

const char *caller_home(void)
{
    const char *home = nonempty_env("HOME");
    if (!home || home[0] != '/')
        home = caller_account().home;
    return home[0] == '/' ? home : "/";
}

const char *current_folder(void)
{
    char path[PATH_MAX];
    return getcwd(path, sizeof path) ? arena_copy(path) : NULL;
}

static const char *xdg_folder(const char *variable, const char *under_home)
{
    const char *base = nonempty_env(variable);
    if (!base || base[0] != '/')
        base = path_join(caller_home(), under_home);
    return path_join(base, "tsjail");
}

const char *config_folder(void)
{
    return xdg_folder("XDG_CONFIG_HOME", ".config");
}

const char *state_folder(void)
{
    return xdg_folder("XDG_STATE_HOME", ".local/state");
}

const char *cache_folder(void)
{
    return xdg_folder("XDG_CACHE_HOME", ".cache");
}

const char *find_program(const char *name, const char *folder)
{
    strings folders = split(strchr(name, '/') ? "." : nonempty_env("PATH") ?: "", ":");
    FOR_EACH(entry, &folders) {
        const char *file = path_join(path_join(folder, *entry), name);
        if (*name && access(file, X_OK) == 0)
            return file;
    }
    return NULL;
}

strings mount_points(const char *types)
{
    strings found = {0}, wanted = split(types, " ");
    FILE *table = setmntent("/proc/self/mounts", "re");
    if (!table)
        APPEND(&found, "/");
    for (const struct mntent *entry; table && (entry = getmntent(table));)
        if (strings_contain(&wanted, entry->mnt_type))
            APPEND(&found, arena_copy(entry->mnt_dir));
    if (table)
        endmntent(table);
    return found;
}

const char *default_audit_path(void)
{
    return path_join(state_folder(), "audit.db");
}
