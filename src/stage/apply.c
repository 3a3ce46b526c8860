/* Chooses the changes to apply. Nothing leaves the stage before the workspace has them all. */
#include "base/file.h"
#include "base/text.h"
#include "changes/commit.h"
#include "changes/swap.h"
#include "stage/internal.h"

static const struct commit applying = {
    .verb = "apply",
    .done = "applied",
    .rival = "the host",
    .conflict_hint = "see tsjail stage status, then name the paths to apply, or discard",
    .stuck_hint = "tsjail stage status lists what is left to apply",
    .source = "the stage",
    .mode_bits = APPLIED_MODE_BITS,
    .tidy = prune_stage,
};

/* After a partial apply the same ID stays valid for the changes that are left, until the next run.
 */
static int check_reviewed(const struct stage *stage, const char *id, const char *reviewed,
                          struct error *error)
{
    char earlier[80];
    if (!reviewed || equal(reviewed, id) ||
        (read_file_at(stage->sides.lock, "reviewed", earlier, sizeof earlier) > 0 &&
         equal(reviewed, earlier)))
        return 0;
    error_set(error, "nothing was applied, because the changes are not those that were reviewed");
    return with_hint(error, "review them again");
}

int stage_plan_apply(const struct stage *stage, struct selection selection, const char *reviewed,
                     struct apply_plan *plan, struct error *error)
{
    struct review review;
    strings conflicts = {0};
    if (stage_review(stage, selection, &review, error) < 0)
        return -1;
    *plan = (struct apply_plan){.reviewed = reviewed, .incomplete = review.incomplete};
    FOR_EACH(change, &review.changes) {
        changes *list = change->held ? &plan->held : &plan->chosen;
        APPEND(list, *change);
        if (change->conflict && !change->held)
            APPEND(&conflicts, change->path);
    }
    return conflicts.count ? refuse_conflict(&applying, conflicts.items[0], conflicts.count, error)
                           : check_reviewed(stage, review.id, reviewed, error);
}

/* An approval or the copying may have taken minutes. Returns a path that has changed, or NULL. */
static const char *changed_meanwhile(const changes *chosen, const changes *now)
{
    size_t matched = 0;
    const char *removed = NULL;
    FOR_EACH(change, now) {
        bool is_next = matched < chosen->count && equal(change->path, chosen->items[matched].path);
        if (is_next ? change->conflict : removed && is_under(change->path, removed))
            return change->path;
        if (is_next && removes_folder(change) && !(removed && is_under(change->path, removed)))
            removed = change->path;
        matched += is_next;
    }
    return matched < chosen->count ? chosen->items[matched].path : NULL;
}

static int recheck(const struct commit *commit, struct error *error)
{
    changes now = {0};
    if (scan_stage(commit->context, SCAN_COMPARE, &now, error) < 0)
        return -1;
    const char *changed = changed_meanwhile(commit->chosen, &now);
    return changed ? refuse_conflict(commit, changed, 1, error) : 0;
}

/* If this fails, the stage only keeps copies of what the workspace now holds. */
void prune_stage(const void *stage)
{
    scan_stage(stage, SCAN_PRUNE, &(changes){0}, &(struct error){0});
}

int recover_stage(const struct stage *stage, struct error *error)
{
    return swaps_recover(&stage->sides, prune_stage, stage, error);
}

int stage_apply(const struct stage *stage, const struct apply_plan *plan, struct error *error)
{
    struct commit commit = applying;
    commit.sides = &stage->sides;
    commit.context = stage;
    commit.chosen = &plan->chosen;
    commit.recheck = recheck;
    if (plan->reviewed && journal_write(stage->sides.lock, "reviewed", plan->reviewed, false) < 0)
        return fail_to_commit(&commit, stage->sides.folder, error);
    return commit_changes(&commit, error);
}
