#include "stage/layer.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/escape.h"
#include "base/file.h"
#include "base/host.h"
#include "base/path.h"
#include "base/text.h"
#include "confine/confine.h"
#include "stage/internal.h"

/* A layer that nobody holds was left by a killed run, or by a discard that was cut short. */
static void sweep_scratch(void)
{
    strings names = {0};
    list_folder(AT_FDCWD, scratch_folder(), &names);
    FOR_EACH(name, &names) {
        const char *path = path_join(scratch_folder(), *name);
        AUTO_CLOSE lock = lock_folder(path, false, 0);
        if (lock >= 0)
            remove_tree(AT_FDCWD, path);
    }
}

static int lock_new_scratch(const char **folder)
{
    int lock = -1;
    /* Another run's sweep can take the folder before it is locked. */
    for (int tries = 0; lock < 0 && tries < 8; tries++) {
        *folder = new_scratch_folder();
        lock = lock_folder(*folder, true, 0);
    }
    return lock;
}

static int make_layer_folders(const struct stage *stage)
{
    struct stat workspace;
    /* A volatile overlay leaves a mark in its work folder, which would stop the next mount. */
    if (stat(stage->sides.workspace, &workspace) < 0 ||
        remove_tree(stage->sides.lock, "work") < 0 || mkdirat(stage->sides.lock, "work", 0700) < 0)
        return -1;
    if (faccessat(stage->sides.lock, "upper", F_OK, 0) == 0)
        return 0;
    if ((mkdirat(stage->sides.lock, "fresh", 0700) < 0 && errno != EEXIST) ||
        fchmodat(stage->sides.lock, "fresh", workspace.st_mode & 01777, 0) < 0)
        return -1;
    return renameat(stage->sides.lock, "fresh", stage->sides.lock, "upper");
}

static size_t count_guards(const struct stage *stage)
{
    return stage->guarded.globs.count + stage->guarded.paths.count + stage->hidden.count +
           stage->confirm_changes;
}

/* A path that any run protected stays protected. */
static int describe(struct stage *stage, const struct layer_request *request, struct error *error)
{
    bool is_new = faccessat(stage->sides.lock, "stage.json", F_OK, 0) < 0;
    if (!is_new && read_description(stage->sides.lock, stage, error) < 0)
        return -1;
    size_t known = count_guards(stage);
    stage->confirm_changes |= request->confirm_changes;
    FOR_EACH(glob, &request->protected)
        strings_add_once(&stage->guarded.globs, *glob);
    FOR_EACH(path, &request->host_runs)
        if (path_within(*path, stage->sides.workspace) && !equal(*path, stage->sides.workspace))
            strings_add_once(&stage->guarded.paths, path_relative(*path, stage->sides.workspace));
    FOR_EACH(glob, &request->hidden)
        stage_hide(stage, *glob);
    if ((is_new || count_guards(stage) > known) && write_description(stage->sides.lock, stage) < 0)
        return fail_errno(error, "cannot write in %s", stage->sides.folder);
    return 0;
}

struct refresh {
    const struct stage *stage;
    bool after_run;
};

/* Returns an error message or "", and then the paths where a run sees an older version than the
 * host's. */
static strings scan_for_stale_paths(void *context)
{
    const struct refresh *asked = context;
    struct error error;
    changes found = {0};
    strings answer = {0};
    APPEND(&answer, scan_stage(asked->stage, SCAN_REFRESH, &found, &error) < 0
                        ? arena_copy(error.message)
                        : "");
    FOR_EACH(change, &found)
        if (change->conflict || asked->after_run)
            APPEND(&answer, change->path);
    return answer;
}

/* The scan reads what a command wrote, so a helper does it that can write only to the stage. */
static strings scan_confined(const struct stage *stage, bool after_run)
{
    strings answer = {0};
    struct confined_task task = {"stage.bpf", .run = scan_for_stale_paths,
                                 &(struct refresh){stage, after_run}};
    APPEND(&task.writable, stage->sides.folder);
    APPEND(&task.kept_fds, stage->sides.lock);
    APPEND(&task.kept_fds, stage->sides.roots[STAGED]);
    APPEND(&task.kept_fds, stage->sides.roots[HOST]);
    if (run_confined(&task, &answer) < 0 || !answer.count)
        APPEND(&answer, "the process that scans it failed");
    return answer;
}

