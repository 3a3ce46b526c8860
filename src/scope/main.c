/*
 * tsjail-scope UNIT PID: has systemd move that process into a new scope that is delegated to it.
 * If that fails, it prints why and exits 1.
 *
 * It is a program of its own because libsystemd comes only as a shared library, and loading any
 * would slow every run of tsjail, on hosts without systemd too.
 */
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <systemd/sd-bus.h>
#include <unistd.h>

#define SYSTEMD "org.freedesktop.systemd1"
#define MANAGER_PATH "/org/freedesktop/systemd1"
#define MANAGER SYSTEMD ".Manager"

static _Noreturn void give_up(const char *why)
{
    puts(why);
    exit(1);
}

static int must(int status)
{
    if (status < 0)
        give_up(strerror(-status));
    return status;
}

/* The reply only says that the job is queued. The process has moved when the job is removed. */
static int on_job_removed(sd_bus_message *signal, void *own_unit, sd_bus_error *unused)
{
    const char *job, *unit, *result;
    uint32_t number;
    (void)unused;
    must(sd_bus_message_read(signal, "uoss", &number, &job, &unit, &result));
    if (strcmp(unit, own_unit) != 0)
        return 0;
    if (strcmp(result, "done") != 0)
        give_up(result);
    _exit(0);
}

/*
 * Always the local socket: an address from the environment could name a program or a host. Not the
 * manager's private one, on which each new connection costs it more than the whole request.
 */
static sd_bus *connect_to_bus(void)
{
    char address[64] = "unix:path=/run/dbus/system_bus_socket";
    sd_bus *bus = NULL;
    if (geteuid() != 0)
        snprintf(address, sizeof address, "unix:path=/run/user/%u/bus", geteuid());
    must(sd_bus_new(&bus));
    must(sd_bus_set_address(bus, address));
    must(sd_bus_set_bus_client(bus, true));
    must(sd_bus_start(bus));
    return bus;
}

int main(int argc, char **argv)
{
    sd_bus_error refusal = SD_BUS_ERROR_NULL;
    if (argc != 3)
        give_up("this program is for tsjail's own use");
    sd_bus *bus = connect_to_bus();
    must(sd_bus_match_signal_async(bus, NULL, SYSTEMD, MANAGER_PATH, MANAGER, "JobRemoved",
                                   on_job_removed, NULL, argv[1]));
    if (sd_bus_call_method(bus, SYSTEMD, MANAGER_PATH, MANAGER, "StartTransientUnit", &refusal,
                           NULL, "ssa(sv)a(sa(sv))", argv[1], "fail", 3, "PIDs", "au", 1,
                           (uint32_t)strtoul(argv[2], NULL, 10), "Delegate", "b", true,
                           "CollectMode", "s", "inactive-or-failed", 0) < 0)
        give_up(refusal.message ?: refusal.name);
    for (;;)
        if (must(sd_bus_process(bus, NULL)) == 0)
            must(sd_bus_wait(bus, UINT64_MAX));
}
