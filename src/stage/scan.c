/* Walks the upper layer beside the workspace: finds the changes, and keeps the notes on them. */
#include "stage/scan.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/encode.h"
#include "base/file.h"
#include "base/host.h"
#include "base/path.h"
#include "base/text.h"
#include "base/units.h"

enum { MOST_DEPTH = 256, LONGEST_PATH = 4000, MOST_PATHS = 1000000 };
#define OPAQUE "user.overlay.opaque"

const char *note_key(enum note note, const char *path)
{
    return arena_format("%c%s", note, hex_encode(path, strlen(path)));
}

static int load_notes(const struct stage *stage, json **notes)
{
    if (journal_read(stage->sides.lock, "bases.json", notes) < 0 && errno != ENOENT)
        return -1;
    *notes = *notes ?: json_object_new_object();
    errno = EBADMSG;
    return json_object_is_type(*notes, json_type_object) ? 0 : -1;
}

static bool run_just_wrote(const struct scan *scan, const struct node *node)
{
    return changed_at_us(&node->status[STAGED]) >= scan->run_began_us;
}

static void add_change(struct scan *scan, const struct node *node, bool conflict)
{
    mode_t staged = node->status[STAGED].st_mode;
    bool special = staged && !S_ISREG(staged) && !S_ISDIR(staged) && !S_ISLNK(staged);
    APPEND(scan->found, (struct change){node->path,
                                        {staged, node->status[HOST].st_mode},
                                        .prints = {node->prints[STAGED], node->prints[HOST]},
                                        conflict,
                                        .special = special});
}

/*
 * Turns a replaced folder into a plain one with a whiteout for each host entry, so that its paths
 * can leave the stage one by one. A run would see the same after every step.
 */
static int spell_out_opaque(const struct stage *stage, const char *path, int upper,
                            const strings *host_names)
{
    FOR_EACH(name, host_names) {
        struct stat status;
        const char *child = child_path(path, *name);
        if (mknodat(upper, *name, S_IFCHR, 0) == 0)
            continue;
        if (errno != EEXIST || status_of(&stage->sides, STAGED, child, &status) < 0)
            return -1;
        if (!S_ISDIR(status.st_mode))
            continue;
        if (loosen(&stage->sides, STAGED, child, status.st_mode) < 0)
            return -1;
        AUTO_CLOSE fd = open_no_links(upper, *name, O_RDONLY | O_DIRECTORY, 0);
        if (fd < 0 || fsetxattr(fd, OPAQUE, "y", 1, 0) < 0 ||
            set_mode(&stage->sides, STAGED, child, status.st_mode) < 0)
            return -1;
    }
    return fremovexattr(upper, OPAQUE);
}

static int list_host(const struct stage *stage, const struct node *node, strings *names)
{
    if (!S_ISDIR(node->status[HOST].st_mode))
        return 0;
    AUTO_CLOSE fd = open_no_links(stage->sides.roots[HOST], node->path, O_PATH | O_DIRECTORY, 0);
    return fd < 0 ? -1 : list_folder(fd, ".", names);
}

/* Returns whether the node hides the host's entries, or -1. */
static int list_children(const struct stage *stage, const struct node *node, strings *names)
{
    mode_t staged = node->status[STAGED].st_mode, host = node->status[HOST].st_mode;
    strings host_names = {0};
    char value = 0;
    if (S_ISDIR(host) && (host & 0500) != 0500)
        loosen(&stage->sides, HOST, node->path, host);
    if (!S_ISDIR(staged))
        return list_host(stage, node, names) < 0 ? -1 : 1;
    if (loosen(&stage->sides, STAGED, node->path, staged) < 0)
        return -1;
    AUTO_CLOSE fd =
        open_no_links(stage->sides.roots[STAGED], node->path, O_RDONLY | O_DIRECTORY, 0);
    bool opaque = fd >= 0 && node->depth && fgetxattr(fd, OPAQUE, &value, 1) == 1 && value == 'y';
    if (fd < 0 || (opaque && (list_host(stage, node, &host_names) < 0 ||
                              spell_out_opaque(stage, node->path, fd, &host_names) < 0)))
        return -1;
    return list_folder(fd, ".", names) < 0 ? -1 : opaque;
}

static int visit(struct scan *scan, struct node *node);

static int visit_children(struct scan *scan, const struct node *node)
{
    strings names = {0};
    struct node child = {.depth = node->depth + 1,
                         .since_us = node->since_us,
                         .covered = !S_ISDIR(node->status[STAGED].st_mode),
                         .parent_changed = node->status[HOST].st_mode ? host_changed(node)
                                                                      : node->parent_changed};
    child.parent_gone = !S_ISDIR(node->status[HOST].st_mode);
    int hides = list_children(scan->stage, node, &names);
    if (hides < 0)
        return fail_errno(scan->error, "cannot list %s", node->path);
    const char *key = note_key(NOTE_COVERED_SINCE, node->path);
    child.covered_before = node->covered_before || (hides && json_get(scan->old_notes, key));
    if (child.covered)
        json_set_int(scan->notes, key, child.since_us);
    FOR_EACH(name, &names) {
        child.path = child_path(node->path, *name);
        child.prints[STAGED] = NULL;
        if (visit(scan, &child) < 0)
            return -1;
    }
    return 0;
}

