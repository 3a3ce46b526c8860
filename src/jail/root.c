/*
 * Builds the jail's root on a fresh tmpfs and pivots into it.
 *
 * The plan's paths hold no links. Threat: another process swaps in a link after the plan was made.
 * So each path is opened with RESOLVE_NO_SYMLINKS, and then used only by descriptor.
 */
#include <errno.h>
#include <fcntl.h>
#include <linux/nsfs.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "jail/steps.h"

/* Mode 000 and read-only, so that a hidden path is unreadable rather than empty. */
#define BLANK_FILE ".hidden-file"
#define BLANK_FOLDER ".hidden-folder"
#define STAND_IN ".stand-in"

struct root_builder {
    const struct launch *launch;
    int root, ruleset;
    int blanks; /* the folder that holds those two */
    /* In a jail that runs: the tree of a MOUNT_BIND's source. If it is gone, the path is read-only.
     */
    int source;
};

int new_context(const char *type, const char *const *settings)
{
    int context = fsopen(type, FSOPEN_CLOEXEC);
    for (; context >= 0 && settings && *settings; settings += 2)
        if (fsconfig(context, settings[1] ? FSCONFIG_SET_STRING : FSCONFIG_SET_FLAG, settings[0],
                     settings[1], 0) < 0)
            close_fd(&context);
    if (context >= 0 && fsconfig(context, FSCONFIG_CMD_CREATE, NULL, NULL, 0) < 0)
        close_fd(&context);
    return context;
}

static int new_filesystem(const char *type, const char *const *settings, unsigned attributes)
{
    AUTO_CLOSE context = new_context(type, settings);
    return context < 0 ? -1 : fsmount(context, FSMOUNT_CLOEXEC, attributes);
}

/* A copy of a tree, with the attributes set on every mount in it. */
static int copy_open_tree(int source, unsigned attributes)
{
    enum { WHOLE = AT_EMPTY_PATH | AT_RECURSIVE };
    struct mount_attr change = {.attr_set = attributes};
    int tree = source < 0 ? -1 : open_tree(source, "", WHOLE | OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC);
    if (tree >= 0 && mount_setattr(tree, "", WHOLE, &change, sizeof change) < 0)
        close_fd(&tree);
    return tree;
}

static int copy_tree(int folder, const char *path, unsigned attributes)
{
    AUTO_CLOSE source = open_no_links(folder, path, O_PATH, 0);
    return copy_open_tree(source, attributes);
}

static int write_text(int root, const char *path, const char *text)
{
    AUTO_CLOSE fd = open_no_links(root, path, O_WRONLY | O_CREAT | O_EXCL, 0644);
    return fd < 0 ? -1 : write_all(fd, text, strlen(text));
}

static int make_link(int blanks, const char *text)
{
    AUTO_CLOSE link = symlinkat(text, blanks, STAND_IN) < 0
                          ? -1
                          : open_no_links(blanks, STAND_IN, O_PATH | O_NOFOLLOW, 0);
    return copy_open_tree(link, INERT | MOUNT_ATTR_RDONLY);
}

static int make_tree(const struct root_builder *builder, const struct mount *step, int target)
{
    static const char *const ptys[] = {"ptmxmode", "0666", "mode", "0620", "max", "256", NULL};
    unsigned access = step->writable ? 0 : MOUNT_ATTR_RDONLY;
    switch (step->kind) {
    case MOUNT_PROC:
        return new_filesystem("proc", NULL, INERT | MOUNT_ATTR_NOEXEC | access);
    case MOUNT_PTYS:
        return new_filesystem("devpts", ptys, MOUNT_ATTR_NOSUID | MOUNT_ATTR_NOEXEC);
    case MOUNT_DEVICE: /* a device on a read-only mount can be written to, but not chmod-ed */
        return copy_tree(AT_FDCWD, step->path, MOUNT_ATTR_NOSUID | MOUNT_ATTR_RDONLY);
    case MOUNT_BIND:
        if (step->source && !builder->launch)
            return builder->source >= 0 ? dup(builder->source)
                                        : copy_open_tree(target, INERT | MOUNT_ATTR_RDONLY);
        return copy_tree(AT_FDCWD, step->source ?: step->path, INERT | access);
    case MOUNT_ALIAS:
        return copy_tree(builder->root, step->source + 1, INERT | access);
    case MOUNT_OVERLAY:
        return make_overlay(builder->launch, builder->root, step->path, INERT | access);
    case MOUNT_REDIRECT:
        return make_link(builder->blanks, step->source);
    case MOUNT_HIDE:
        if (step->source)
            return write_text(builder->blanks, STAND_IN, step->source) < 0
                       ? -1
                       : copy_tree(builder->blanks, STAND_IN, INERT | access);
        return copy_tree(builder->blanks, step->is_folder ? BLANK_FOLDER : BLANK_FILE,
                         INERT | access);
    default:
        return copy_open_tree(target, INERT | access);
    }
}

