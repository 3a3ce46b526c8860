/*
 * What the files of this folder share. The two ends send each other single bytes on a socket: an
 * enum recorder_turn, or one of those below. An answer is a list of words in a memory file.
 */
#pragma once

#include "recorder/recorder.h"

enum { ANSWER_READY = 'r', COVER_AGAIN = '?', COVERED = '!', STOP_COMMAND = 'x' };

/* The words of an answer. Then each change and each piece of news has three, the first with a tag.
 */
enum { FAILURE, COVERS, MORE, FIRST_ITEM };
enum { TAG_AND_PATH, TEXT, UNDOABLE, ITEM_WORDS };
enum { CHANGE_TAG = '-' }; /* or an enum news_kind */

/* process.c */
_Noreturn void run_recorder(const struct undo_request *request, int socket, int file);

/* answer.c */
struct answer {
    struct error failure;
    const char *covers; /* a digit for each */
    bool has_changes;
    edits changes;
    news_list news;
};

void send_answer(const struct undo_store *store, const struct answer *answer, int socket, int file);

/* watch.c: notices when the host replaces a covered path, which drops the mount that covered it. */
struct watch {
    const struct sides *sides;
    int fd; /* inotify, or -1 */
    LIST(struct watched_file) files;
    LIST(struct settings_folder) settings; /* a harness's, which need not exist */
    bool needs_cover;                      /* the supervisor has not yet been asked for that */
    bool saw_settings;                     /* a harness's settings may have changed */
};

struct doubt {
    const char *path, *clean_text;
};
typedef LIST(struct doubt) doubts;

/* Returns false if it can't watch them all. */
bool watch_start(struct watch *watch, const struct sides *sides, const strings *covered,
                 const strings *protected_globs);
void watch_read(struct watch *watch);
/* Once all is covered again: the configurations that a command may have written meanwhile. */
doubts watch_take_doubts(struct watch *watch);
int64_t watch_due(const struct watch *watch); /* when to call the next, or NONE */
strings watch_take_exposed(struct watch *watch,
                           bool at_once); /* the paths that the host has removed */
