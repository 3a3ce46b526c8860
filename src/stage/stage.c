#include "stage/stage.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/host.h"
#include "base/nearest.h"
#include "base/path.h"
#include "base/text.h"
#include "stage/internal.h"

enum { PATIENCE_MS = 1000 }; /* a killed run's jail takes a moment to let go */

static void summarise(const char *folder, stage_summaries *list)
{
    struct error error;
    struct stage stage = {.sides.folder = folder};
    AUTO_CLOSE fd = open_no_links(AT_FDCWD, folder, O_PATH | O_DIRECTORY, 0);
    if (fd < 0 || read_description(fd, &stage, &error) < 0)
        return;
    AUTO_CLOSE lock = lock_folder(folder, false, 0);
    APPEND(list, (struct stage_summary){stage.name, stage.sides.workspace, lock < 0});
}

stage_summaries stage_list(void)
{
    stage_summaries list = {0};
    strings groups = {0};
    list_folder(AT_FDCWD, stages_folder(), &groups);
    FOR_EACH(group, &groups) {
        strings names = {0};
        const char *folder = path_join(stages_folder(), *group);
        if (!equal(folder, scratch_folder()))
            list_folder(AT_FDCWD, folder, &names);
        FOR_EACH(name, &names)
            summarise(path_join(folder, *name), &list);
    }
    return list;
}

const char *stage_find_workspace(const char *folder, const char *name)
{
    for (; !path_exists(stage_folder(folder, name)); folder = path_parent(folder))
        if (equal(folder, path_parent(folder)))
            return NULL;
    return folder;
}

static int lock_stage(const char *workspace, const char *name, struct error *error)
{
    int lock = lock_folder(stage_folder(workspace, name), false, PATIENCE_MS);
    if (lock >= 0)
        return lock;
    if (errno != ENOENT)
        return fail_to_lock(name, error);
    strings names = {0};
    list_folder(AT_FDCWD, path_parent(stage_folder(workspace, name)), &names);
    error_set(error, "%s has no stage \"%s\"", workspace, name);
    return with_suggestion(error, name, &names,
                           "tsjail stage list shows each stage and its --workspace");
}

int stage_open(struct stage *stage, const char *workspace, const char *name, struct error *error)
{
    *stage = (struct stage){name, {workspace, stage_folder(workspace, name), .roots = {-1, -1}}};
    stage->sides.lock = lock_stage(workspace, name, error);
    if (stage->sides.lock >= 0 && read_description(stage->sides.lock, stage, error) == 0 &&
        open_roots(stage, error) == 0 && recover_stage(stage, error) == 0)
        return 0;
    stage_close(stage);
    return -1;
}

void stage_close(struct stage *stage)
{
    if (stage->sides.roots[STAGED] >= 0 && stage->sides.roots[HOST] >= 0)
        restore_modes(&stage->sides);
    close_roots(stage);
    close_fd(&stage->sides.lock);
}

int stage_discard(const char *workspace, const char *name, struct error *error)
{
    AUTO_CLOSE lock = lock_stage(workspace, name, error);
    if (lock < 0)
        return -1;
    /* An interrupted apply has left files in the workspace, which only its journal names. */
    struct stage stage = {name, {workspace, stage_folder(workspace, name), lock}};
    if (open_roots(&stage, error) == 0)
        recover_stage(&stage, error);
    close_roots(&stage);
    /* Moved first, so that half a stage can never be applied. */
    const char *doomed = new_scratch_folder();
    if (make_folders(scratch_folder()) < 0 || rename(stage_folder(workspace, name), doomed) < 0 ||
        remove_tree(AT_FDCWD, doomed) < 0)
        return fail_errno(error, "cannot remove stage \"%s\"", name);
    return 0;
}

static bool is_unused(const char *folder)
{
    strings names = {0};
    AUTO_CLOSE lock = lock_folder(folder, false, 0);
    if (lock < 0)
        return errno == ENOENT;
    return (list_folder(lock, "upper", &names) == 0 || errno == ENOENT) && !names.count;
}

const char *stage_claim(const char *workspace, const char *name, struct error *error)
{
    const char *claims = path_join(path_real(state_folder()), "claims");
    for (int number = 1;; number++) {
        const char *candidate = number == 1 ? name : arena_format("%s-%d", name, number);
        const char *folder = stage_folder(workspace, candidate);
        int claim = lock_folder(
            arena_format("%s/%s-%s", claims, path_name(path_parent(folder)), candidate), true, 0);
        if (claim < 0 && errno != EWOULDBLOCK) {
            error_set_errno(error, "cannot claim a stage in %s", claims);
            return NULL;
        }
        if (claim >= 0 && is_unused(folder))
            return candidate; /* the claim stays open */
        close_fd(&claim);
    }
}

static void hide_within(struct stage *stage, const char *glob)
{
    if (path_within(glob, stage->sides.workspace) && !equal(glob, stage->sides.workspace))
        strings_add_once(&stage->hidden, path_relative(glob, stage->sides.workspace));
}

void stage_hide(struct stage *stage, const char *absolute_glob)
{
    strings paths = path_expand_all(absolute_glob, NULL);
    hide_within(stage, path_real(absolute_glob));
    FOR_EACH(path, &paths)
        hide_within(stage, path_real(*path));
}
