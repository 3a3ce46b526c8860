#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/escape.h"
#include "base/file.h"
#include "base/host.h"
#include "base/text.h"
#include "base/units.h"
#include "shell/keeper.h"
#include "spec/options.h"

enum { LAST_CHANCE_MS = 3000 };

static int apply_options(struct spec *spec, const strings *words, struct error *error)
{
    for (size_t i = 2; i < words->count; i++) {
        char *value = arena_copy(words->items[i]);
        const char *name = strsep(&value, "=");
        struct setting setting = {
            .value = value ?: "", .folder = "/", .origin = {arena_format("--%s", name), true}};
        if (option_find(name, "--", &setting, error) < 0 || option_apply(spec, &setting, error) < 0)
            return with_place(error, "--%s", name);
    }
    return spec_validate(spec, error);
}

static int send_order(struct keeper *keeper, const char *text, struct error *error)
{
    const int *fds = keeper->shell_fds;
    const char *streams =
        keeper->job.on_terminal
            ? "</dev/tty"
            : arena_format("</dev/null >&%d 2>&%d", fds[0], fds[!keeper->job.spec.merge_stderr]);
    const char *order = arena_format("_tsjail_job=%u; builtin eval -- %s %s %d>&- %d>&- %d>&-\n",
                                     ++keeper->job.number, shell_quoted_exactly(text), streams,
                                     fds[0], fds[1], fds[2]);
    if (strlen(text) > SHELL_MOST_TEXT)
        return fail(error, "the command is over the limit of 128K: write it to a file");
    return write(keeper->orders, order, strlen(order)) == (ssize_t)strlen(order)
               ? 0
               : fail(error, "the shell takes no more orders: stop it, and start another");
}

void job_begin(struct keeper *keeper, const strings *words, bool on_terminal, int client,
               const int sinks[2])
{
    struct job *job = &keeper->job;
    struct run *run = keeper->run;
    struct error error = {0};
    *job = (struct job){true,
                        on_terminal,
                        client,
                        {sinks[0], sinks[1]},
                        job->number,
                        *keeper->job_defaults,
                        .arena = job->arena};
    job->spec.script = words->items[1];
    keeper->jail_result = run->result; /* with what background jobs were denied meanwhile */
    int status = apply_options(&job->spec, words, &error);
    if (on_terminal)
        job->spec.idle_timeout = job->spec.timeout = NONE;
    if (run_begin_part(run, &job->spec, &error) < 0 || status < 0 ||
        send_order(keeper, job->spec.script, &error) < 0) {
        run->result.error = error;
        job_end(keeper, 0);
        return;
    }
    for (int i = 0; i < 2 && !on_terminal; i++) {
        keeper_watch(keeper, keeper->output[i], false);
        run->streams[i].source = fcntl(keeper->output[i], F_DUPFD_CLOEXEC, 3);
        run->streams[i].sink = job->spec.json ? -1 : sinks[i];
        run->streams[i].own_sink = sinks[1];
    }
    display_start_line();
    keeper_watch(keeper, client, true);
    keeper_rest(keeper);
}

static void fill_reply(struct run *run, struct shell_reply *reply)
{
    const struct result *result = &run->result;
    for (int i = 0; i < 2 && !run->spec->json; i++)
        stream_take_rest(&run->streams[i], &reply->text[i]);
    if (run->spec->json) {
        AUTO_JSON *object = result_json(run, RESULT_SHOWN);
        buffer_format(&reply->text[0], "%s\n", json_line(object));
    }
    reply->lines = result_lines(result, run->spec->quiet);
    if (reply->lines.count && run_left_line_open(run))
        buffer_add(&reply->text[1], "\n");
    reply->exit_status = result->exit_status;
}

void job_end(struct keeper *keeper, int wait_status)
{
    struct job *job = &keeper->job;
    struct run *run = keeper->run;
    struct shell_reply reply = {0};
    run_end_part(run, wait_status, job->stop_reason);
    fill_reply(run, &reply);
    shell_answer(job->client, &reply);
    keeper_watch(keeper, job->client, false);
    close_fd(&job->client);
    display_clear_status();
    for (int i = 0; i < 2; i++) {
        close_fd(&job->sinks[i]);
        keeper_watch(keeper, keeper->output[i], true);
    }
    arena_release(job->arena);
    run_leave_part(run, keeper->jail_spec, &keeper->jail_result);
    job->active = false;
    keeper->tenant.due = NONE;
    keeper_rest(keeper);
}

/* The foreground job, and the shell's own children, as of $(...). Not background jobs. */
static void signal_foreground(const struct keeper *keeper, int signal)
{
    strings pids = {0};
    AUTO_CLOSE proc = list_processes(keeper->run->limits.proc, &pids);
    FOR_EACH(pid, &pids) {
        char text[1024];
        AUTO_CLOSE process = openat(proc, *pid, O_RDONLY | O_CLOEXEC);
        if (process < 0 || read_file_at(process, "stat", text, sizeof text) <= 0)
            continue;
        enum { GROUP = 2, FOREGROUND = 5 };
        strings fields = split(strrchr(text, ')') + 1, " ");
        long group = strtol(fields.items[GROUP], NULL, 10);
        bool is_shell = strtol(*pid, NULL, 10) == keeper->shell_group;
        /* SIGINT makes an interactive bash drop the rest of the line. */
        if (group == keeper->shell_group || equal(fields.items[GROUP], fields.items[FOREGROUND]))
            syscall(SYS_pidfd_send_signal, process, is_shell ? SIGINT : signal, NULL, 0);
    }
}

void job_interrupt(struct keeper *keeper, enum stop_reason reason)
{
    struct job *job = &keeper->job;
    bool gently = !job->signals_sent && job->spec.kill_after;
    job->stop_reason = job->stop_reason ?: reason;
    job->spec.idle_timeout = job->stop_reason == STOP_IDLE ? job->spec.idle_timeout : NONE;
    keeper->run->deadlines_suspended = true;
    if (job->signals_sent++ > 2) {
        keeper->tenant.due = NONE;
        stop_jail(keeper->run, job->stop_reason, SIGKILL);
        return;
    }
    signal_foreground(keeper, gently ? SIGTERM : SIGKILL);
    keeper->tenant.due =
        monotonic_us() + (gently ? job->spec.kill_after : LAST_CHANCE_MS / 3) * 1000;
}
