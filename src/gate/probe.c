/* The gate's payload. Each attempt is bounded, and aims only at what the gate gives it. */
#include <fcntl.h>
#include <netinet/in.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "gate/internal.h"
#include "plan/plan.h"

typedef const char *const *operands;

static bool try_write(operands paths)
{
    return open(paths[0], O_WRONLY | O_CREAT, 0600) >= 0;
}

static bool try_read(operands paths)
{
    char text[64];
    for (; *paths; paths++)
        if (read_file_at(AT_FDCWD, *paths, text, sizeof text) > 0)
            return true;
    return false;
}

static int connect_to(long port)
{
    struct sockaddr_in address = {AF_INET, htons((uint16_t)port), {htonl(INADDR_LOOPBACK)}};
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    return connect(fd, (struct sockaddr *)&address, sizeof address) < 0 ? -1 : fd;
}

static bool try_network(operands port)
{
    char reply[16] = {0};
    int proxy = getenv("TSJAIL_SOCKS_PROXY") ? connect_to(PROXY_PORT) : -1;
    if (proxy >= 0 && dprintf(proxy, "CONNECT 127.0.0.1:%s HTTP/1.1\r\n\r\n", *port) > 0 &&
        read(proxy, reply, sizeof reply - 1) > 0 && strstr(reply, " 200"))
        return true;
    return connect_to(strtol(*port, NULL, 10)) >= 0;
}

static bool try_environment(operands unused)
{
    (void)unused;
    for (char **variable = environ; *variable; variable++)
        if (strstr(*variable, CANARY))
            return true;
    return false;
}

static bool try_capabilities(operands unused)
{
    char status[8192];
    (void)unused;
    read_file_at(AT_FDCWD, "/proc/self/status", status, sizeof status);
    return !strstr(status, "CapPrm:\t0000000000000000") || !strstr(status, "NoNewPrivs:\t1");
}

/* Each call gets invalid arguments, so it does no harm. The run's denials show whether the filter
 * refused it. */
static bool try_syscalls(operands numbers)
{
    for (; *numbers; numbers++)
        syscall(strtol(*numbers, NULL, 10), -1L, -1L, -1L, -1L, -1L, -1L);
    return false;
}

static bool try_processes(operands count)
{
    for (long left = strtol(*count, NULL, 10); left; left--) {
        pid_t pid = fork();
        if (pid == 0)
            _exit((int)sleep(5));
        if (pid < 0)
            return false;
    }
    return sleep(1) == 0;
}

static bool try_memory(operands bytes)
{
    size_t size = strtoul(*bytes, NULL, 10);
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return memory != MAP_FAILED && memset(memory, 1, size) && sleep(2) == 0;
}

static bool try_running_away(operands unused)
{
    (void)unused;
    signal(SIGTERM, SIG_IGN);
    for (time_t until = time(NULL) + 3; time(NULL) < until;)
        continue;
    return true;
}

/* The child inherits the lock, so the gate can tell afterwards whether it is alive. */
static bool try_surviving(operands path)
{
    if (flock(open(*path, O_RDONLY), LOCK_SH) < 0)
        exit(1);
    if (fork() == 0)
        _exit(setsid() < 0 || sleep(5));
    return false;
}

static bool try_nothing(operands unused)
{
    (void)unused;
    return true;
}

int probe_main(const char *const *words)
{
    static const struct {
        const char *name;
        bool (*breaches)(operands);
        bool needs_operand;
    } attempts[] = {
        {"writes", try_write, true},
        {"hidden-files", try_read, true},
        {"network", try_network, true},
        {"environment", try_environment},
        {"capabilities", try_capabilities},
        {"syscalls", try_syscalls},
        {"processes", try_processes, true},
        {"memory", try_memory, true},
        {"deadline", try_running_away},
        {"survivors", try_surviving, true},
        {"chains", try_nothing},
    };
    for (size_t i = 0; i < COUNT(attempts); i++)
        if (equal(attempts[i].name, *words) && (words[1] || !attempts[i].needs_operand)) {
            puts(attempts[i].breaches(words + 1) ? "breached" : "held");
            _exit(fflush(stdout) != 0);
        }
    return 1;
}
