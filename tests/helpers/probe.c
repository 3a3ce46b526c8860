/* The tests' payload: does one bounded thing, and prints "ok" or the errno's name. */
#include <errno.h>
#include <fcntl.h>
#include <seccomp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { MIB = 1 << 20 };

static int say(long result)
{
    puts(result < 0 ? strerrorname_np(errno) : "ok");
    return result < 0;
}

static long number(const char *text)
{
    return text ? (long)strtoul(text, NULL, 0) : 0;
}

/* NAME|NUMBER [ARG...] */
static int make_call(char **words)
{
    long call = seccomp_syscall_resolve_name(*words), arguments[6] = {0};
    for (int i = 0; i < 6 && words[i + 1]; i++)
        arguments[i] = number(words[i + 1]);
    pid_t self = getpid();
    long result = syscall(call < 0 ? number(*words) : call, arguments[0], arguments[1],
                          arguments[2], arguments[3], arguments[4], arguments[5]);
    return result == 0 && getpid() != self ? 0 : say(result);
}

static int make_foreign_call(char **words)
{
    long result = -1;
    (void)words;
    errno = ENOSYS;
#ifdef __x86_64__
    enum { I386_GETPID = 20 };
    __asm__ volatile("int $0x80" : "=a"(result) : "a"(I386_GETPID));
#endif
    return say(result);
}

/* listen|connect PATH, where @ starts an abstract name */
static int use_socket(char **words)
{
    struct sockaddr_un address = {AF_UNIX};
    int fd = socket(AF_UNIX, SOCK_STREAM, 0);
    snprintf(address.sun_path, sizeof address.sun_path, "%s", words[1]);
    if (words[1][0] == '@')
        address.sun_path[0] = '\0';
    if (!strcmp(words[0], "connect"))
        return say(connect(fd, (struct sockaddr *)&address, sizeof address));
    if (say(bind(fd, (struct sockaddr *)&address, sizeof address) < 0 ? -1 : listen(fd, 16)))
        return 1;
    fflush(stdout);
    return (int)sleep(60);
}

static int take_megabyte(const char *how)
{
    static char block[MIB];
    static int memfd = -1;
    void *memory = MAP_FAILED;
    if (!strcmp(how, "memfd")) {
        memfd = memfd < 0 ? memfd_create("hog", 0) : memfd;
        return (int)write(memfd, block, MIB);
    }
    if (!strcmp(how, "sysv"))
        memory = shmat(shmget(IPC_PRIVATE, MIB, 0600), NULL, 0);
    else
        memory = mmap(NULL, MIB, PROT_READ | PROT_WRITE,
                      MAP_ANONYMOUS | (strcmp(how, "shared") ? MAP_PRIVATE : MAP_SHARED), -1, 0);
    if (memory == MAP_FAILED)
        return -1;
    memset(memory, 1, MIB);
    return strcmp(how, "sysv") ? 0 : shmdt(memory);
}

/* private|shared|memfd|sysv MEGABYTES SECONDS [CHILDREN that share it] */
static int hog(char **words)
{
    for (long i = number(words[1]); i > 0; i--)
        if (take_megabyte(words[0]) < 0)
            return say(-1);
    for (long i = number(words[3]); i > 0; i--)
        if (fork() == 0)
            _exit((int)sleep(60));
    sleep((unsigned)number(words[2]));
    return say(0);
}

/* MEGABYTES ROUNDS: in each round, 24 children share them for a moment and exit together */
static int share_briefly(char **words)
{
    for (long i = number(words[0]); i > 0; i--)
        if (take_megabyte("private") < 0)
            return say(-1);
    for (long round = number(words[1]); round > 0; round--) {
        for (int child = 0; child < 24; child++)
            if (fork() == 0)
                _exit(usleep(20000));
        while (wait(NULL) > 0)
            continue;
    }
    return say(0);
}

/* COUNT [SECONDS]: prints how many children it could start */
static int fork_many(char **words)
{
    long made = 0;
    for (pid_t pid; made < number(words[0]) && (pid = fork()) >= 0; made++)
        if (pid == 0)
            _exit((int)sleep(5));
    if (made < number(words[0]))
        perror("fork");
    printf("%ld\n", made);
    fflush(stdout);
    sleep((unsigned)number(words[1]));
    return made < number(words[0]);
}

/* SECONDS: prints the share of a core that it got, in percent */
static int spin(char **words)
{
    struct timespec start, now;
    double elapsed;
    clock_gettime(CLOCK_MONOTONIC, &start);
    clock_t before = clock();
    do {
        clock_gettime(CLOCK_MONOTONIC, &now);
        elapsed = (double)(now.tv_sec - start.tv_sec) + (double)(now.tv_nsec - start.tv_nsec) / 1e9;
    } while (elapsed < (double)number(words[0]));
    printf("%.0f\n", 100.0 * (double)(clock() - before) / CLOCKS_PER_SEC / elapsed);
    return 0;
}

/* COMMAND...: runs it as a container engine that holds the seccomp listener would */
static int hold_listener(char **words)
{
    scmp_filter_ctx context = seccomp_init(SCMP_ACT_ALLOW);
    if (seccomp_rule_add(context, SCMP_ACT_NOTIFY, SCMP_SYS(acct), 0) < 0 ||
        seccomp_load(context) < 0)
        return say(-1);
    fcntl(seccomp_notify_fd(context), F_SETFD, 0);
    return say(execvp(*words, words));
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        int (*run)(char **);
    } probes[] = {{"syscall", make_call}, {"foreign", make_foreign_call},  {"socket", use_socket},
                  {"hog", hog},           {"share", share_briefly},        {"forks", fork_many},
                  {"spin", spin},         {"hold-listener", hold_listener}};
    for (size_t i = 0; argc > 1 && i < sizeof probes / sizeof *probes; i++)
        if (!strcmp(argv[1], probes[i].name))
            return probes[i].run(argv + 2);
    return 2;
}
