/* What the recorder tells its supervisor. */
#include <unistd.h>

#include "base/file.h"
#include "base/units.h"
#include "recorder/internal.h"

enum { MOST_LISTED = 1000 };

static void add_item(strings *words, char tag, const char *path, const char *text, bool undoable)
{
    APPEND(words, arena_format("%c%s", tag, path));
    APPEND(words, text);
    APPEND(words, undoable ? "yes" : "");
}

/* Returns how many it left out. */
static int64_t add_changes(strings *words, const struct sides *sides, const edits *list)
{
    int64_t count = 0;
    for (int in_git = false; in_git <= true; in_git++)
        FOR_EACH(edit, list) {
            struct change change = {
                .modes = {[STAGED] = edit->after.mode, [HOST] = edit->before.mode}};
            if (!edit->trivial && (git_folder_of(edit->path) != NULL) == in_git &&
                ++count <= MOST_LISTED)
                add_item(words, CHANGE_TAG, shown_path(sides, edit->path), change_kind(&change),
                         is_undoable(edit));
        }
    return count > MOST_LISTED ? count - MOST_LISTED : 0;
}

static const char *notice_of_unrecorded(const struct undo_store *store, const edits *list)
{
    strings left_out = {0};
    FOR_EACH(edit, list)
        if (!is_undoable(edit))
            APPEND(&left_out, shown_path(&store->sides, edit->path));
    if (store->now.header.overflowed)
        return "the command made over a million files, and undo will remove only some of them";
    return !left_out.count ? NULL
                           : arena_format("%s%s changed, and cannot be undone: see --undo-skip, "
                                          "--undo-size and --undo-file-size",
                                          left_out.items[0], and_more(left_out.count));
}

void send_answer(const struct undo_store *store, const struct answer *answer, int socket, int file)
{
    strings words = {0};
    const char *unrecorded =
        answer->has_changes ? notice_of_unrecorded(store, &answer->changes) : NULL;
    APPEND(&words, answer->failure.message);
    APPEND(&words, answer->covers ?: "");
    APPEND(&words, "");
    int64_t more = add_changes(&words, &store->sides, &answer->changes);
    words.items[MORE] = answer->has_changes ? format_count(more) : "";
    for (size_t i = 0; i < answer->news.count && i < MOST_LISTED; i++) {
        const struct news *news = &answer->news.items[i];
        add_item(&words, (char)news->kind, shown_path(&store->sides, news->path), news->text,
                 false);
    }
    if (unrecorded)
        add_item(&words, NEWS_NOTICE, "", unrecorded, false);
    if (ftruncate(file, 0) == 0 && lseek(file, 0, SEEK_SET) == 0 && write_words(file, &words) == 0)
        write_all(socket, &(char){ANSWER_READY}, 1);
}
