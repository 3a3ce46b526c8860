/* The one list of changes behind status, diff and apply, so that what is shown is what is done. */
#include <sha2.h>

#include "base/nearest.h"
#include "base/text.h"
#include "stage/internal.h"

enum { ID_DIGITS = 32 };

/* Returns false if there was too much to look at, so that some may have been missed. */
static bool mark_protected(const struct stage *stage, changes *all)
{
    struct judge judge = {&stage->sides, &stage->guarded};
    judge_ask_host(&judge, all);
    FOR_EACH(change, all) {
        change->hidden = change->modes[HOST] && is_hidden_by(&stage->hidden, change->path);
        change->protected =
            change->hidden || judge_change(&judge, change).kind ||
            is_forged_index(&stage->sides, STAGED, change->path, change->modes[STAGED]);
    }
    return !judge.incomplete;
}

/* A folder can't go while something in it stays. */
static bool must_hold(const changes *all, const struct change *change, bool include_protected)
{
    const struct change *end = removes_folder(change) ? all->items + all->count : change + 1;
    for (const struct change *at = change; at < end && is_under(at->path, change->path); at++)
        if (at->special || (at->protected && !include_protected))
            return true;
    return false;
}

static void mark_held(changes *all, bool include_protected)
{
    const char *blocked = NULL;
    FOR_EACH(change, all) {
        bool is_blocked = blocked && is_under(change->path, blocked);
        change->held = is_blocked || must_hold(all, change, include_protected);
        if (change->held && !is_blocked && (makes_folder(change) || change->special))
            blocked = change->path;
    }
}

static const char *review_id(const changes *all)
{
    SHA2_CTX context;
    char hash[SHA256_DIGEST_STRING_LENGTH];
    SHA256Init(&context);
    FOR_EACH(change, all) {
        const char *parts[] = {change->path, change->prints[STAGED],
                               fingerprint_meaning(change->prints[HOST]),
                               change->protected ? "protected" : ""};
        for (size_t i = 0; i < COUNT(parts); i++)
            SHA256Update(&context, (const uint8_t *)parts[i], strlen(parts[i]) + 1);
    }
    return arena_copy_n(SHA256End(&context, hash), ID_DIGITS);
}

static bool is_selected(const struct change *change, const strings *paths)
{
    FOR_EACH(path, paths)
        if (is_under(change->path, *path) ||
            (makes_folder(change) && is_under(*path, change->path)))
            return true;
    return !paths->count;
}

static int check_paths(const changes *all, const strings *paths, struct error *error)
{
    FOR_EACH(path, paths) {
        bool found = equal(*path, ".");
        FOR_EACH(change, all)
            found |= is_under(change->path, *path);
        if (!found) {
            strings changed = {0};
            FOR_EACH(change, all)
                APPEND(&changed, change->path);
            error_set(error, "the stage has no change at %s", *path);
            return with_suggestion(error, *path, &changed,
                                   "tsjail stage status lists those that are left");
        }
    }
    return 0;
}

int stage_review(const struct stage *stage, struct selection selection, struct review *review,
                 struct error *error)
{
    changes all = {0};
    if (scan_stage(stage, SCAN_COMPARE, &all, error) < 0 ||
        check_paths(&all, &selection.paths, error) < 0)
        return -1;
    bool complete = mark_protected(stage, &all);
    mark_held(&all, selection.include_protected);
    *review = (struct review){.id = review_id(&all), .incomplete = !complete};
    FOR_EACH(change, &all)
        if (is_selected(change, &selection.paths))
            APPEND(&review->changes, *change);
    return 0;
}
