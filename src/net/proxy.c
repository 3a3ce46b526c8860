#include "net/proxy.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/encode.h"
#include "base/file.h"
#include "base/host.h"
#include "base/text.h"
#include "jail/jail.h"

static const char *percent_decoded(char *text)
{
    char *out = text;
    for (const char *in = text; *in; in++, out++) {
        bool escape = *in == '%' && in[1] && in[2];
        *out = (char)(escape ? strtol(arena_copy_n(in + 1, 2), NULL, 16) : *in);
        in += escape ? 2 : 0;
    }
    *out = '\0';
    return text;
}

static const char *either_case(const char *name)
{
    return nonempty_env(lower_case(name)) ?: nonempty_env(name);
}

/* The URL is not repeated in an error: it can hold a password. */
static int read_upstream(const char *variable, struct upstream *upstream, struct error *error)
{
    const char *url = either_case(variable) ?: either_case("ALL_PROXY");
    if (!url)
        return 0;
    char *rest = arena_copy(url + (starts_with(url, "http://") ? strlen("http://") : 0));
    char *at = strrchr(rest, '@'), *host = at ? at + 1 : rest;
    if (strstr(rest, "://") || strlen(rest) > sizeof upstream->credentials / 2 ||
        !destination_parse(host, strcspn(host, "/"), &upstream->at)) {
        error_set(error, "$%s or $ALL_PROXY is not a proxy that tsjail can go through", variable);
        return with_hint(error, "write http://[USER:PASSWORD@]HOST:PORT, or unset it");
    }
    upstream->at.port = upstream->at.port ?: 80;
    if (at) {
        *at = '\0';
        const char *login = percent_decoded(rest);
        snprintf(upstream->credentials, sizeof upstream->credentials,
                 "Proxy-Authorization: Basic %s\r\n", base64_encode(login, strlen(login)));
    }
    return 0;
}

static int add_listener(struct proxy_config *config, enum listener_kind kind, int port,
                        struct error *error)
{
    for (const struct listener *listener = config->listeners;
         listener < config->listeners + config->listener_count; listener++)
        if (listener->port == port)
            return listener->kind == kind
                       ? 0
                       : fail(error, "port %d is asked for in two ways, which would make a loop",
                              port);
    if (config->listener_count == MOST_LISTENERS)
        return fail(error, "over %d ports are asked for", MOST_LISTENERS);
    config->listeners[config->listener_count++] = (struct listener){kind, port, -1};
    return 0;
}

static int add_ports(struct proxy_config *config, enum listener_kind kind, const entries *ports,
                     struct error *error)
{
    FOR_EACH(entry, ports)
        if (add_listener(config, kind, (int)strtol(entry->value, NULL, 10), error) < 0)
            return with_place(error, "%s", entry->origin.place);
    return 0;
}

static int add_hosts(struct proxy_config *config, const entries *hosts, struct error *error)
{
    if (hosts->count > MOST_ALLOWED_HOSTS)
        return fail(error, "over %d hosts are allowed: join some as *.DOMAIN", MOST_ALLOWED_HOSTS);
    FOR_EACH(entry, hosts)
        if (!destination_parse_rule(entry->value,
                                    &config->allowed.rules[config->allowed.count++])) {
            error_set(error, "%s: \"%s\" is not a host", entry->origin.place, entry->value);
            return with_hint(
                error,
                "write example.org, example.org:8443 or *.example.org, with no scheme or path");
        }
    snprintf(config->no_proxy, sizeof config->no_proxy, "%s", either_case("NO_PROXY") ?: "");
    if (read_upstream("HTTP_PROXY", &config->for_http, error) < 0 ||
        read_upstream("HTTPS_PROXY", &config->for_tunnels, error) < 0)
        return -1;
    return add_listener(config, LISTENER_PROXY, PROXY_PORT, error);
}

int proxy_plan(struct proxy *proxy, const struct spec *spec, struct error *error)
{
    if (!spec->allow_hosts.count && !spec->host_ports.count && !spec->published.count)
        return 0;
    struct proxy_config *config = proxy->config = arena_alloc(sizeof *config);
    proxy->reported = arena_alloc(sizeof proxy->shared->counters);
    config->most_bytes[UP] = spec->max_upload;
    config->most_bytes[DOWN] = spec->max_download;
    config->strip_cookies = spec->strip_cookies;
    config->jail_sockets = -1;
    if ((spec->allow_hosts.count && add_hosts(config, &spec->allow_hosts, error) < 0) ||
        add_ports(config, LISTENER_HOST_PORT, &spec->host_ports, error) < 0)
        return -1;
    /* Under Landlock the jail's servers are on the host's loopback already. */
    return spec->isolation == ISOLATION_LANDLOCK
               ? 0
               : add_ports(config, LISTENER_PUBLISH, &spec->published, error);
}

