/* One command of a lasting shell: a job whose processes bash starts, and whose end bash reports. */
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
#include "shell/internal.h"
#include "spec/flags.h"

enum { MOST_SIGNALS = 3, BETWEEN_KILLS_MS = 1000 };

/* The line only sets variables. PROMPT_COMMAND runs it: see keeper.c. */
static int send_line(const struct shell_command *command, struct bash *bash, struct error *error)
{
    const char *const *paths = command->fifos.paths;
    const char *text = command->spec.script;
    const char *streams =
        command->on_terminal
            ? "</dev/tty"
            : arena_format("</dev/null >|%s 2>%s%s", shell_quoted_exactly(paths[0]),
                           command->spec.merge_stderr ? "&1" : "|",
                           command->spec.merge_stderr ? "" : shell_quoted_exactly(paths[1]));
    const char *run =
        arena_format("builtin eval -- \"$_tsjail_text\" %s %d>&-", streams, bash->status_fd);
    const char *line =
        arena_format("_tsjail_job=%u _tsjail_text=%s _tsjail_next=%s\n", ++bash->commands_sent,
                     shell_quoted_exactly(text), shell_quoted_exactly(run));
    if (strlen(text) > SHELL_MOST_TEXT)
        return fail(error, "the command is over the limit of 128K: write it to a file");
    return write(bash->input, line, strlen(line)) == (ssize_t)strlen(line)
               ? 0
               : fail(error, "the shell no longer reads commands: stop it, and start another");
}

static int open_streams(struct shell_command *command, struct error *error)
{
    if (command->on_terminal || fifos_open(&command->fifos, command->job.context.sandbox) == 0)
        return 0;
    error_set_errno(error, "cannot make the command's pipes in %s",
                    command->job.facts.plan->streams_folder);
    return with_hint(error, "stop the shell, and start another");
}

void command_begin(struct shell_command *command, struct bash *bash, struct run *run,
                   const strings *words)
{
    struct job *job = &command->job;
    const struct job *shell = &run->job;
    struct error bad_option = {0};
    command->spec.script = job_without_credentials(shell, words->items[1]);
    int status = flags_apply_pairs(&command->spec, &(strings){words->items + 2, words->count - 2},
                                   &bad_option);
    job_init(job, &command->spec, shell->context);
    job->facts.command.env = shell->facts.command.env;
    job->facts.failure = bad_option;
    status = status < 0 ? status : run_check_ceilings(run, job, &command->spec);
    if (command->on_terminal) {
        command->spec.idle_timeout = NONE;
        command->spec.timeout = ceilings_timeout(&run->ceilings);
    }
    job->output.own_fd = command->sinks[1];
    for (int i = 0; i < 2; i++)
        job->output.displays[i].fd = command->spec.json ? -1 : command->sinks[i];
    command->fifos.folder = -1;
    command->run = run;
    sandbox_forget_files(job->context.sandbox);
    run_tell_recorder(run, COMMAND_STARTS, &job->facts);
    job_start_clock(job);
    if (status < 0 || job_record_start(job) < 0 || open_streams(command, &job->facts.failure) < 0 ||
        send_line(command, bash, &job->facts.failure) < 0) {
        command_end(command, bash, 0);
        return;
    }
    for (int i = 0; i < 2 && !command->on_terminal; i++)
        job->output.setup.sources[i] = fcntl(command->fifos.fds[i], F_DUPFD_CLOEXEC, 3);
    display_start_line();
}

/* Signals the foreground processes, and the shell's own children such as $(...), but no background
 * one. */
static void signal_foreground(struct jail_proc jail, pid_t shell, int signal)
{
    strings pids = {0};
    AUTO_CLOSE proc = list_processes(jail, &pids);
    FOR_EACH(pid, &pids) {
        char text[1024];
        AUTO_CLOSE process = openat(proc, *pid, O_RDONLY | O_CLOEXEC);
        if (process < 0 || read_file_at(process, "stat", text, sizeof text) <= 0)
            continue;
        enum { GROUP = 2, FOREGROUND = 5 };
        strings fields = split(strrchr(text, ')') + 1, " ");
        long group = strtol(fields.items[GROUP], NULL, 10);
        bool is_shell = strtol(*pid, NULL, 10) == shell;
        if (group != shell && !equal(fields.items[GROUP], fields.items[FOREGROUND]) && !is_shell)
            continue;
        syscall(SYS_pidfd_send_signal, process, is_shell ? INTERRUPT_SIGNAL : signal, NULL, 0);
        /* This ends a builtin that waits, such as read. */
        if (is_shell && group == strtol(fields.items[FOREGROUND], NULL, 10))
            syscall(SYS_pidfd_send_signal, process, SIGINT, NULL, 0);
        syscall(SYS_pidfd_send_signal, process, SIGCONT, NULL, 0);
    }
}

void command_interrupt(struct shell_command *command, const struct bash *bash,
                       enum stop_reason reason)
{
    struct ending *ending = &command->job.facts.ending;
    struct sandbox *sandbox = command->job.context.sandbox;
    bool gently = !command->signals_sent && command->spec.kill_after;
    ending->stop_reason = ending->stop_reason ?: reason;
    ending->wait_status = gently ? SIGTERM : SIGKILL;
    if (command->signals_sent++ >= MOST_SIGNALS) {
        command->next_signal_at = NONE;
        sandbox_stop(sandbox, ending->stop_reason, SIGKILL);
        return;
    }
    signal_foreground(sandbox->limits.proc, bash->pid, ending->wait_status);
    command->next_signal_at =
        time_after(monotonic_us(), gently ? command->spec.kill_after : BETWEEN_KILLS_MS);
}

static void fill_reply(struct job *job, struct shell_reply *reply)
{
    struct report report = report_make(&job->facts);
    if (job->facts.spec->json) {
        AUTO_JSON *object = result_json(&job->facts, FORM_SHOWN);
        buffer_format(&reply->text[0], "%s\n", json_line(object));
    }
    for (size_t i = 0; i < 2 && !job->facts.spec->json; i++)
        display_take_rest(&job->output.displays[i],
                          &job->output.summary.streams[i].text[FORM_SHOWN], &reply->text[i]);
    reply->lines = report_lines(&report, job->facts.spec->quiet);
    if (reply->lines.count && output_left_line_open(&job->output))
        buffer_add(&reply->text[1], "\n");
    reply->exit_status = report.exit_status;
}

void command_end(struct shell_command *command, const struct bash *bash, int wait_status)
{
    struct shell_reply reply = {0};
    command->job.facts.ending.wait_status = wait_status;
    run_tell_recorder(command->run, COMMAND_ENDS, &command->job.facts);
    job_finish(&command->job);
    fill_reply(&command->job, &reply);
    display_clear_status();
    shell_answer(command->client, &reply);
    /* Threat: the rest of a secret goes to the screen's parser, which has not seen its start. */
    fifos_close(&command->fifos, command->job.output.failed ? -1 : bash->leftovers);
    job_free(&command->job);
    close_fd(&command->client);
    close_fd(&command->sinks[0]);
    close_fd(&command->sinks[1]);
    arena_release(command->arena);
    command->active = false;
}