static bool prune(const struct stage *stage, const struct node *node)
{
    AUTO_CLOSE parent = node->depth ? open_parent(&stage->sides, STAGED, node->path) : -1;
    return parent >= 0 && unlinkat(parent, path_name(node->path),
                                   S_ISDIR(node->status[STAGED].st_mode) ? AT_REMOVEDIR : 0) == 0;
}

static int examine(struct scan *scan, struct node *node)
{
    struct stat *staged = &node->status[STAGED];
    if (node->depth > MOST_DEPTH || strlen(node->path) > LONGEST_PATH ||
        ++scan->paths > MOST_PATHS) {
        error_set(scan->error,
                  "the stage is over its limits: %d paths, %d folders deep, %d bytes a path",
                  MOST_PATHS, MOST_DEPTH, LONGEST_PATH);
        return with_hint(scan->error, "remove the excess in another run, or discard the stage");
    }
    if (status_of(&scan->stage->sides, STAGED, node->path, staged) < 0 ||
        status_of(&scan->stage->sides, HOST, node->path, &node->status[HOST]) < 0)
        return fail_errno(scan->error, "cannot examine %s", node->path);
    if (S_ISCHR(staged->st_mode) && staged->st_rdev == 0)
        staged->st_mode = 0;
    return 0;
}

/* A folder is copied into the stage with the first write below it, and its mode goes stale too. */
static enum verdict take_hosts_mode(const struct scan *scan, struct node *node)
{
    node->status[STAGED].st_mode = node->status[HOST].st_mode;
    node->base = node->prints[HOST];
    return set_mode(&scan->stage->sides, STAGED, node->path, node->status[HOST].st_mode) < 0
               ? UNREADABLE
               : SAME;
}

static int visit(struct scan *scan, struct node *node)
{
    if (examine(scan, node) < 0)
        return -1;
    bool staged_folder = S_ISDIR(node->status[STAGED].st_mode),
         host_folder = S_ISDIR(node->status[HOST].st_mode);
    enum verdict verdict = judge_node(scan, node);
    if (verdict == STALE && staged_folder && host_folder)
        verdict = take_hosts_mode(scan, node);
    if (verdict == UNREADABLE)
        return fail_errno(scan->error, "cannot read %s", node->path);
    size_t place = scan->found->count;
    if (verdict != SAME && (verdict != CHANGED || scan->purpose != SCAN_REFRESH))
        add_change(scan, node, verdict != CHANGED);
    if ((staged_folder || (host_folder && verdict != STALE)) && visit_children(scan, node) < 0)
        return -1;
    /* A file that is the same stays until apply, since make goes by the time that a run gave it. */
    bool idle_whiteout = !node->status[STAGED].st_mode && node->parent_gone;
    bool drop =
        verdict == STALE || (verdict == SAME && (scan->purpose == SCAN_PRUNE || idle_whiteout));
    if (!drop || !prune(scan->stage, node)) {
        json_set_text(scan->notes, note_key(NOTE_BASE, node->path), node->base);
        if (S_ISREG(node->status[STAGED].st_mode) && run_just_wrote(scan, node))
            APPEND(&scan->written, node->path);
        return 0;
    }
    json_object_object_del(scan->notes, note_key(NOTE_FIRST_BASE, node->path));
    if (verdict == STALE && scan->purpose == SCAN_REFRESH)
        scan->found->items[place].conflict = false;
    else if (verdict == STALE)
        scan->found->count = place;
    return 0;
}

/* An unreadable time counts as long ago. That can give false conflicts, but never overwrites the
 * host's work. */
static int64_t unrecorded_since(const struct stage *stage)
{
    char text[32];
    if (read_file_at(stage->sides.lock, "began", text, sizeof text) < 0 && errno == ENOENT)
        return wall_clock_us();
    return strtoll(text, NULL, 10);
}

static int save_notes(const struct scan *scan)
{
    const struct stage *stage = scan->stage;
    if (flush_paths(&stage->sides, STAGED, &scan->written) < 0 ||
        (!json_object_equal(scan->old_notes, scan->notes) &&
         journal_write(stage->sides.lock, "bases.json", json_line(scan->notes), true) < 0))
        return -1;
    unlinkat(stage->sides.lock, "began", 0);
    return 0;
}

int scan_stage(const struct stage *stage, enum scan_purpose purpose, changes *found,
               struct error *error)
{
    AUTO_JSON *old_notes = NULL;
    AUTO_JSON *notes = json_object_new_object();
    if (load_notes(stage, &old_notes) < 0)
        return fail_errno(error, "cannot read %s/bases.json", stage->sides.folder);
    struct stat began;
    struct scan scan = {stage, purpose, old_notes, notes, found, .error = error};
    scan.run_began_us =
        fstatat(stage->sides.lock, "began", &began, 0) < 0 ? NONE : changed_at_us(&began);
    int status = visit(&scan, &(struct node){".", .since_us = unrecorded_since(stage)});
    /* On a full disk the stage can still be read: `began` stays, for a later scan. */
    if (status == 0 && save_notes(&scan) < 0 && errno != ENOSPC && errno != EDQUOT)
        status = fail_errno(error, "cannot write in %s", stage->sides.folder);
    return restore_modes(&stage->sides) < 0
               ? fail_errno(error, "cannot write in %s", stage->sides.folder)
               : status;
}
