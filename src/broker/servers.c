/*
 * The jail's listening sockets. A copy would keep a closed server's port open, so the broker only
 * puts each in an epoll set: the kernel takes it out when its last descriptor closes.
 */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/epoll.h>

#include "base/file.h"
#include "base/text.h"
#include "base/units.h"
#include "broker/sockets.h"

enum { MOST_SERVERS = 4096 };

static struct server {
    uint64_t identity;
    struct binding binding; /* as the jail knows it */
    in_port_t real_port;
    bool is_live;
} servers[MOST_SERVERS];
static size_t count;
static int set = -1;

static uint64_t hex_after(const char *line, const char *label)
{
    const char *field = strstr(line, label);
    return field ? strtoull(field + strlen(label), NULL, 16) : 0;
}

/* A server that was shut down reports a hang-up once, which clears its events in /proc. */
static void forget_the_dead(void)
{
    AUTO_BUFFER text = {0};
    struct epoll_event hung_up[64];
    while (epoll_wait(set, hung_up, COUNT(hung_up), 0) > 0)
        continue;
    AUTO_CLOSE list = open(arena_format("/proc/self/fdinfo/%d", set), O_RDONLY | O_CLOEXEC);
    read_all(list, &text, MIB);
    strings lines = split(buffer_text(&text), "\n");
    FOR_EACH(line, &lines) {
        uint64_t identity = hex_after(*line, "events:") & EPOLLHUP ? hex_after(*line, "data:") : 0;
        for (size_t i = 0; i < count; i++)
            servers[i].is_live |= servers[i].identity == identity;
    }
    for (size_t i = count; i--;)
        if (servers[i].is_live)
            servers[i].is_live = false;
        else
            servers[i] = servers[--count];
}

int server_add(int socket, int as_port)
{
    struct stat status;
    if (count == MOST_SERVERS)
        forget_the_dead();
    errno = ENOBUFS;
    if (count == MOST_SERVERS || (set < 0 && (set = epoll_create1(EPOLL_CLOEXEC)) < 0) ||
        fstat(socket, &status) < 0 ||
        epoll_ctl(set, EPOLL_CTL_ADD, socket,
                  &(struct epoll_event){EPOLLONESHOT, .data.u64 = status.st_ino}) < 0)
        return -1;
    struct binding binding = binding_of(socket);
    servers[count] = (struct server){status.st_ino, binding, binding.port};
    if (as_port)
        servers[count].binding.port = htons((uint16_t)as_port);
    count++;
    return 0;
}

bool server_is_known(uint64_t identity)
{
    forget_the_dead();
    for (size_t i = 0; i < count; i++)
        if (servers[i].identity == identity)
            return true;
    return false;
}

bool server_at(struct address *to)
{
    forget_the_dead();
    for (size_t i = 0; i < count; i++)
        if (binding_takes(&servers[i].binding, to)) {
            to->four.sin_port = servers[i].real_port;
            return true;
        }
    return false;
}
