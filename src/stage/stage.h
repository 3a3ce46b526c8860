/* Reviewing, applying and discarding stages. */
#pragma once

#include "base/buffer.h"
#include "stage/store.h"

struct stage_summary {
    const char *name, *workspace;
    bool in_use;
};
typedef LIST(struct stage_summary) stage_summaries;

/* What status, diff and apply are asked about. The same request gets the same changes from each. */
struct selection {
    strings paths; /* within the workspace; none means all */
    bool include_protected;
};

#define REVIEW_LINE "to apply exactly this, pass --reviewed "

struct review {
    changes changes; /* a folder comes before what it holds */
    const char *id;  /* a digest of all the stage's changes, whichever were selected */
    bool incomplete; /* there was too much to look at to find every protected path */
};

struct apply_plan {
    changes chosen, held;
    const char *reviewed; /* the ID that it is tied to, or NULL */
    bool incomplete;      /* as in a review */
};

stage_summaries stage_list(void);
/* The nearest of `folder` and its parents that has this stage, or NULL. */
const char *stage_find_workspace(const char *folder, const char *name);

/* Holds the stage's lock, so no jail is writing to it, until stage_close. */
int stage_open(struct stage *stage, const char *workspace, const char *name, struct error *error);
void stage_close(struct stage *stage);
int stage_discard(const char *workspace, const char *name, struct error *error);

/* Returns a name, starting from this one, that has no changes and no other claim while we live. */
const char *stage_claim(const char *workspace, const char *name, struct error *error);
void stage_hide(struct stage *stage, const char *absolute_glob);

int stage_review(const struct stage *stage, struct selection selection, struct review *review,
                 struct error *error);

/*
 * Fails on a conflict, or if `reviewed` (which may be NULL) is not the stage's ID. It changes
 * nothing. An approval belongs between these two.
 */
int stage_plan_apply(const struct stage *stage, struct selection selection, const char *reviewed,
                     struct apply_plan *plan, struct error *error);
int stage_apply(const struct stage *stage, const struct apply_plan *plan, struct error *error);
