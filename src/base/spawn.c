#include "base/spawn.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"

strings read_shebang(const char *path)
{
    char start[256], *rest = start + 2;
    strings words = {0};
    if (read_file_at(AT_FDCWD, path, start, sizeof start) < 2 || !starts_with(start, "#!"))
        return words;
    rest = trim(strsep(&rest, "\n"));
    APPEND(&words, arena_copy(strsep(&rest, " \t")));
    if (rest)
        APPEND(&words, arena_copy(trim(rest)));
    return words;
}

static char *const *environment_of(const struct host_program *program)
{
    strings variables = {0};
    if (!program->search_path)
        return environ;
    APPEND(&variables, arena_format("PATH=%s", program->search_path));
    for (char **variable = environ; *variable; variable++)
        if (!starts_with(*variable, "PATH="))
            APPEND(&variables, *variable);
    return (char *const *)variables.items;
}

static pid_t spawn(const struct host_program *program, int input, int output)
{
    posix_spawn_file_actions_t files;
    posix_spawnattr_t attributes;
    sigset_t none, all;
    pid_t pid = -1;
    sigemptyset(&none);
    sigfillset(&all);
    signal(SIGCHLD, SIG_DFL); /* if it were ignored, there would be no status to wait for */
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, input, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&files, output, STDOUT_FILENO);
    if (program->folder)
        posix_spawn_file_actions_addchdir_np(&files, program->folder);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
    int cause = posix_spawn(&pid, program->file ?: program->argv[0], &files, &attributes,
                            (char *const *)program->argv, environment_of(program));
    posix_spawn_file_actions_destroy(&files);
    posix_spawnattr_destroy(&attributes);
    errno = cause;
    return cause ? -1 : pid;
}

static int wait_or_kill(pid_t pid, int64_t deadline_us, int interrupt)
{
    int status = 0;
    AUTO_CLOSE ended = (int)syscall(SYS_pidfd_open, pid, 0);
    int cause = ended < 0                                           ? errno
                : wait_until(ended, POLLIN, deadline_us, interrupt) ? 0
                                                                    : ETIMEDOUT;
    if (cause)
        kill(pid, SIGKILL);
    if (waitpid(pid, &status, 0) < 0)
        return -1;
    errno = cause;
    return cause ? -1 : status;
}

int run_on_host(const struct host_program *program, int interrupt)
{
    const char *text = program->input ?: "";
    AUTO_CLOSE input = memory_file(text, strlen(text));
    AUTO_CLOSE output = memory_file("", 0);
    pid_t pid = input < 0 || output < 0
                    ? -1
                    : spawn(program, input, program->output ? output : STDERR_FILENO);
    int status = pid < 0 ? -1 : wait_or_kill(pid, program->deadline_us, interrupt);
    if (status >= 0 && program->output &&
        read_from_start(output, program->output, program->most_output) < 0)
        return -1;
    return status;
}
