/* Reviewing, applying and discarding stages. */
#pragma once

#include "base/buffer.h"
#include "stage/store.h"

struct change {
    const char *path; /* within the workspace, which itself is "." */
    mode_t modes[2];  /* by side; 0 where absent */
    bool conflict;    /* the host changed it too */
    bool protected;
    bool special; /* a pipe, socket or device, which is never applied */
};
typedef LIST(struct change) changes;

struct stage_summary {
    const char *name, *workspace;
    bool in_use;
};
typedef LIST(struct stage_summary) stage_summaries;

struct apply_request {
    strings paths; /* within the workspace; none means all */
    bool include_protected;
};

struct apply_plan {
    changes chosen, held;
};

stage_summaries stage_list(void);
/* The nearest of `folder` and its parents that has this stage, or NULL. */
const char *stage_find_workspace(const char *folder, const char *name);

/* Holds the stage's lock, so no jail is writing to it, until stage_close. */
int stage_open(struct stage *stage, const char *workspace, const char *name, struct error *error);
void stage_close(struct stage *stage);
int stage_discard(const char *workspace, const char *name, struct error *error);

/* A folder comes before what it holds. */
int stage_changes(const struct stage *stage, changes *found, struct error *error);
const char *change_kind(const struct change *change);
/* Appends one change as a git patch: nothing for folders and for .git. */
int stage_diff(const struct stage *stage, const struct change *change, struct buffer *patch,
               struct error *error);

/* Fails on a conflict, and changes nothing. An approval belongs between these two. */
int stage_plan_apply(const struct stage *stage, struct apply_request request,
                     struct apply_plan *plan, struct error *error);
int stage_apply(const struct stage *stage, const struct apply_plan *plan, struct error *error);