static int rewrite(int root, const struct mount *step)
{
    AUTO_CLOSE folder = open_no_links(root, path_parent(step->path) + 1, O_PATH | O_DIRECTORY, 0);
    const char *name = path_name(step->path);
    return folder < 0 || unlinkat(folder, name, 0) < 0 ? -1
                                                       : write_text(folder, name, step->source);
}

static int attach(const struct root_builder *builder, const struct mount *step)
{
    if (step->kind == MOUNT_REWRITE)
        return rewrite(builder->root, step);
    AUTO_CLOSE target =
        open_no_links(builder->root, step->path + 1, O_PATH | (step->is_link ? O_NOFOLLOW : 0), 0);
    AUTO_CLOSE tree = target < 0 ? -1 : make_tree(builder, step, target);
    if (tree < 0)
        return step->optional && (errno == ENOENT || errno == ENOTDIR) ? 0 : -1;
    if (move_mount(tree, "", target, "", MOVE_MOUNT_F_EMPTY_PATH | MOVE_MOUNT_T_EMPTY_PATH) < 0)
        return -1;
    if ((step->kind == MOUNT_HIDE || step->kind == MOUNT_REDIRECT) && step->source)
        return unlinkat(builder->blanks, STAND_IN, 0);
    if (step->writable || step->kind == MOUNT_DEVICE)
        return landlock_allow(builder->launch, builder->ruleset, tree, true);
    return 0;
}

static int carry_out(const struct root_builder *builder, const struct mount *step)
{
    const char *path = step->path + 1;
    switch (step->kind) {
    case MOUNT_FOLDER:
        return mkdirat(builder->root, path, 0755);
    case MOUNT_LINK:
        return symlinkat(step->source, builder->root, path);
    case MOUNT_TEXT:
        return write_text(builder->root, path, step->source);
    case MOUNT_LATE:
        return make_late_file(builder->launch, builder->root, path, step);
    default:
        break;
    }
    mode_t mode = equal(step->path, builder->launch->plan->grants->home) ? 0700 : 01777;
    if (step->create && (step->is_folder ? mkdirat(builder->root, path, mode)
                                         : mknodat(builder->root, path, S_IFREG, 0)) < 0)
        return -1;
    return attach(builder, step);
}

static int make_blanks(int folder)
{
    return mknodat(folder, BLANK_FILE, S_IFREG, 0) < 0 ? -1 : mkdirat(folder, BLANK_FOLDER, 0);
}

/* The new root is mounted on top of the old one. Until the pivot, absolute paths still name the
 * host's files. */
static int make_root(const struct launch *launch)
{
    const char *const settings[] = {"size", launch->plan->tmp_size, "mode", "0755", NULL};
    /* Threat: a later mount of the host's appears in the jail, and is not read-only. */
    must(mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL), launch, STEP_ROOT);
    int root = must(new_filesystem("tmpfs", settings, INERT), launch, STEP_ROOT);
    must(move_mount(root, "", AT_FDCWD, "/", MOVE_MOUNT_F_EMPTY_PATH), launch, STEP_ROOT);
    must(make_blanks(root), launch, STEP_ROOT);
    if (launch->plan->scratch)
        must(mkdirat(root, SCRATCH_FOLDER, 0700), launch, STEP_ROOT);
    return root;
}

static void pivot(const struct launch *launch, int root)
{
    struct mount_attr read_only = {.attr_set = MOUNT_ATTR_RDONLY};
    must(unlinkat(root, BLANK_FILE, 0), launch, STEP_PIVOT);
    must(unlinkat(root, BLANK_FOLDER, AT_REMOVEDIR), launch, STEP_PIVOT);
    must(mount_setattr(root, "", AT_EMPTY_PATH, &read_only, sizeof read_only), launch, STEP_PIVOT);
    must(fchdir(root), launch, STEP_PIVOT);
    must((int)syscall(SYS_pivot_root, ".", "."), launch, STEP_PIVOT);
    /* Threat: the host's root stays reachable under the new one. */
    must(umount2(".", MNT_DETACH), launch, STEP_PIVOT);
    must(chdir(launch->plan->grants->cwd), launch, STEP_WORKING_FOLDER);
}

