/*
 * Walks the upper layer beside the workspace. The first walk to meet a path notes its base: what
 * the host held. A host file whose ctime is later than the start of the run has no known base.
 */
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
#include "stage/parts.h"

enum { MOST_DEPTH = 256, LONGEST_PATH = 4000, MOST_PATHS = 1000000 };
enum { CLOCK_TICK_US = 20000 }; /* file times can lag the clock by this much */
#define OPAQUE "user.overlay.opaque"
#define ORIGIN "user.overlay.origin"
#define UNKNOWN_BASE "unknown"

struct scan {
    const struct stage *stage;
    enum scan_purpose purpose;
    json *old_notes, *notes;
    changes *found;
    size_t paths;
    int64_t run_began_us; /* by the file system's clock; NONE if all runs' writes have bases */
    strings written;      /* since then, and so perhaps not yet on disk */
    struct error *error;
};

struct node {
    const char *path;
    int depth;
    int64_t since_us;      /* host changes from then on were not seen by the run */
    bool covered;          /* a folder above it was deleted or replaced by a file */
    bool covered_before;   /* and an earlier scan has listed all that the host had there */
    bool parent_gone;      /* the host has no such folder */
    bool parent_changed;   /* on the host, since then */
    struct stat status[2]; /* by side; a whiteout has mode 0 */
    const char *base, *prints[2];
};

enum verdict {
    UNREADABLE = -1,
    SAME,  /* as on the host */
    STALE, /* no run changed it, but the host has since */
    CHANGED,
    CONFLICT,
};

const char *note_key(enum note note, const char *path)
{
    return arena_format("%c%s", note, hex_encode(path, strlen(path)));
}

static int load_notes(const struct stage *stage, json **notes)
{
    if (store_read(stage->lock, "bases.json", notes) < 0 && errno != ENOENT)
        return -1;
    *notes = *notes ?: json_object_new_object();
    errno = EBADMSG;
    return json_object_is_type(*notes, json_type_object) ? 0 : -1;
}

bool is_under(const char *path, const char *folder)
{
    return equal(folder, ".") || path_within(path, folder);
}

const char *child_path(const char *folder, const char *name)
{
    return equal(folder, ".") ? name : path_join(folder, name);
}

static int64_t changed_at_us(const struct stat *status)
{
    return status->st_ctim.tv_sec * 1000000 + status->st_ctim.tv_nsec / 1000;
}

static bool host_changed(const struct node *node)
{
    return changed_at_us(&node->status[HOST]) >= node->since_us;
}

static bool was_copied_up(const struct scan *scan, const struct node *node)
{
    mode_t mode = node->status[STAGED].st_mode;
    AUTO_CLOSE fd = S_ISREG(mode) ? open_content(scan->stage, STAGED, node->path, mode) : -1;
    return fd >= 0 && fgetxattr(fd, ORIGIN, NULL, 0) >= 0;
}

static bool raced_with_host(const struct scan *scan, const struct node *node)
{
    mode_t host = node->status[HOST].st_mode, staged = node->status[STAGED].st_mode;
    if (!host)
        return node->parent_changed && was_copied_up(scan, node);
    /* It is new, whatever its ctime: a folder that is moved in keeps those of its files. */
    if (node->covered_before)
        return true;
    /* A folder's ctime moves with its entries, which are judged one by one. */
    if (S_ISDIR(host) && (!S_ISDIR(staged) || !((host ^ staged) & 01777)))
        return false;
    return host_changed(node);
}

static const char *host_stamp(const struct node *node)
{
    const struct stat *host = &node->status[HOST];
    return S_ISREG(host->st_mode) && changed_at_us(host) < wall_clock_us() - CLOCK_TICK_US
               ? arena_format("%ju %jd.%ld", (uintmax_t)host->st_ino,
                              (intmax_t)host->st_ctim.tv_sec, host->st_ctim.tv_nsec)
               : NULL;
}

