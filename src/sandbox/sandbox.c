/* A sandbox's life before its clone and after its end. start.c and watch.c have the time between.
 */
#include "sandbox/sandbox.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/param.h>
#include <sys/wait.h>

#include "base/file.h"
#include "base/host.h"
#include "base/units.h"
#include "cache/cache.h"
#include "confine/confine.h"
#include "sandbox/internal.h"
#include "sandbox/keeper_messages.h"

enum { BROKER_PATIENCE_MS = 10000 };

void sandbox_init(struct sandbox *sandbox, const struct spec *spec, const char *id,
                  strings *notices)
{
    *sandbox = (struct sandbox){
        .notices = notices,
        .cache_lock = -1,
        .proxy = proxy_none(),
        .layer.lock = -1,
        .channel = -1,
        .broker = -1,
        .overlay = -1,
        .mounts = -1,
        .spawner = -1,
        .keeper = -1,
        .listener = -1,
        .terminal = -1,
        .ending.wait_status = SIGKILL,
        .kill_at = NONE,
        .give_up_at = NONE,
    };
    limits_init(&sandbox->limits, spec, id);
}

int sandbox_plan(struct sandbox *sandbox, const struct plan *plan, struct error *error)
{
    if (!plan || proxy_plan(&sandbox->proxy, plan->grants->spec, error) < 0)
        return -1;
    sandbox->plan = plan;
    sandbox->proxy.authorities = plan->grants->authorities;
    sandbox->limits.proc.private_folder = plan->private_folder;
    if (plan->grants->caches.count)
        sandbox->limits.of[LIMIT_CACHE_SIZE].value = plan->grants->spec->cache_size;
    APPEND_ALL(sandbox->notices, &plan->grants->notices);
    APPEND_ALL(sandbox->notices, &plan->notices);
    return 0;
}

int sandbox_prepare(struct sandbox *sandbox, struct error *error)
{
    stamp_watched_paths(sandbox);
    if (sandbox_is_joined(sandbox))
        return 0;
    return limits_choose(&sandbox->limits, sandbox->plan->grants->spec, sandbox->notices, error);
}

static int open_caches(struct sandbox *sandbox, struct error *error)
{
    const struct grants *grants = sandbox->plan->grants;
    struct limits *limits = &sandbox->limits;
    strings sources = {0};
    FOR_EACH(cache, &grants->caches)
        APPEND(&sources, cache->source);
    if (!sources.count || sandbox_is_joined(sandbox))
        return 0;
    sandbox->cache_lock = caches_open(grants->workspace, &sources, grants->spec->cache_size,
                                      &limits->cached, sandbox->notices, error);
    if (sandbox->cache_lock < 0)
        return with_hint(error, "set XDG_CACHE_HOME to another folder, or pass --cache ''");
    limits->cache_folders = cache_folders_of(grants->workspace);
    FOR_EACH(seed, &grants->seeds)
        if (cache_seed(seed) < 0) {
            error_set_errno(error, "cannot copy %s into its cache", seed->from);
            return with_hint(error, "mend that, or run tsjail cache clear");
        }
    return 0;
}

int sandbox_open_layer(struct sandbox *sandbox, struct error *error)
{
    const struct grants *grants = sandbox->plan->grants;
    const struct spec *spec = grants->spec;
    if (open_caches(sandbox, error) < 0)
        return -1;
    /* From Linux 6.6 a tmpfs can be the upper layer, and then nothing is left to clean up. */
    if (!spec_overlays_workspace(spec) || grants->workspace_is_empty ||
        sandbox_is_joined(sandbox) || plan_is_landlock(sandbox->plan) ||
        (sandbox->plan->scratch && kernel_at_least(6, 6)))
        return 0;
    struct layer_request request = {
        spec_stage_name(spec), grants->workspace, grants->protected_globs,
        grants->host_runs,     grants->hidden,    spec->confirm_changes,
        spec->timeout};
    return layer_begin(&sandbox->layer, request, sandbox->notices, error);
}

