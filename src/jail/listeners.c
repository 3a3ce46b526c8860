/* Sockets of the jail's network, made for the proxy, which stays in the host's. */
#include <netinet/in.h>

#include "base/file.h"
#include "jail/steps.h"

int listen_on_loopback(int port)
{
    struct sockaddr_in address = {AF_INET, htons((uint16_t)port), {htonl(INADDR_LOOPBACK)}};
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd >= 0 &&
        (setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) < 0 ||
         bind(fd, (struct sockaddr *)&address, sizeof address) < 0 || listen(fd, SOMAXCONN) < 0))
        close_fd(&fd);
    return fd;
}

void hand_over_listener(const struct launch *launch, int port, int fd)
{
    must(channel_send(launch->channel, (struct message){MESSAGE_LISTENER, .value = port}, fd, 0),
         launch, STEP_NETWORK);
}

void open_listeners(const struct launch *launch)
{
    FOR_EACH(port, &launch->listen_ports) {
        AUTO_CLOSE fd = must(listen_on_loopback(*port), launch, STEP_NETWORK);
        hand_over_listener(launch, *port, fd);
    }
}

bool lend_socket(int proxy)
{
    struct message request;
    AUTO_CLOSE unwanted = -1;
    if (channel_receive(proxy, &request, &unwanted, 0) <= 0)
        return false;
    AUTO_CLOSE fd =
        socket(request.value == AF_INET ? AF_INET : AF_INET6, SOCK_STREAM | SOCK_CLOEXEC, 0);
    return channel_send(proxy, request, fd, 0) == 0;
}