int proxy_add_listener(struct proxy *proxy, int port, int fd)
{
    for (size_t i = 0; i < proxy->config->listener_count; i++)
        if (proxy->config->listeners[i].port == port)
            proxy->config->listeners[i].fd = fd;
    return epoll_ctl(proxy->pending_fd, EPOLL_CTL_ADD, fd,
                     &(struct epoll_event){.events = EPOLLIN});
}

int proxy_open(struct proxy *proxy, struct error *error)
{
    struct proxy_config *config = proxy->config;
    int ends[2];
    if (!config)
        return 0;
    if ((proxy->pending_fd = epoll_create1(EPOLL_CLOEXEC)) < 0 ||
        socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        return fail_errno(error, "cannot prepare the proxy");
    config->jail_sockets = ends[0];
    proxy->init_end = ends[1];
    for (const struct listener *listener = config->listeners;
         listener < config->listeners + config->listener_count; listener++) {
        int fd = listener->kind == LISTENER_PUBLISH ? listen_on_loopback(listener->port) : 0;
        if (listener->kind == LISTENER_PUBLISH &&
            (fd < 0 || proxy_add_listener(proxy, listener->port, fd) < 0)) {
            error_set_errno(error, "--publish: cannot listen on 127.0.0.1:%d", listener->port);
            return with_hint(error, "choose a free port above 1023");
        }
    }
    return 0;
}

static int share_memory(struct proxy *proxy)
{
    int fd = memfd_create("proxy", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    /* Sealed, or the proxy could shrink it and so crash the supervisor. */
    void *memory =
        ftruncate(fd, sizeof *proxy->shared) < 0 || fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK) < 0
            ? MAP_FAILED
            : mmap(NULL, sizeof *proxy->shared, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (memory == MAP_FAILED) {
        close_fd(&fd);
        return -1;
    }
    proxy->shared = memory;
    proxy->shared->config = *proxy->config;
    return fd;
}

/* Returns the proxy's end. */
static int open_control(struct proxy *proxy)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return -1;
    proxy->control = ends[0];
    return proxy->config->control = ends[1];
}

int proxy_start(struct proxy *proxy, struct error *error)
{
    const struct proxy_config *config = proxy->config;
    const char *const argv[] = {"tsjail", PROXY_ARGUMENT, NULL};
    posix_spawn_file_actions_t files;
    AUTO_CLOSE control = open_control(proxy);
    AUTO_CLOSE memory = control < 0 ? -1 : share_memory(proxy);
    close_fd(&proxy->pending_fd);
    if (memory < 0)
        return fail_errno(error, "cannot start the proxy");
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, memory, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&files, control, control);
    posix_spawn_file_actions_adddup2(&files, config->jail_sockets, config->jail_sockets);
    for (size_t i = 0; i < config->listener_count; i++)
        posix_spawn_file_actions_adddup2(&files, config->listeners[i].fd, config->listeners[i].fd);
    errno = posix_spawn(&proxy->pid, "/proc/self/exe", &files, NULL, (char *const *)argv,
                        (char *[]){NULL});
    posix_spawn_file_actions_destroy(&files);
    /* If it dies, its listeners then close, and connections fail instead of waiting. */
    for (size_t i = 0; i < config->listener_count; i++)
        close_fd(&proxy->config->listeners[i].fd);
    return errno ? fail_errno(error, "cannot start the proxy") : 0;
}

bool proxy_finish(struct proxy *proxy, int64_t deadline_us, int interrupt)
{
    /* A quick command can connect, send and exit before the process has been started. */
    if (proxy->pending_fd >= 0 && poll(&(struct pollfd){proxy->pending_fd, POLLIN, 0}, 1, 0) > 0 &&
        proxy_start(proxy, &(struct error){0}) < 0)
        return false;
    if (proxy->pid <= 0)
        return true;
    proxy->shared->jail_ended = true;
    send(proxy->control, "", 1, MSG_NOSIGNAL);
    wait_until(proxy->control, POLLIN, deadline_us, interrupt);
    return !proxy->shared->sending && !proxy->shared->lost;
}

void proxy_stop(struct proxy *proxy)
{
    if (proxy->pid > 0 && kill(proxy->pid, SIGKILL) == 0)
        waitpid(proxy->pid, NULL, 0);
    proxy->pid = 0;
    close_fd(&proxy->pending_fd);
    close_fd(&proxy->init_end);
    close_fd(&proxy->control);
}
