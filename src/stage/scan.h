/* What the walk of a stage (scan.c) and the verdict on one path (verdict.c) share. */
#pragma once

#include "stage/internal.h"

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

static inline int64_t changed_at_us(const struct stat *status)
{
    return status->st_ctim.tv_sec * 1000000 + status->st_ctim.tv_nsec / 1000;
}

static inline bool host_changed(const struct node *node)
{
    return changed_at_us(&node->status[HOST]) >= node->since_us;
}

/* Fills the node's base and fingerprints, and updates its other notes. */
enum verdict judge_node(const struct scan *scan, struct node *node);
