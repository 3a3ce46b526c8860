#include "broker/lent.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/inotify.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"

#define INOTIFY_BIT (UINT64_C(1) << 62)

enum { FIRST_SWEEP = 64, MOST_LOANS = 16384 };

static struct loan table[MOST_LOANS];
static size_t used, next_sweep = FIRST_SWEEP;

struct loan *loans(size_t *count)
{
    *count = used;
    return table;
}

uint64_t identity_of(pid_t pid, int fd)
{
    char text[1024];
    const char *name = read_link(AT_FDCWD, arena_format("/proc/%d/fd/%d", pid, fd)) ?: "";
    if (starts_with(name, "socket:["))
        return strtoull(name + strlen("socket:["), NULL, 10);
    if (!equal(name, "anon_inode:inotify"))
        return 0;
    read_file_at(AT_FDCWD, arena_format("/proc/%d/fdinfo/%d", pid, fd), text, sizeof text);
    char *line = strstr(text, "\nlock:"), *end = line ? strchr(line + 1, '\n') : NULL;
    while (end && end > line && *end != ' ')
        end--;
    return end ? strtoull(end, NULL, 10) | INOTIFY_BIT : 0;
}

static struct loan *find(uint64_t identity)
{
    for (size_t i = 0; identity && i < used; i++)
        if (table[i].identity == identity)
            return &table[i];
    return NULL;
}

int lent_copy(const struct call *call, int callers_fd)
{
    const struct loan *loan = find(identity_of(call->pid, callers_fd));
    return loan ? loan->copy : -1;
}

static void release(struct loan *loan)
{
    close_fd(&loan->copy);
    *loan = table[--used];
}

struct loan *loan_of(int copy)
{
    for (size_t i = 0; i < used; i++)
        if (table[i].copy == copy)
            return &table[i];
    return NULL;
}

void lent_release(int copy)
{
    struct loan *loan = loan_of(copy);
    if (loan)
        release(loan);
}

static void mark_held(pid_t pid)
{
    const void *mark = arena_mark();
    strings fds = {0};
    list_folder(AT_FDCWD, arena_format("/proc/%d/fd", pid), &fds);
    FOR_EACH(fd, &fds) {
        struct loan *loan = find(identity_of(pid, (int)strtol(*fd, NULL, 10)));
        if (loan)
            loan->is_held = true;
    }
    arena_release(mark);
}

void lent_sweep(const struct call *call)
{
    pids jail = jail_processes(call);
    APPEND(&jail, call->pid); /* a thread may have outlived its process's first */
    FOR_EACH(pid, &jail)
        mark_held(*pid);
    for (size_t i = used; i--;)
        if (table[i].is_held)
            table[i].is_held = false;
        else
            release(&table[i]);
    next_sweep = FIRST_SWEEP + 2 * used;
}

static result lend(const struct call *call, int fd, uint64_t identity, bool close_on_exec)
{
    if (used >= next_sweep || used == MOST_LOANS)
        lent_sweep(call);
    result outcome = used == MOST_LOANS ? -EMFILE : answer_with_fd(call, fd, close_on_exec);
    if (outcome == ANSWERED)
        table[used++] = (struct loan){identity, fd};
    else
        close(fd);
    return outcome;
}

result lend_socket_to(const struct call *call, int fd, bool close_on_exec)
{
    struct stat status;
    return fd < 0 || fstat(fd, &status) < 0 ? -errno : lend(call, fd, status.st_ino, close_on_exec);
}

/* All instances share one inode. So each gets a read lock on a byte of its own, which /proc shows.
 */
result lend_inotify(const struct call *call, int flags)
{
    static off_t serial;
    struct flock label = {F_RDLCK, SEEK_SET, ++serial, 1};
    lent_sweep(call); /* a user may have only 128, and the host needs some */
    int fd = inotify_init1(flags | IN_CLOEXEC);
    if (fd >= 0 && fcntl(fd, F_OFD_SETLK, &label) < 0)
        close_fd(&fd);
    return fd < 0 ? -errno : lend(call, fd, (uint64_t)serial | INOTIFY_BIT, flags & IN_CLOEXEC);
}
