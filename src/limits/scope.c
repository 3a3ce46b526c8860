#include "limits/scope.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdbool.h>
#include <string.h>
#include <systemd/sd-bus.h>
#include <unistd.h>

#include "base/host.h"
#include "base/text.h"

#define SYSTEMD "org.freedesktop.systemd1"
#define MANAGER_PATH "/org/freedesktop/systemd1"
#define MANAGER SYSTEMD ".Manager"

enum { LONGEST_WAIT_US = 2000000 };

/* Opened late: linking libsystemd would slow every run, on hosts without systemd too. */
#define FUNCTIONS(X)                                                                               \
    X(sd_bus_new)                                                                                  \
    X(sd_bus_set_address)                                                                          \
    X(sd_bus_set_bus_client)                                                                       \
    X(sd_bus_start)                                                                                \
    X(sd_bus_match_signal_async)                                                                   \
    X(sd_bus_call_method_async)                                                                    \
    X(sd_bus_process)                                                                              \
    X(sd_bus_wait) X(sd_bus_message_read) X(sd_bus_message_get_error) X(sd_bus_close_unref)
#define DECLARE(name) __typeof__(name) *(name);
#define LOAD(name) found &= (lib.name = (__typeof__(name) *)dlsym(library, #name)) != NULL;

static struct {
    FUNCTIONS(DECLARE)
} lib;

struct request {
    const char *unit;
    const char *outcome; /* "done", or what went wrong; NULL while waiting */
};

static bool load_library(void)
{
#ifdef TSJAIL_STATIC
    void *library = NULL; /* it would bring the host's libc in beside ours */
#else
    void *library = dlopen("libsystemd.so.0", RTLD_LAZY);
#endif
    bool found = true;
    if (!library)
        return false;
    FUNCTIONS(LOAD)
    return found;
}

static int on_reply(sd_bus_message *reply, void *request, sd_bus_error *unused)
{
    const sd_bus_error *error = lib.sd_bus_message_get_error(reply);
    (void)unused;
    if (error)
        ((struct request *)request)->outcome = arena_copy(error->message ?: error->name);
    return 0;
}

/* The reply only says that the job is queued. The process has moved when the job is removed. */
static int on_job_removed(sd_bus_message *signal, void *context, sd_bus_error *unused)
{
    struct request *request = context;
    const char *job, *unit, *result;
    uint32_t number;
    (void)unused;
    if (lib.sd_bus_message_read(signal, "uoss", &number, &job, &unit, &result) > 0 &&
        equal(unit, request->unit))
        request->outcome = arena_copy(result);
    return 0;
}

/* Always the local socket: an address from the environment could name a program or a host. */
static const char *bus_address(void)
{
    if (geteuid() == 0)
        return "unix:path=/run/dbus/system_bus_socket";
    return arena_format("unix:path=/run/user/%u/bus", geteuid());
}

/* Every call is asynchronous, so that one short deadline covers a bus that hangs at any point. */
static int ask(sd_bus *bus, struct request *request)
{
    int status;
    if ((status = lib.sd_bus_set_address(bus, bus_address())) < 0 ||
        (status = lib.sd_bus_set_bus_client(bus, true)) < 0 ||
        (status = lib.sd_bus_start(bus)) < 0 ||
        (status = lib.sd_bus_match_signal_async(bus, NULL, SYSTEMD, MANAGER_PATH, MANAGER,
                                                "JobRemoved", on_job_removed, NULL, request)) < 0)
        return status;
    status = lib.sd_bus_call_method_async(
        bus, NULL, SYSTEMD, MANAGER_PATH, MANAGER, "StartTransientUnit", on_reply, request,
        "ssa(sv)a(sa(sv))", request->unit, "fail", 3, "PIDs", "au", 1, (uint32_t)getpid(),
        "Delegate", "b", true, "CollectMode", "s", "inactive-or-failed", 0);
    for (int64_t deadline = monotonic_us() + LONGEST_WAIT_US; status >= 0 && !request->outcome;) {
        int64_t left = deadline - monotonic_us();
        if (left <= 0)
            return -ETIMEDOUT;
        if ((status = lib.sd_bus_process(bus, NULL)) == 0)
            status = lib.sd_bus_wait(bus, (uint64_t)left);
    }
    return status;
}

int scope_enter(const char *run_id, struct error *error)
{
    struct request request = {arena_format("tsjail-%s.scope", run_id), NULL};
    sd_bus *bus = NULL;
    if (!load_library() || lib.sd_bus_new(&bus) < 0) {
        error_set(error, "libsystemd cannot be loaded, as in a static build");
        return with_hint(error, "use a build that is not static, or pass --cgroup");
    }
    int status = ask(bus, &request);
    lib.sd_bus_close_unref(bus);
    if (equal(request.outcome, "done"))
        return 0;
    error_set(error, "systemd gave no scope: %s", request.outcome ?: strerror(-status));
    return with_hint(error,
                     "install dbus-user-session and log in anew, or run loginctl enable-linger");
}