void enter_root(const struct launch *launch, int ruleset)
{
    const mounts *steps = &launch->plan->mounts;
    mode_t callers_mask = umask(0);
    int root = make_root(launch);
    struct root_builder builder = {launch, root, ruleset, root};
    for (size_t i = 0; i < steps->count; i++)
        if (carry_out(&builder, &steps->items[i]) < 0)
            abort_launch(launch, STEP_MOUNT, (int)i);
    if (launch->plan->scratch)
        must(attach(&builder, &(struct mount){MOUNT_HIDE, "/" SCRATCH_FOLDER, .is_folder = true}),
             launch, STEP_ROOT);
    must(landlock_allow(launch, ruleset, builder.root, false), launch, STEP_LANDLOCK);
    pivot(launch, builder.root);
    close(builder.root);
    umask(callers_mask);
}

/*
 * Only an attached mount can be copied. So the blanks' folder goes on top of the root, which the
 * jail's processes stay beneath, and leaves again with detach_blanks.
 */
static int attach_blanks(int root)
{
    int blanks = new_filesystem("tmpfs", NULL, INERT);
    if (blanks >= 0 &&
        (make_blanks(blanks) < 0 ||
         move_mount(blanks, "", root, "", MOVE_MOUNT_F_EMPTY_PATH | MOVE_MOUNT_T_EMPTY_PATH) < 0))
        close_fd(&blanks);
    return blanks;
}

static void detach_blanks(int blanks)
{
    int cause = errno;
    if (fchdir(blanks) == 0)
        umount2(".", MNT_DETACH);
    errno = cause;
}

/* The root is read-only by now, so this writes through a copy of it. */
static int add_text(int root, const struct mount *step)
{
    struct mount_attr writable = {.attr_clr = MOUNT_ATTR_RDONLY};
    AUTO_CLOSE folder = open_tree(root, "", AT_EMPTY_PATH | OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC);
    strings names = split(step->path, "/");
    if (mount_setattr(folder, "", AT_EMPTY_PATH, &writable, sizeof writable) < 0)
        return -1;
    for (size_t i = 0; i + 1 < names.count; i++) {
        AUTO_CLOSE parent = folder;
        mkdirat(parent, names.items[i], 0755);
        folder = open_no_links(parent, names.items[i], O_PATH | O_DIRECTORY, 0);
    }
    return write_text(folder, names.items[names.count - 1], step->source);
}

static int uncover(int root, const struct mount *step)
{
    AUTO_CLOSE folder = open_no_links(root, path_parent(step->path) + 1, O_PATH | O_DIRECTORY, 0);
    if (fchdir(folder) < 0)
        return -1;
    while (umount2(path_name(step->path), MNT_DETACH | UMOUNT_NOFOLLOW) == 0)
        continue;
    return errno == EINVAL || errno == ENOENT ? 0 : -1;
}

static int add_step(const struct root_builder *builder, const struct mount *step)
{
    if (step->kind == MOUNT_UNCOVER)
        return uncover(builder->root, step);
    return step->kind == MOUNT_TEXT ? add_text(builder->root, step) : attach(builder, step);
}

/* The jail does not show them, and only a mount namespace of our own lets us copy the host's. */
static int *open_sources(const struct mount *steps, size_t count)
{
    int *sources = arena_alloc(count * sizeof *sources);
    bool has_namespace = false;
    for (size_t i = 0; i < count; i++) {
        bool has_source = steps[i].kind == MOUNT_BIND && steps[i].source;
        if (has_source && !has_namespace && unshare(CLONE_NEWNS) < 0)
            return NULL;
        has_namespace |= has_source;
        sources[i] = has_source ? copy_tree(AT_FDCWD, steps[i].source,
                                            INERT | (steps[i].writable ? 0 : MOUNT_ATTR_RDONLY))
                                : -1;
        if (has_source && sources[i] < 0 && errno != ENOENT)
            return NULL;
    }
    return sources;
}

size_t jail_add_mounts(int mount_namespace, int root, const struct mount *steps, size_t count)
{
    AUTO_CLOSE owner = ioctl(mount_namespace, NS_GET_USERNS);
    const int *sources =
        owner < 0 || setns(owner, CLONE_NEWUSER) < 0 ? NULL : open_sources(steps, count);
    if (!sources || setns(mount_namespace, CLONE_NEWNS) < 0 || fchdir(root) < 0 || chroot(".") < 0)
        return 0;
    AUTO_CLOSE blanks = attach_blanks(root);
    size_t done = 0;
    while (blanks >= 0 && done < count &&
           add_step(&(struct root_builder){NULL, root, -1, blanks, sources[done]}, &steps[done]) ==
               0)
        done++;
    detach_blanks(blanks);
    return done;
}
