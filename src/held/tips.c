/*
 * The log of the commits that a repository's refs have pointed to. It says of each whether a jail
 * had processes when it was first seen, and is kept by repository, since worktrees share one.
 */
#include <fcntl.h>

#include "base/file.h"
#include "base/host.h"
#include "base/path.h"
#include "base/units.h"
#include "base/workspace_folder.h"
#include "git/refs.h"
#include "held/internal.h"

enum { BY_USER = 'u', BY_JAIL = 'j', UNREAD = '?' }; /* the first letter of a word in the log */
enum { MOST_REF_FILE_BYTES = 64 * MIB };

const char *commits_folder(void)
{
    return path_join(path_real(state_folder()), "commits");
}

struct ref_reader {
    const struct undo_store *store;
    const struct snapshot *snapshot;
    git_refs refs; /* named by their paths in the workspace */
    bool is_incomplete;
};

static void add_parsed(struct ref_reader *reader, const char *folder, const git_refs *parsed)
{
    FOR_EACH(ref, parsed)
        APPEND(&reader->refs, (struct git_ref){child_path(folder, ref->name), ref->value});
}

static void read_ref_file(struct ref_reader *reader, const struct node *node, const char *path)
{
    const char *name = path_name(path), *folder = path_parent(path);
    AUTO_BUFFER bytes = {0};
    git_refs parsed = {0};
    bool is_table = ends_with(name, ".ref") && equal(path_name(folder), "reftable");
    if (!is_table && !equal(name, "packed-refs") && !ends_with(name, "HEAD") &&
        !strstr(path, "/refs/"))
        return;
    reader->is_incomplete |=
        read_object(reader->store, &node->version, MOST_REF_FILE_BYTES, &bytes) < 0;
    if (is_table) {
        git_parse_reftable(bytes.data, bytes.size, &parsed);
    } else if (equal(name, "packed-refs")) {
        git_parse_packed_refs(buffer_text(&bytes), &parsed);
    } else {
        strings lines = split(buffer_text(&bytes), "\n"); /* FETCH_HEAD has many */
        FOR_EACH(line, &lines)
            APPEND(&parsed, (struct git_ref){name, starts_with(*line, "ref: ")
                                                       ? *line
                                                       : lower_case(arena_copy_n(
                                                             *line, strcspn(*line, " \t\r")))});
    }
    reader->is_incomplete |= parsed.count >= GIT_MOST_REFS;
    add_parsed(reader, is_table ? path_parent(folder) : folder, &parsed);
}

/* Dropping a stash makes the one before it the tip. Each line has the old ID, and then the new. */
static void read_stash_log(struct ref_reader *reader, const char *path)
{
    struct version version = version_at(reader->snapshot, path);
    strings lines = split(object_text(reader->store, &version, MOST_REF_FILE_BYTES) ?: "", "\n");
    FOR_EACH(line, &lines) {
        const char *id = *line + strcspn(*line, " ") + (strchr(*line, ' ') != NULL);
        APPEND(&reader->refs, (struct git_ref){path, arena_copy_n(id, strcspn(id, " "))});
    }
}

/* Children come sorted, so a later file overrides an earlier one, as it does for git. */
static void read_refs_in(struct ref_reader *reader, const struct node *folder, const char *path)
{
    for (uint32_t i = folder->first; i < folder->first + folder->count; i++) {
        const struct node *node = &reader->snapshot->nodes[i];
        const char *name = reader->snapshot->names + node->name, *child = child_path(path, name);
        bool is_bulk = (equal(name, "objects") || equal(name, "logs")) && !strstr(child, "/refs/");
        reader->is_incomplete |= !is_bulk && node->version.flags & UNLISTED;
        if (equal(name, "logs") && is_bulk)
            read_stash_log(reader, child_path(child, "refs/stash"));
        if (!S_ISDIR(node->version.mode))
            read_ref_file(reader, node, child);
        else if (!is_bulk)
            read_refs_in(reader, node, child);
    }
}

static struct ref_reader refs_in(const struct undo_store *store, const struct snapshot *snapshot,
                                 const char *git_folder)
{
    struct ref_reader reader = {store, snapshot};
    const struct node *folder = snapshot_find(snapshot, git_folder);
    if (folder)
        read_refs_in(&reader, folder, git_folder);
    return reader;
}

static const char *value_of(const git_refs *refs, const char *name)
{
    for (size_t i = refs->count; i--;)
        if (equal(refs->items[i].name, name) && !ends_with(refs->items[i].value, "/.invalid"))
            return refs->items[i].value;
    return "";
}

const char *head_in(const struct undo_store *store, const struct snapshot *snapshot,
                    const char *git_folder, const char *own_folder)
{
    git_refs refs = refs_in(store, snapshot, git_folder).refs;
    const char *value = value_of(&refs, child_path(own_folder, "HEAD"));
    if (starts_with(value, "ref: "))
        value = value_of(&refs, child_path(git_folder, value + strlen("ref: ")));
    return is_git_id(value) ? value : NULL;
}

struct log {
    strings words;
    struct map known;
};

static bool add_tip(struct log *log, const char *id, char by)
{
    if (!is_git_id(id) || map_find(&log->known, id))
        return false;
    map_put(&log->known, id, true);
    APPEND(&log->words, arena_format("%c%s", by, id));
    return true;
}

static int open_log(const struct undo_store *store, const char *git_folder)
{
    const char *path =
        path_join(commits_folder(), short_hash(host_path(&store->sides, git_folder)));
    return open_no_links(AT_FDCWD, path, O_RDWR | O_CREAT | O_APPEND, 0600);
}

void distrust_next_tips(const struct holder *holder, const char *git_folder)
{
    AUTO_CLOSE file = open_log(holder->store, git_folder);
    write_all(file, (char[]){UNREAD, '\0'}, 2);
}

/* Whatever a jail left has been logged when it ended, so what is new in the quiet time is the
 * user's. */
tips update_tips(const struct holder *holder, const char *git_folder, strings *made)
{
    const struct undo_store *store = holder->store;
    AUTO_CLOSE file = open_log(store, git_folder);
    struct snapshot quiet = snapshot_load(store->sides.lock, QUIET_SNAPSHOT);
    struct ref_reader before = refs_in(store, &quiet, git_folder),
                      now = refs_in(store, &store->now, git_folder);
    struct log log = {0};
    tips all = {0};
    if (read_words_up_to(file, &log.words, GIB) < 0)
        return all;
    size_t stored = log.words.count;
    FOR_EACH(word, &log.words)
        map_put(&log.known, *word + (**word != '\0'), true);
    bool was_unread = stored && *log.words.items[stored - 1] == UNREAD;
    FOR_EACH(ref, &before.refs)
        add_tip(&log, ref->value, was_unread ? BY_JAIL : BY_USER);
    FOR_EACH(ref, &now.refs)
        if (add_tip(&log, ref->value, BY_JAIL) &&
            (ends_with(ref->name, "/HEAD") || strstr(ref->name, "/refs/heads/")))
            APPEND(made, ref->value);
    if (now.is_incomplete && !(was_unread && log.words.count == stored))
        APPEND(&log.words, arena_format("%c", UNREAD));
    if (log.words.count > stored)
        write_words(file, &(strings){log.words.items + stored, log.words.count - stored});
    FOR_EACH(word, &log.words)
        if (**word != UNREAD)
            APPEND(&all, (struct tip){*word + (**word != '\0'), **word != BY_USER});
    return all;
}
