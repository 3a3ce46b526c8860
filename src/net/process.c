/* The proxy process: confines itself, and then gives each connection a thread. */
#include <errno.h>
#include <netinet/tcp.h>
#include <nss.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "confine/confine.h"
#include "confine/landlock.h"
#include "jail/jail.h"
#include "net/connection.h"
#include "net/proxy.h"
#include "spec/builtin.h"

enum { STACK_BYTES = 256 << 10, LAST_BYTES_POLL_MS = 1 };

static _Atomic int open_connections;

bool start_thread(void *(*run)(void *), void *argument, pthread_t *joinable)
{
    pthread_attr_t attributes;
    pthread_t detached;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    pthread_attr_setdetachstate(&attributes,
                                joinable ? PTHREAD_CREATE_JOINABLE : PTHREAD_CREATE_DETACHED);
    bool started = pthread_create(joinable ?: &detached, &attributes, run, argument) == 0;
    pthread_attr_destroy(&attributes);
    return started;
}

static void end_connection(struct connection *conn)
{
    close_fd(&conn->from[UP].fd);
    close_fd(&conn->from[DOWN].fd);
    set_sending(conn, false);
    free(conn);
    open_connections--;
}

static void *run_connection(void *conn)
{
    serve(conn);
    end_connection(conn);
    return NULL;
}

static void admit(struct proxy_shared *shared, struct listener listener)
{
    int fd = accept(listener.fd, NULL, NULL);
    if (fd < 0) {
        usleep(errno == EMFILE ? 10000 : 0);
        return;
    }
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    struct connection *conn = must_allocate(calloc(1, sizeof *conn));
    conn->shared = shared;
    conn->listener = listener;
    conn->from[UP].fd = fd;
    conn->from[DOWN].fd = -1;
    /* A proxy client waits for our answer, but a --host-port client may already have sent its data.
     */
    set_sending(conn, listener.kind == LISTENER_HOST_PORT);
    if (++open_connections <= MOST_CONNECTIONS && start_thread(run_connection, conn, NULL))
        return;
    turn_away(conn);
    end_connection(conn);
}

/* The host's name service modules are built for its own libc, so a static program loads none. */
static void choose_name_services(void)
{
#ifdef TSJAIL_STATIC
    __nss_configure_lookup("hosts", "files dns");
#endif
}

/* No privileges, no way to start a program, and only the files that a name lookup reads. */
static int confine(void)
{
    strings readable =
        split("/usr /lib /lib64 /nix/store /etc/hosts /etc/resolv.conf /etc/nsswitch.conf "
              "/etc/host.conf /etc/gai.conf /etc/ld.so.cache /run/systemd/resolve",
              " ");
    const struct builtin_file *policy = builtin_named("proxy.bpf");
    filter compiled = filter_from_bytes(policy->bytes, policy->size),
           program = filter_assemble(&compiled, (struct filter_options){0});
    struct sock_fprog code = {(unsigned short)program.count, program.items};
    if (confine_capabilities() < 0 || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 ||
        prctl(PR_SET_DUMPABLE, 0) < 0 || landlock_only_read(&readable) < 0)
        return -1;
    return (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &code);
}

/* Returns when the supervisor is gone, or when the jail has ended and all that it sent has arrived.
 */
static void admit_until_done(struct proxy_shared *shared, struct pollfd *events)
{
    const struct proxy_config *config = &shared->config;
    for (bool finishing = false;;) {
        char byte;
        int wait_ms = !finishing ? -1 : shared->sending ? LAST_BYTES_POLL_MS : 0;
        if (poll(events, config->listener_count + 1, wait_ms) == 0 && !shared->sending)
            return;
        if (events[0].revents && read(config->control, &byte, 1) <= 0)
            return;
        finishing |= events[0].revents != 0;
        for (size_t i = 0; i < config->listener_count; i++) {
            if (finishing && config->listeners[i].kind == LISTENER_PUBLISH)
                events[i + 1].fd = -1;
            else if (events[i + 1].revents)
                admit(shared, config->listeners[i]);
        }
    }
}

int proxy_main(struct error *error)
{
    struct proxy_shared *shared =
        mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED, STDIN_FILENO, 0);
    struct rlimit descriptors;
    if (shared == MAP_FAILED || getrlimit(RLIMIT_NOFILE, &descriptors) < 0)
        return fail(error, PROXY_ARGUMENT " is for tsjail's own use");
    const struct proxy_config *config = &shared->config;
    struct pollfd events[MOST_LISTENERS + 1] = {{config->control, POLLIN, 0}};
    int kept[MOST_LISTENERS + 2] = {config->control, config->jail_sockets};
    for (size_t i = 0; i < config->listener_count; i++)
        events[i + 1] = (struct pollfd){kept[i + 2] = config->listeners[i].fd, POLLIN, 0};
    descriptors.rlim_cur = descriptors.rlim_max;
    setrlimit(RLIMIT_NOFILE, &descriptors);
    signal(SIGPIPE, SIG_IGN);
    choose_name_services();
    if (setsid() < 0 || close_all_except(kept, config->listener_count + 2) < 0 || confine() < 0)
        return fail_errno(error, "the proxy cannot confine itself");
    dup2(STDIN_FILENO, STDOUT_FILENO); /* closes the caller's stdout and stderr */
    dup2(STDIN_FILENO, STDERR_FILENO);
    admit_until_done(shared, events);
    _exit(0);
}
