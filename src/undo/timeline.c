/* The history that an undo plays back, with each change in it once. */
#include "undo/internal.h"

struct history {
    const struct undo_store *store;
    records all;
    struct map stepped; /* the IDs of runs whose changes are in steps */
    struct map chosen;
};

static bool is_chosen(const struct history *history, const struct record *record)
{
    strings runs = runs_of(record);
    FOR_EACH(id, &runs)
        if (map_find(&history->chosen, *id))
            return true;
    return false;
}

static bool has_work_to_undo(const struct history *history, const struct record *record)
{
    edits list = {0};
    record_read(history->store, record, &list, &(struct error){0});
    FOR_EACH(edit, &list)
        if (!edit->trivial && !(edit->before.flags & SKIPPED))
            return true;
    return false;
}

/* The runs that shared a step with the chosen ones, or with one another. */
static strings find_companions(struct history history, const strings *chosen)
{
    strings found = {0};
    history.chosen = (struct map){0};
    FOR_EACH(id, chosen)
        map_put(&history.chosen, *id, true);
    for (size_t known = SIZE_MAX; known != found.count;) {
        known = found.count;
        FOR_EACH(record, &history.all) {
            strings runs = is_chosen(&history, record) ? runs_of(record) : (strings){0};
            FOR_EACH(id, &runs)
                if (!map_find(&history.chosen, *id) && has_work_to_undo(&history, record)) {
                    map_put(&history.chosen, *id, true);
                    APPEND(&found, *id);
                }
        }
    }
    return found;
}

static int check_none_is_left(const struct history *history, const struct undo_plan *plan,
                              struct error *error)
{
    strings others = find_companions(*history, &plan->runs);
    if (!others.count)
        return 0;
    error_set(error,
              "nothing was undone, because %s ran beside others, whose changes can't be told "
              "from its own: %s",
              plan->runs.items[0], join(&others, ", "));
    FOR_EACH(id, &others)
        if (is_locked_at(history->store->sides.lock, arena_format("running/%s", *id)))
            return with_hint(error,
                             "wait for %s to end and undo them together, or add --force to "
                             "take back all that changed during this run",
                             *id);
    APPEND_ALL(&others, &plan->runs);
    strings_sort(&others);
    if (others.count > 8)
        return with_hint(error, "undo them together: tsjail undo --since %s", others.items[0]);
    return with_hint(error, "undo them together: tsjail undo %s", join(&others, " "));
}

/* Version 1 kept no steps, so the order of the changes of its overlapping runs is unknown. */
static int check_order_is_known(const struct history *history, struct error *error)
{
    const struct record *earlier = NULL;
    FOR_EACH(record, &history->all) {
        if ((record->kind != RECORD_RUN && record->kind != RECORD_LATE) ||
            map_find(&history->stepped, record->id) || !is_chosen(history, record))
            continue;
        if (earlier && strcmp(record->started, record_ended(earlier)) < 0) {
            error_set(error,
                      "nothing was undone, because %s and %s overlap, and an older tsjail "
                      "did not record the order of their changes",
                      earlier->id, record->id);
            return with_hint(error, "check each with tsjail undo diff, and undo one at a time");
        }
        earlier = record;
    }
    return 0;
}

static int check_is_whole(const struct history *history, const strings *runs, struct error *error)
{
    FOR_EACH(id, runs)
        if (map_find(&history->stepped, *id) && is_past_horizon(history->store, *id))
            return fail(error, "part of the record of %s was dropped to make room", *id);
    return 0;
}

static struct history read_history(const struct undo_store *store, const strings *chosen)
{
    struct history history = {store, all_records(store)};
    FOR_EACH(id, chosen)
        map_put(&history.chosen, *id, true);
    FOR_EACH(record, &history.all) {
        strings runs = record->kind == RECORD_STEP ? runs_of(record) : (strings){0};
        FOR_EACH(id, &runs)
            map_put(&history.stepped, *id, true);
    }
    return history;
}

int load_timeline(const struct undo_store *store, struct undo_plan *plan, timeline *segments,
                  struct error *error)
{
    struct history history = read_history(store, &plan->runs);
    if (check_is_whole(&history, &plan->runs, error) < 0 ||
        (!plan->forced && (check_none_is_left(&history, plan, error) < 0 ||
                           check_order_is_known(&history, error) < 0)))
        return -1;
    FOR_EACH(record, &history.all) {
        struct segment segment = {.is_chosen = is_chosen(&history, record),
                                  .is_undo = record->kind == RECORD_UNDO};
        if (segment.is_chosen && record->kind == RECORD_LATE)
            APPEND(&plan->late, record->id);
        if (map_find(&history.stepped, record->id) || (!segment.is_chosen && !segments->count))
            continue;
        if (record_read(store, record, &segment.list, error) < 0 && segment.is_chosen)
            return -1;
        APPEND(segments, segment);
    }
    return 0;
}
