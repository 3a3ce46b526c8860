/* The folders on disk that take a run's writes to an overlaid workspace. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"
#include "base/map.h"

struct layer_request {
    const char *name;      /* of the stage; NULL for a scratch layer, which ends with the run */
    const char *workspace; /* absolute, and free of links */
    strings protected;     /* globs of paths that apply holds back, at any depth of the workspace */
    strings host_runs;     /* absolute paths that it holds back */
    strings hidden;       /* absolute globs of what the run can't read, and so no review may show */
    bool confirm_changes; /* applying the stage will need a yes */
    int64_t patience_ms;  /* for another run to let go of the stage; may be NONE */
};

struct layer {
    struct layer_request request;
    const char *upper, *work; /* absolute, and free of links */
    int lock;                 /* or -1; an flock, which the jail's init holds too */
    struct map shadowed;      /* the paths that a notice has named */
};

/* Makes the stage if it is new, and waits its turn. Its cost depends on the stage alone. */
int layer_begin(struct layer *layer, struct layer_request request, strings *notices,
                struct error *error);
/* Once the jail is dead. Does nothing if `lock` is -1. */
int layer_end(struct layer *layer, strings *notices, struct error *error);
