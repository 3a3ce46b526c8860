/*
 * The records. Each is a file of words (base/file.h): the header below, and then for each edit its
 * path, its flags, and its versions before and after. Its name starts with the time of its end.
 */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "base/host.h"
#include "base/nearest.h"
#include "base/path.h"
#include "base/units.h"
#include "undo/internal.h"

#define RECORD_VERSION "2" /* version 1 has no SESSION */

enum { VERSION, ID, KIND, STARTED, CHANGE_COUNT, COMMAND, SESSION, HEADER_WORDS };
enum { PATH, FLAGS, BEFORE, AFTER };
enum { MOST_HEADER_BYTES = 16384, MOST_UNCHANGED_BYTES = 256 << 10 };

const char *const record_kinds[RECORD_KINDS] = {"run", "late", "undo", "between", "step"};

static const char *version_text(const struct version *version)
{
    return arena_format("%" PRIo32 " %" PRIu32 " %" PRIu64 " %" PRId64 " %" PRId64 " %s",
                        version->mode, version->flags, version->inode, version->changed_ns,
                        version->size, version->object);
}

static struct version parse_version(const char *text)
{
    struct version version = {0};
    char *rest;
    version.mode = (uint32_t)strtoul(text, &rest, 8);
    version.flags = (uint32_t)strtoul(rest, &rest, 10);
    version.inode = strtoull(rest, &rest, 10);
    version.changed_ns = strtoll(rest, &rest, 10);
    version.size = strtoll(rest, &rest, 10);
    strncpy(version.object, rest + (*rest == ' '), OBJECT_DIGITS);
    return version;
}

void append_edit_words(strings *words, const struct edit *edit)
{
    APPEND(words, edit->path);
    APPEND(words, arena_format("%s%s%s", edit->trivial ? "trivial" : "",
                               edit->hidden ? "hidden" : "", edit->adopted ? "adopted" : ""));
    APPEND(words, version_text(&edit->before));
    APPEND(words, version_text(&edit->after));
}

struct edit edit_from_words(const char *const *words)
{
    const char *flags = words[FLAGS];
    return (struct edit){words[PATH],
                         parse_version(words[BEFORE]),
                         parse_version(words[AFTER]),
                         strstr(flags, "hidden"),
                         strstr(flags, "trivial"),
                         strstr(flags, "adopted")};
}

static size_t header_words(const char *version)
{
    return equal(version, "1") ? SESSION : HEADER_WORDS;
}

static const char *record_path(const struct record *record)
{
    return path_join("records", record->file);
}

/* Never before the last record's end, though the clock be set back. */
int64_t store_clock_us(const struct undo_store *store)
{
    strings names = {0};
    list_folder(store->sides.lock, "records", &names);
    int64_t time = wall_clock_us(),
            last = names.count ? strtoll(names.items[names.count - 1], NULL, 16) : 0;
    return time > last ? time : last + 1;
}

const char *new_record_name(const struct undo_store *store, const char *id)
{
    return arena_format("%016" PRIx64 "-%s", store_clock_us(store), id);
}

const char *record_ended(const struct record *record)
{
    return format_time(strtoll(record->file, NULL, 16) / 1000);
}

int record_write(const struct undo_store *store, struct record *record, const edits *list)
{
    strings words = {0};
    int64_t count = 0;
    FOR_EACH(edit, list)
        count += !edit->trivial;
    const char *header[] = {RECORD_VERSION,  record->id,          record_kinds[record->kind],
                            record->started, format_count(count), record->command,
                            record->session};
    for (size_t i = 0; i < HEADER_WORDS; i++)
        APPEND(&words, header[i]);
    FOR_EACH(edit, list)
        append_edit_words(&words, edit);
    record->file = record->file ?: new_record_name(store, record->id);
    return write_words_at(store->sides.lock, record_path(record), &words);
}

bool edits_of_record(const strings *words, edits *list)
{
    size_t at = header_words(words->count ? words->items[VERSION] : "");
    for (; at + EDIT_WORDS <= words->count; at += EDIT_WORDS)
        APPEND(list, edit_from_words(words->items + at));
    return at == words->count;
}

int record_read(const struct undo_store *store, const struct record *record, edits *list,
                struct error *error)
{
    strings words = {0};
    if (read_words_at(store->sides.lock, record_path(record), &words) < 0)
        return fail_errno(error, "cannot read the record of %s", record->id);
    if (edits_of_record(&words, list) && (int64_t)list->count >= record->change_count)
        return 0;
    return fail(error, "the record of %s was cut short, as by a power failure", record->id);
}

void record_remove(const struct undo_store *store, const struct record *record)
{
    unlinkat(store->sides.lock, record_path(record), 0);
}

