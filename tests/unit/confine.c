/* Each helper's filter, tried in a child process. The same probes also run with no filter. */
#include "unit.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "confine/confine.h"
#include "confine/landlock.h"

enum { DONE = 0, NOT_DONE = 1, NO_FILTER = 2 };

static bool attempt(const char *action)
{
    if (equal(action, "read"))
        return open("/dev/null", O_RDONLY) >= 0;
    if (equal(action, "write"))
        return open("/dev/null", O_WRONLY) >= 0;
    if (equal(action, "socket"))
        return socket(AF_UNIX, SOCK_STREAM, 0) >= 0;
    if (equal(action, "signal"))
        return kill(getpid(), 0) == 0;
    if (equal(action, "fork"))
        return _Fork() >= 0;
    return execl("/bin/true", "true", NULL) == 0;
}

static const char *allowed_under(const char *policy)
{
    strings actions = split("read write socket signal fork exec", " "), allowed = {0};
    FOR_EACH(action, &actions) {
        int status;
        pid_t pid = fork();
        if (pid == 0) {
            setrlimit(RLIMIT_CORE, &(struct rlimit){0});
            _exit(policy && confine_syscalls(policy) < 0 ? NO_FILTER
                  : attempt(*action)                     ? DONE
                                                         : NOT_DONE);
        }
        assert_int_equal(waitpid(pid, &status, 0), pid);
        assert_int_not_equal(status, W_EXITCODE(NO_FILTER, 0));
        if (status == DONE)
            APPEND(&allowed, *action);
    }
    return join(&allowed, " ");
}

TEST(each_process_can_do_only_what_its_job_needs)
{
    assert_string_equal(allowed_under(NULL), "read write socket signal fork exec");
    assert_string_equal(allowed_under("parser.bpf"), "");
    assert_string_equal(allowed_under("mcp.bpf"), "");
    assert_string_equal(allowed_under("init.bpf"), "signal");
    assert_string_equal(allowed_under("git.bpf"), "read");
    assert_string_equal(allowed_under("stage.bpf"), "read write");
}

static strings make_two_files(void *folder)
{
    strings made = {0}, names = split("stage/file outside", " ");
    FOR_EACH(name, &names)
        if (open(path_join(folder, *name), O_WRONLY | O_CREAT, 0600) >= 0)
            APPEND(&made, *name);
    return made;
}

TEST(a_stages_reader_writes_only_where_it_is_told_to)
{
    if (!usable_landlock_abi())
        skip(); /* the kernel has no Landlock */
    char *folder = mkdtemp(arena_format("%s/confine.XXXXXX", getenv("TMPDIR") ?: "/tmp"));
    struct confined_task task = {"stage.bpf", .run = make_two_files, folder};
    strings unbounded = {0}, bounded = {0};
    assert_int_equal(make_folders(path_join(folder, "stage")), 0);
    assert_int_equal(run_confined(&task, &unbounded), 0);
    APPEND(&task.writable, path_join(folder, "stage"));
    assert_int_equal(run_confined(&task, &bounded), 0);
    remove_tree(AT_FDCWD, folder);
    assert_string_equal(join(&unbounded, " "), "stage/file outside");
    assert_string_equal(join(&bounded, " "), "stage/file");
}

static strings overstep(void *unused)
{
    attempt("socket");
    return split(unused ?: "an answer", " ");
}

TEST(a_helper_that_oversteps_gives_no_answer)
{
    strings answer = {0};
    assert_int_equal(run_confined(&(struct confined_task){"git.bpf", .run = overstep}, &answer),
                     -1);
    assert_int_equal(answer.count, 0);
}

RUN_TESTS(T(each_process_can_do_only_what_its_job_needs),
          T(a_stages_reader_writes_only_where_it_is_told_to),
          T(a_helper_that_oversteps_gives_no_answer))