/* Fills `base` and the host's fingerprint. Around a run, a file that looks the same is not read. */
static int read_host(const struct scan *scan, struct node *node)
{
    const char *stamp = host_stamp(node), *stamp_key = note_key(NOTE_HOST_STAMP, node->path);
    node->base = json_get_text(scan->old_notes, note_key(NOTE_BASE, node->path));
    bool untouched = node->base && scan->purpose == SCAN_REFRESH &&
                     equal(stamp, json_get_text(scan->old_notes, stamp_key));
    node->prints[HOST] =
        untouched ? node->base
                  : fingerprint(scan->stage, HOST, node->path, node->status[HOST].st_mode);
    if (!node->prints[HOST])
        return -1;
    node->base = node->base ?: raced_with_host(scan, node) ? UNKNOWN_BASE : node->prints[HOST];
    if (stamp && same_fingerprint(node->base, node->prints[HOST]))
        json_set_text(scan->notes, stamp_key, stamp);
    return 0;
}

/* An interrupted apply of version 1 left a path absent, or a folder without its mode. */
static bool is_half_applied(const struct scan *scan, const struct node *node)
{
    mode_t host = node->status[HOST].st_mode;
    return json_get(scan->old_notes, note_key(NOTE_APPLYING, node->path)) &&
           (!host || (S_ISDIR(host) && S_ISDIR(node->status[STAGED].st_mode)));
}

static bool run_just_wrote(const struct scan *scan, const struct node *node)
{
    return changed_at_us(&node->status[STAGED]) >= scan->run_began_us;
}

/* A host that has taken a change over may only be trying it out, and go back to what it had. */
static bool host_went_back(const struct scan *scan, const struct node *node)
{
    const char *first = json_get_text(scan->old_notes, note_key(NOTE_FIRST_BASE, node->path));
    return first && same_fingerprint(first, node->prints[HOST]);
}

static enum verdict judge(const struct scan *scan, struct node *node)
{
    const char *first_key = note_key(NOTE_FIRST_BASE, node->path);
    if (read_host(scan, node) < 0)
        return UNREADABLE;
    const char *now = node->prints[HOST];
    bool host_holds_base = same_fingerprint(node->base, now) || is_half_applied(scan, node);
    if (json_get(scan->old_notes, first_key))
        json_set_text(scan->notes, first_key, json_get_text(scan->old_notes, first_key));
    if (host_holds_base)
        node->base = now;
    if (host_holds_base && scan->purpose == SCAN_REFRESH)
        return CHANGED; /* or the same: around a run, that makes no difference */
    node->prints[STAGED] =
        fingerprint(scan->stage, STAGED, node->path, node->status[STAGED].st_mode);
    if (!node->prints[STAGED])
        return UNREADABLE;
    if (same_fingerprint(node->prints[STAGED], now)) {
        if (!host_holds_base && scan->purpose != SCAN_PRUNE)
            json_set_text(scan->notes, first_key, node->base);
        node->base = now;
        return SAME;
    }
    if (host_holds_base)
        return CHANGED;
    if (!same_fingerprint(node->prints[STAGED], node->base))
        return CONFLICT;
    if (!host_went_back(scan, node))
        return node->covered ? CONFLICT : STALE;
    node->base = now;
    return CHANGED;
}

