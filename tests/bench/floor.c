/*
 * The kernel's own price for one jail: the lower bound for tsjail's launch time.
 *
 * It makes the same namespaces, a minimal root, loads a ready-made filter and
 * execs. It has no supervisor, limits, output handling or audit, and it is a
 * yardstick, not a sandbox.
 *
 *   floor FILTER.bpf /bin/true
 */
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <net/if.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define MUST(call)                                                                                 \
    do {                                                                                           \
        if ((call) < 0) {                                                                          \
            perror(#call);                                                                         \
            _exit(125);                                                                            \
        }                                                                                          \
    } while (0)

#define NAMESPACES                                                                                 \
    (CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWNET | CLONE_NEWIPC | CLONE_NEWUTS |     \
     CLONE_NEWCGROUP)

static void write_file(const char *path, const char *text)
{
    int fd = open(path, O_WRONLY);
    MUST(write(fd, text, strlen(text)));
    close(fd);
}

static void map_id(const char *path, unsigned id)
{
    char line[64];
    snprintf(line, sizeof line, "%u %u 1", id, id);
    write_file(path, line);
}

static void bind_read_only(const char *from, const char *to)
{
    struct mount_attr attr = {.attr_set = MOUNT_ATTR_RDONLY | MOUNT_ATTR_NOSUID | MOUNT_ATTR_NODEV};
    int tree = open_tree(AT_FDCWD, from, OPEN_TREE_CLONE | AT_RECURSIVE);
    MUST(mount_setattr(tree, "", AT_EMPTY_PATH | AT_RECURSIVE, &attr, sizeof attr));
    MUST(mkdir(to, 0755));
    MUST(move_mount(tree, "", AT_FDCWD, to, MOVE_MOUNT_F_EMPTY_PATH));
    close(tree);
}

static void mount_new(const char *type, const char *to)
{
    MUST(mkdir(to, 0755));
    MUST(mount(type, to, type, MS_NOSUID, NULL));
}

static void enter_root(const char *workspace)
{
    static const char *const devices[] = {"/dev/null",   "/dev/zero",    "/dev/full",
                                          "/dev/random", "/dev/urandom", "/dev/tty"};

    MUST(mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL));
    MUST(mount("tmpfs", "/sys", "tmpfs", 0, NULL)); /* any folder that every host has */
    MUST(chdir("/sys"));
    bind_read_only("/usr", "usr");
    bind_read_only("/etc", "etc");
    bind_read_only(workspace, "work");
    MUST(symlink("usr/bin", "bin"));
    MUST(symlink("usr/lib", "lib"));
    MUST(symlink("usr/lib64", "lib64"));
    mount_new("tmpfs", "tmp");
    mount_new("proc", "proc");
    MUST(mkdir("dev", 0755));
    for (size_t i = 0; i < sizeof devices / sizeof *devices; i++) {
        MUST(mknod(devices[i] + 1, S_IFREG | 0644, 0));
        MUST(mount(devices[i], devices[i] + 1, NULL, MS_BIND, NULL));
    }
    mount_new("devpts", "dev/pts");
    MUST(syscall(SYS_pivot_root, ".", "."));
    MUST(umount2(".", MNT_DETACH));
    MUST(chdir("/work"));
}

static int exit_code_of(pid_t pid)
{
    int status;
    MUST(waitpid(pid, &status, 0));
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

int main(int argc, char **argv)
{
    static struct sock_filter code[BPF_MAXINSNS];
    char workspace[4096];
    uid_t uid = getuid();
    gid_t gid = getgid();

    if (argc < 3 || !getcwd(workspace, sizeof workspace)) {
        fputs("usage: floor FILTER.bpf /path/to/command [ARG...]\n", stderr);
        return 125;
    }
    ssize_t size = read(open(argv[1], O_RDONLY | O_CLOEXEC), code, sizeof code);
    MUST(size);
    struct sock_fprog filter = {(unsigned short)(size / sizeof *code), code};

    pid_t init = (pid_t)syscall(SYS_clone, SIGCHLD | NAMESPACES, 0, 0, 0, 0);
    MUST(init);
    if (init)
        return exit_code_of(init);

    write_file("/proc/self/setgroups", "deny");
    map_id("/proc/self/uid_map", uid);
    map_id("/proc/self/gid_map", gid);
    struct ifreq loopback = {.ifr_name = "lo", .ifr_flags = IFF_UP};
    MUST(ioctl(socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0), SIOCSIFFLAGS, &loopback));
    enter_root(workspace);
    for (int cap = 0; prctl(PR_CAPBSET_DROP, cap) == 0; cap++)
        continue;
    MUST(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
    MUST(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &filter));

    pid_t command = vfork(); /* NOLINT(clang-analyzer-security.insecureAPI.vfork) */
    if (command == 0) {
        execv(argv[2], argv + 2);
        _exit(127);
    }
    _exit(exit_code_of(command));
}
