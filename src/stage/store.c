#include "stage/store.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/encode.h"
#include "base/file.h"
#include "base/host.h"
#include "base/path.h"
#include "base/text.h"
#include "base/units.h"
#include "base/workspace_folder.h"

const char *stages_folder(void)
{
    return path_real(path_join(state_folder(), "stages"));
}

const char *scratch_folder(void)
{
    return path_join(stages_folder(), "scratch");
}

const char *new_scratch_folder(void)
{
    return path_join(scratch_folder(), random_hex(12));
}

const char *stage_folder(const char *workspace, const char *name)
{
    return arena_format("%s/%s/%s", stages_folder(), short_hash(workspace),
                        is_plain_name(name) ? name : arena_format("+%s", short_hash(name)));
}

int lock_folder(const char *path, bool create, int64_t patience_ms)
{
    for (int64_t start = monotonic_us();;) {
        struct stat held, named;
        if (create && make_folders(path) < 0)
            return -1;
        int fd = open_no_links(AT_FDCWD, path, O_RDONLY | O_DIRECTORY, 0);
        if (fd < 0)
            return -1;
        int locked = flock(fd, LOCK_EX | LOCK_NB);
        /* It may have been discarded between the open and the lock. */
        if (locked == 0 && fstat(fd, &held) == 0 && stat(path, &named) == 0 &&
            held.st_ino == named.st_ino)
            return fd;
        close_fd(&fd);
        if (locked < 0 && (errno != EWOULDBLOCK || (monotonic_us() - start) / 1000 >= patience_ms))
            return -1;
        usleep(5000);
    }
}

int fail_to_lock(const char *name, struct error *error)
{
    if (errno != EWOULDBLOCK)
        return fail_errno(error, "cannot open stage \"%s\" in %s", name, stages_folder());
    error_set(error, "stage \"%s\" is in use", name);
    return with_hint(error, "wait for the run that holds it to end");
}

int read_description(int folder, struct stage *stage, struct error *error)
{
    AUTO_JSON *object = NULL;
    if (journal_read(folder, "stage.json", &object) < 0) {
        error_set_errno(error, "cannot read %s/stage.json", stage->sides.folder);
        return with_hint(error, "tsjail stage discard removes the stage");
    }
    if (json_get_int(object, "version") != STORE_VERSION || !json_get_text(object, "name") ||
        !json_get_text(object, "workspace")) {
        error_set(error, "%s is in a format that this tsjail does not know", stage->sides.folder);
        return with_hint(error, "use the version that made it, or discard the stage");
    }
    const char *name = hex_decode(json_get_text(object, "name")),
               *workspace = hex_decode(json_get_text(object, "workspace"));
    /* Threat: a reader of the stage that was taken over aims the next apply at another folder. */
    if (!equal(stage_folder(workspace, name), stage->sides.folder)) {
        error_set(error, "%s/stage.json describes another stage", stage->sides.folder);
        return with_hint(error, "tsjail stage discard removes the stage");
    }
    stage->name = name;
    stage->sides.workspace = workspace;
    stage->confirm_changes = json_get_bool(object, "confirm_changes");
    stage->guarded.globs = paths_from_json(json_get(object, "protected"));
    stage->guarded.paths = paths_from_json(json_get(object, "host_runs"));
    stage->hidden = paths_from_json(json_get(object, "hidden"));
    return 0;
}

int write_description(int folder, const struct stage *stage)
{
    AUTO_JSON *object = json_object_new_object();
    json_set_int(object, "version", STORE_VERSION);
    json_set_text(object, "name", hex_encode(stage->name, strlen(stage->name)));
    json_set_text(object, "workspace",
                  hex_encode(stage->sides.workspace, strlen(stage->sides.workspace)));
    json_set_bool(object, "confirm_changes", stage->confirm_changes);
    json_set(object, "protected", paths_as_json(&stage->guarded.globs));
    json_set(object, "host_runs", paths_as_json(&stage->guarded.paths));
    json_set(object, "hidden", paths_as_json(&stage->hidden));
    return journal_write(folder, "stage.json", json_line(object), true);
}

int open_roots(struct stage *stage, struct error *error)
{
    stage->sides.roots[STAGED] = open_no_links(stage->sides.lock, "upper", O_PATH | O_DIRECTORY, 0);
    stage->sides.roots[HOST] =
        open_no_links(AT_FDCWD, stage->sides.workspace, O_PATH | O_DIRECTORY, 0);
    if (stage->sides.roots[STAGED] < 0 || stage->sides.roots[HOST] < 0 ||
        restore_modes(&stage->sides) < 0)
        return fail_errno(error, "cannot open stage \"%s\" of %s", stage->name,
                          stage->sides.workspace);
    return 0;
}

void close_roots(struct stage *stage)
{
    close_fd(&stage->sides.roots[STAGED]);
    close_fd(&stage->sides.roots[HOST]);
}