static void add_change(struct scan *scan, const struct node *node, bool conflict)
{
    mode_t staged = node->status[STAGED].st_mode;
    bool special = staged && !S_ISREG(staged) && !S_ISDIR(staged) && !S_ISLNK(staged);
    APPEND(scan->found, (struct change){node->path,
                                        {staged, node->status[HOST].st_mode},
                                        {node->prints[STAGED], node->prints[HOST]},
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
        if (errno != EEXIST || status_of(stage, STAGED, child, &status) < 0)
            return -1;
        if (!S_ISDIR(status.st_mode))
            continue;
        if (loosen(stage, STAGED, child, status.st_mode) < 0)
            return -1;
        AUTO_CLOSE fd = open_no_links(upper, *name, O_RDONLY | O_DIRECTORY, 0);
        if (fd < 0 || fsetxattr(fd, OPAQUE, "y", 1, 0) < 0 ||
            set_mode(stage, STAGED, child, status.st_mode) < 0)
            return -1;
    }
    return fremovexattr(upper, OPAQUE);
}

static int list_host(const struct stage *stage, const struct node *node, strings *names)
{
    if (!S_ISDIR(node->status[HOST].st_mode))
        return 0;
    AUTO_CLOSE fd = open_no_links(stage->roots[HOST], node->path, O_PATH | O_DIRECTORY, 0);
    return fd < 0 ? -1 : list_folder(fd, ".", names);
}

/* Returns whether the node hides the host's entries, or -1. */
static int list_children(const struct stage *stage, const struct node *node, strings *names)
{
    mode_t staged = node->status[STAGED].st_mode, host = node->status[HOST].st_mode;
    strings host_names = {0};
    char value = 0;
    if (S_ISDIR(host) && (host & 0500) != 0500)
        loosen(stage, HOST, node->path, host);
    if (!S_ISDIR(staged))
        return list_host(stage, node, names) < 0 ? -1 : 1;
    if (loosen(stage, STAGED, node->path, staged) < 0)
        return -1;
    AUTO_CLOSE fd = open_no_links(stage->roots[STAGED], node->path, O_RDONLY | O_DIRECTORY, 0);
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
    AUTO_CLOSE parent = node->depth ? open_parent(stage, STAGED, node->path) : -1;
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
    if (status_of(scan->stage, STAGED, node->path, staged) < 0 ||
        status_of(scan->stage, HOST, node->path, &node->status[HOST]) < 0)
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
    return set_mode(scan->stage, STAGED, node->path, node->status[HOST].st_mode) < 0 ? UNREADABLE
                                                                                     : SAME;
}

static int visit(struct scan *scan, struct node *node)
{
    if (examine(scan, node) < 0)
        return -1;
    bool staged_folder = S_ISDIR(node->status[STAGED].st_mode),
         host_folder = S_ISDIR(node->status[HOST].st_mode);
    enum verdict verdict = judge(scan, node);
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

/* An unreadable time counts as long ago, which makes conflicts and overwrites nothing. */
static int64_t unrecorded_since(const struct stage *stage)
{
    char text[32];
    if (read_file_at(stage->lock, "began", text, sizeof text) < 0 && errno == ENOENT)
        return wall_clock_us();
    return strtoll(text, NULL, 10);
}

static int save_notes(const struct scan *scan)
{
    const struct stage *stage = scan->stage;
    if (flush_paths(stage, STAGED, &scan->written) < 0 ||
        (!json_object_equal(scan->old_notes, scan->notes) &&
         store_write(stage->lock, "bases.json", json_line(scan->notes), true) < 0))
        return -1;
    unlinkat(stage->lock, "began", 0);
    return 0;
}

int scan_stage(const struct stage *stage, enum scan_purpose purpose, changes *found,
               struct error *error)
{
    AUTO_JSON *old_notes = NULL;
    AUTO_JSON *notes = json_object_new_object();
    if (load_notes(stage, &old_notes) < 0)
        return fail_errno(error, "cannot read %s/bases.json", stage->folder);
    struct stat began;
    struct scan scan = {stage, purpose, old_notes, notes, found, .error = error};
    scan.run_began_us = fstatat(stage->lock, "began", &began, 0) < 0 ? NONE : changed_at_us(&began);
    int status = visit(&scan, &(struct node){".", .since_us = unrecorded_since(stage)});
    /* On a full disk the stage can still be read. `began` stays, and a later scan keeps the notes.
     */
    if (status == 0 && save_notes(&scan) < 0 && errno != ENOSPC && errno != EDQUOT)
        status = fail_errno(error, "cannot write in %s", stage->folder);
    return restore_modes(stage) < 0 ? fail_errno(error, "cannot write in %s", stage->folder)
                                    : status;
}
