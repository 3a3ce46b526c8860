/* The workspace under --scratch and --stage: the host's folder below, the run's writes above. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/file.h"
#include "jail/steps.h"

static int make_scratch_folder(int root, const char *name, mode_t mode)
{
    return mkdirat(root, name, mode) < 0 ? -1 : open_no_links(root, name, O_PATH, 0);
}

int make_overlay(const struct launch *launch, int root, const char *workspace, unsigned attributes)
{
    struct stat status;
    AUTO_CLOSE lower = open_no_links(AT_FDCWD, workspace, O_PATH, 0);
    if (lower < 0 || fstat(lower, &status) < 0)
        return -1;
    AUTO_CLOSE upper = launch->upper ? open_no_links(AT_FDCWD, launch->upper, O_PATH, 0)
                                     : make_scratch_folder(root, SCRATCH_FOLDER "/upper",
                                                           (status.st_mode & 0777) | 0700);
    AUTO_CLOSE work = launch->work ? open_no_links(AT_FDCWD, launch->work, O_PATH, 0)
                                   : make_scratch_folder(root, SCRATCH_FOLDER "/work", 0700);
    if (upper < 0 || work < 0)
        return -1;
    /* By descriptor, so that no comma or colon in a path is taken for syntax. */
    char paths[3][32];
    const int layers[] = {lower, upper, work};
    for (size_t i = 0; i < COUNT(layers); i++)
        snprintf(paths[i], sizeof paths[i], "/proc/self/fd/%d", layers[i]);
    /* Without "volatile", unmounting syncs the whole file system. A stage syncs its own files. */
    const char *const settings[] = {"lowerdir", paths[0], "upperdir",  paths[1],
                                    "workdir",  paths[2], "userxattr", NULL,
                                    "volatile", NULL,     NULL};
    AUTO_CLOSE context = new_context("overlay", settings);
    int tree = context < 0 ? -1 : fsmount(context, FSMOUNT_CLOEXEC, attributes);
    if (tree >= 0 && launch->first.is_lasting &&
        channel_send(launch->channel, (struct message){MESSAGE_OVERLAY}, context, 0) < 0)
        close_fd(&tree);
    return tree;
}