/*
 * Drops the stage's copies of files that only the host has changed, and says where a run sees an
 * older version than the host has. If it fails, `began` stays, and the next scan does the work.
 */
static void refresh(struct layer *layer, const struct stage *stage, bool after_run,
                    strings *notices)
{
    strings answer = scan_confined(stage, after_run), paths = {0};
    if (*answer.items[0])
        APPEND(notices,
               arena_format("the stage may hide newer files of the host: %s", answer.items[0]));
    for (const char **path = answer.items + 1; *path; path++)
        if (!map_get(&layer->shadowed, *path, strlen(*path))) {
            map_set(&layer->shadowed, *path, strlen(*path), true);
            APPEND(&paths, *path);
        }
    if (paths.count)
        APPEND(notices,
               arena_format("the host has a newer %s%s, which the stage shadows in this run: see "
                            "tsjail stage status %s",
                            paths.items[0], and_more(paths.count), shell_quoted(stage->name)));
}

static int prepare(struct layer *layer, struct stage *stage, strings *notices, struct error *error)
{
    if (stage->name && describe(stage, &layer->request, error) < 0)
        return -1;
    if (make_layer_folders(stage) < 0)
        return fail_errno(error, "cannot make a layer in %s", stage->sides.folder);
    if (!stage->name)
        return 0;
    int status = open_roots(stage, error) < 0 ? -1 : recover_stage(stage, error);
    if (status == 0)
        refresh(layer, stage, false, notices);
    close_roots(stage);
    if (unlinkat(stage->sides.lock, "reviewed", 0) < 0 && errno != ENOENT)
        return fail_errno(error, "cannot write in %s", stage->sides.folder);
    /* If a killed run left its start time, that is kept, since its writes have not been scanned
     * yet. */
    if (status == 0 && faccessat(stage->sides.lock, "began", F_OK, 0) < 0 &&
        journal_write(stage->sides.lock, "began", arena_format("%" PRId64 "\n", wall_clock_us()),
                      false) < 0)
        return fail_errno(error, "cannot write in %s", stage->sides.folder);
    return status;
}

int layer_begin(struct layer *layer, struct layer_request request, strings *notices,
                struct error *error)
{
    struct stage stage = {request.name, {request.workspace}};
    *layer = (struct layer){request, .lock = -1};
    if (path_within(stages_folder(), request.workspace) ||
        path_within(request.workspace, stages_folder())) {
        error_set(error, "the workspace overlaps %s, where its writes would be kept",
                  stages_folder());
        return with_hint(error, "choose a narrower --workspace, or set XDG_STATE_HOME outside it");
    }
    if (request.name)
        stage.sides.folder = stage_folder(request.workspace, request.name);
    stage.sides.lock = request.name ? lock_folder(stage.sides.folder, true, request.patience_ms)
                                    : lock_new_scratch(&stage.sides.folder);
    if (stage.sides.lock < 0)
        return fail_to_lock(request.name ?: "scratch", error);
    if (prepare(layer, &stage, notices, error) < 0) {
        close_fd(&stage.sides.lock);
        return -1;
    }
    layer->lock = stage.sides.lock;
    layer->upper = path_join(stage.sides.folder, "upper");
    layer->work = path_join(stage.sides.folder, "work");
    return 0;
}

static void record_bases(struct layer *layer, strings *notices)
{
    struct stage stage = {layer->request.name,
                          {layer->request.workspace, path_parent(layer->upper), layer->lock}};
    if (open_roots(&stage, &(struct error){0}) == 0)
        refresh(layer, &stage, true, notices);
    close_roots(&stage);
}

int layer_end(struct layer *layer, strings *notices, struct error *error)
{
    int status = 0;
    if (layer->lock < 0)
        return 0;
    if (layer->request.name)
        record_bases(layer, notices);
    else if (remove_tree(AT_FDCWD, path_parent(layer->upper)) < 0)
        status = fail_errno(error, "cannot remove %s", path_parent(layer->upper));
    close_fd(&layer->lock);
    sweep_scratch();
    return status;
}
