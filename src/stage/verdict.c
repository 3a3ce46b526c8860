/*
 * Compares one path's three versions: the stage's, the host's, and the base, which is what the host
 * held when a run first wrote it. A host file that changed during that run has no known base.
 */
#include <sys/xattr.h>

#include "base/file.h"
#include "base/host.h"
#include "base/text.h"
#include "stage/scan.h"

#define ORIGIN "user.overlay.origin"
#define UNKNOWN_BASE "unknown"

enum { CLOCK_TICK_US = 20000 }; /* file times can lag the clock by this much */

static bool was_copied_up(const struct scan *scan, const struct node *node)
{
    mode_t mode = node->status[STAGED].st_mode;
    AUTO_CLOSE fd =
        S_ISREG(mode) ? open_content(&scan->stage->sides, STAGED, node->path, mode) : -1;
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

/* The user may copy a staged change to the host to try it, and then restore the old file. That is
 * no conflict. */
static bool host_went_back(const struct scan *scan, const struct node *node)
{
    const char *first = json_get_text(scan->old_notes, note_key(NOTE_FIRST_BASE, node->path));
    return first && same_fingerprint(first, node->prints[HOST]);
}

enum verdict judge_node(const struct scan *scan, struct node *node)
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