int sandbox_hold_credentials(struct sandbox *sandbox, const strings *names_and_values,
                             strings *placeholders)
{
    if (!sandbox_is_joined(sandbox))
        return proxy_hold_credentials(&sandbox->proxy, names_and_values, placeholders);
    AUTO_ANSWER answer = keeper_no_answer();
    AUTO_CLOSE file = memory_file("", 0);
    return write_words(file, names_and_values) < 0 ||
                   keeper_ask_with(sandbox->keeper, (struct message){KEEPER_CREDENTIALS}, file,
                                   &answer) < 0
               ? -1
               : read_words(answer.fds[KEEPER_FILE], placeholders);
}

struct sandbox_events sandbox_take_events(struct sandbox *sandbox)
{
    struct sandbox_events events = sandbox->from_keeper;
    sandbox->from_keeper = (struct sandbox_events){0};
    events.sent_bytes_lost = sandbox->sent_bytes_lost;
    take_traffic(&sandbox->proxy, &events);
    if (sandbox->confined)
        take_path_changes(sandbox, &events);
    if (sandbox->confined && sandbox->was_released && !sandbox->is_judged &&
        grants_write_through(sandbox->plan->grants, sandbox->plan->grants->workspace))
        take_nested_repositories(sandbox, &events);
    return events;
}

/*
 * When init has been reaped, the kernel has killed and reaped everything else in the jail. A broker
 * does that itself, and so gets time for it.
 */
static void end_jail(struct sandbox *sandbox)
{
    close_fd(&sandbox->channel);
    close_fd(&sandbox->broker);
    close_fd(&sandbox->overlay);
    close_fd(&sandbox->mounts);
    close_fd(&sandbox->spawner);
    if (!sandbox->child)
        return;
    if (plan_is_landlock(sandbox->plan)) {
        end_child(sandbox->child, BROKER_PATIENCE_MS);
        remove_tree(AT_FDCWD, sandbox->plan->private_folder); /* in case the broker failed */
    } else {
        if (!sandbox->ended)
            kill(sandbox->child, SIGKILL);
        waitpid(sandbox->child, NULL, 0);
    }
    sandbox->child = 0;
}

void sandbox_collect(struct sandbox *sandbox)
{
    if (sandbox_is_joined(sandbox)) {
        take_keepers_events(sandbox);
        return;
    }
    if (!sandbox->ended)
        end_jail(sandbox);
    limits_collect(&sandbox->limits);
    close_fd(&sandbox->channel); /* init can tear down its namespaces while the row is written */
    close_fd(&sandbox->broker);
}

/*
 * A command that succeeded relies on what it sent, so delivery may take the rest of its time. But
 * if background processes were killed, the bytes may be theirs, and so the wait is kept short.
 */
static int64_t delivery_deadline(const struct ending *ending, int64_t deadline_us)
{
    enum { SHORT_WAIT_US = 1000000, WITH_LEFTOVERS_US = 10000000 };
    int64_t now = monotonic_us();
    if (ending->wait_status)
        return now + SHORT_WAIT_US;
    return MAX(now + SHORT_WAIT_US,
               MIN(deadline_us, ending->leftovers ? now + WITH_LEFTOVERS_US : NONE));
}

void sandbox_drain(struct sandbox *sandbox, int64_t deadline_us, int interrupt)
{
    struct error error;
    struct limits *limits = &sandbox->limits;
    if (limits->cache_folders)
        caches_close(sandbox->plan->grants->workspace, limits->of[LIMIT_CACHE_SIZE].value,
                     &limits->cached);
    close_fd(&sandbox->cache_lock);
    if (sandbox->layer.lock >= 0) {
        end_jail(sandbox);
        if (layer_end(&sandbox->layer, sandbox->notices, &error) < 0)
            APPEND(sandbox->notices, arena_copy(error.message));
    }
    if (sandbox->ended && sandbox->ending.stop_reason == STOP_NONE)
        sandbox->sent_bytes_lost = !proxy_finish(
            &sandbox->proxy, delivery_deadline(&sandbox->ending, deadline_us), interrupt);
    proxy_stop(&sandbox->proxy);
}

void sandbox_close(struct sandbox *sandbox)
{
    end_jail(sandbox);
    close_fd(&sandbox->listener);
    close_fd(&sandbox->terminal);
    close_fd(&sandbox->keeper);
    close_fd(&sandbox->limits.proc.root);
    limits_release(&sandbox->limits);
}