static bool read_header(const struct undo_store *store, struct record *record)
{
    char text[MOST_HEADER_BYTES];
    const char *words[HEADER_WORDS] = {"", [SESSION] = ""}, *at = text;
    ssize_t size = read_file_at(store->sides.lock, record_path(record), text, sizeof text);
    for (size_t i = 0; i < header_words(words[VERSION]); i++, at += strlen(at) + 1) {
        if (at >= text + size)
            return false;
        words[i] = arena_copy(at);
    }
    *record = (struct record){record->file,
                              words[ID],
                              words[STARTED],
                              words[COMMAND],
                              .session = words[SESSION],
                              strtoll(words[CHANGE_COUNT], NULL, 10)};
    while (record->kind < RECORD_KINDS && !equal(record_kinds[record->kind], words[KIND]))
        record->kind++;
    return (equal(words[VERSION], RECORD_VERSION) || equal(words[VERSION], "1")) &&
           record->kind < RECORD_KINDS;
}

records all_records(const struct undo_store *store)
{
    records found = {0};
    strings names = {0};
    list_folder(store->sides.lock, "records", &names);
    FOR_EACH(name, &names) {
        struct record record = {*name};
        if (read_header(store, &record))
            APPEND(&found, record);
    }
    return found;
}

records undo_records(const struct undo_store *store, const char *session)
{
    records all = all_records(store), found = {0};
    FOR_EACH(record, &all)
        if (record->kind != RECORD_STEP &&
            (!session || equal(*record->session ? record->session : "default", session)))
            APPEND(&found, *record);
    return found;
}

strings runs_of(const struct record *record)
{
    return split(record->kind == RECORD_STEP ? record->command : record->id, " ");
}

void note_unchanged(const struct undo_store *store, const char *id)
{
    int folder = store->sides.lock;
    AUTO_CLOSE file = open_no_links(folder, "unchanged", O_WRONLY | O_CREAT | O_APPEND, 0600);
    if (write_all(file, id, strlen(id) + 1) == 0 && lseek(file, 0, SEEK_END) > MOST_UNCHANGED_BYTES)
        renameat(folder, "unchanged", folder, "unchanged-before");
}

static bool changed_nothing(const struct undo_store *store, const char *id)
{
    strings ids = {0};
    read_words_at(store->sides.lock, "unchanged", &ids);
    read_words_at(store->sides.lock, "unchanged-before", &ids);
    return strings_contain(&ids, id);
}

static int refuse_run(const struct undo_store *store, const records *all, const char *run,
                      struct error *error)
{
    strings ids = {0};
    if (is_plain_name(run) && is_locked_at(store->sides.lock, path_join("running", run))) {
        error_set(error, "the run %s has not ended", run);
        return with_hint(error,
                         "wait for it, or end it; a lasting shell is one run until it is stopped");
    }
    FOR_EACH(record, all)
        APPEND(&ids, record->id);
    error_set(error, "%s has no record of a run \"%s\"", store->sides.workspace, run);
    return with_suggestion(error, run, &ids, "tsjail undo list shows what can be undone");
}

static int refuse_last(const struct undo_store *store, const char *session, struct error *error)
{
    strings running = {0};
    list_folder(store->sides.lock, "running", &running);
    FOR_EACH(id, &running)
        if (is_locked_at(store->sides.lock, path_join("running", *id)))
            return refuse_run(store, &(records){0}, *id, error);
    if (!session)
        return fail(error, "no run under --undo has changed %s", store->sides.workspace);
    error_set(error, "no run of the session \"%s\" has changed %s", session,
              store->sides.workspace);
    return with_hint(error, "tsjail undo list --session '' shows the runs of all sessions");
}

int undo_find(const struct undo_store *store, const char *run, const char *session,
              struct record *found, struct error *error)
{
    bool is_last = equal(run, "last");
    records all = undo_records(store, is_last ? session : NULL);
    *found = (struct record){.id = run, .session = ""};
    FOR_EACH(record, &all)
        if (is_last ? record->kind != RECORD_BETWEEN : equal(record->id, run))
            *found = *record;
    if (found->file || changed_nothing(store, run))
        return 0;
    return is_last ? refuse_last(store, session, error) : refuse_run(store, &all, run, error);
}

/* IDs sort by the time of their start. */
bool is_past_horizon(const struct undo_store *store, const char *id)
{
    strings horizon = {0};
    return read_words_at(store->sides.lock, "horizon", &horizon) == 0 && horizon.count &&
           strcmp(id, horizon.items[0]) <= 0;
}

int undo_choose_since(const struct undo_store *store, const char *id, struct undo_plan *plan,
                      struct error *error)
{
    records all = all_records(store);
    if (is_past_horizon(store, id)) {
        error_set(error, "the records of some runs since %s were dropped to make room", id);
        return with_hint(error, "tsjail undo list shows what is left");
    }
    FOR_EACH(record, &all) {
        strings runs = record->kind == RECORD_BETWEEN ? (strings){0} : runs_of(record);
        FOR_EACH(run, &runs)
            if (strcmp(*run, id) >= 0 &&
                !is_locked_at(store->sides.lock, path_join("running", *run)))
                strings_add_once(&plan->runs, *run);
    }
    return 0;
}
