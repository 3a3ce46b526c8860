#include "shell/fifos.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "base/encode.h"
#include "base/file.h"
#include "base/path.h"

/* Threat: the jail puts a link or a file in its place, for the keeper to read with its rights. */
static int make_fifo(int folder, const char *name)
{
    struct stat status;
    AUTO_CLOSE made =
        mkfifoat(folder, name, 0600) < 0 ? -1 : open_no_links(folder, name, O_PATH, 0);
    if (made < 0 || fstat(made, &status) < 0)
        return -1;
    errno = EEXIST;
    return S_ISFIFO(status.st_mode) &&
                   fchmodat(AT_FDCWD, arena_format("/proc/self/fd/%d", made), 0600, 0) == 0
               ? open(arena_format("/proc/self/fd/%d", made), O_RDONLY | O_NONBLOCK | O_CLOEXEC)
               : -1;
}

int fifos_open(struct fifos *fifos, const struct sandbox *sandbox)
{
    const char *folder = sandbox->plan->streams_folder;
    *fifos =
        (struct fifos){open_no_links(sandbox->limits.proc.root, folder + 1, O_PATH, 0), {-1, -1}};
    for (size_t i = 0; i < 2; i++) {
        fifos->paths[i] = arena_format("%s/.tsjail-%s", folder, random_hex(6));
        if (fifos->folder < 0 ||
            (fifos->fds[i] = make_fifo(fifos->folder, path_name(fifos->paths[i]))) < 0)
            return -1;
    }
    return 0;
}

void fifos_close(struct fifos *fifos, int leftovers)
{
    for (size_t i = 0; i < 2 && fifos->paths[i]; i++) {
        int fd = fifos->fds[i];
        const char *name = path_name(fifos->paths[i]);
        /* One that bash never opened would report no hang-up, until it has had a writer. */
        int writer = open(arena_format("/proc/self/fd/%d", fd), O_WRONLY | O_NONBLOCK | O_CLOEXEC);
        close_fd(&writer);
        unlinkat(fifos->folder, name, 0);
        if (epoll_ctl(leftovers, EPOLL_CTL_ADD, fd, &(struct epoll_event){EPOLLIN, .data.fd = fd}) <
            0)
            close_fd(&fd);
    }
    close_fd(&fifos->folder);
}
