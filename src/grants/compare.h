/* The one comparison: are these grants within those? Each row of spec/table.c says how to tell. */
#pragma once

#include "grants/grants.h"
#include "spec/options.h"

struct excess {
    const struct option *option; /* NULL for a resolved path */
    const char *what;            /* such as "memory grew from 1G to 2G" */
};

typedef LIST(struct excess) excesses;

/*
 * What `inner` allows and `outer` does not; empty if it is within. Options are compared as they
 * were written. If both sides are resolved, so is the access to every path that either names.
 */
excesses grants_beyond(const struct grants *inner, const struct grants *outer);
