#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/file.h"
#include "base/units.h"
#include "confine/confine.h"
#include "recorder/internal.h"

static void let_go(struct recorder *recorder)
{
    close_fd(&recorder->socket);
    close_fd(&recorder->file);
}

/* Returns the byte that came, or 0. */
static char take_byte(struct recorder *recorder)
{
    char byte = 0;
    if (read(recorder->socket, &byte, 1) != 1) {
        recorder->has_died = true;
        recorder->why_to_stop = "the process that records the run's changes has died";
        let_go(recorder);
    } else if (byte == STOP_COMMAND) {
        recorder->why_to_stop =
            "the command was stopped, because it kept writing settings that were held back";
    } else if (byte == COVER_AGAIN) {
        recorder->cover_again(recorder->context);
        send(recorder->socket, &(char){COVERED}, 1, MSG_NOSIGNAL);
    }
    return byte;
}

void recorder_serve(struct recorder *recorder)
{
    take_byte(recorder);
}

static int hear(struct recorder *recorder, int interrupt, strings *words, struct error *error)
{
    char byte = COVER_AGAIN;
    while ((byte == COVER_AGAIN || byte == STOP_COMMAND) && recorder->socket >= 0 &&
           wait_until(recorder->socket, POLLIN, NONE, interrupt))
        byte = take_byte(recorder);
    if (byte != ANSWER_READY || read_words(recorder->file, words) < 0 ||
        words->count < FIRST_ITEM) {
        words->count = 0;
        let_go(recorder);
        return fail(error, "the process that records it did not answer");
    }
    return *words->items[FAILURE] ? fail(error, "%s", words->items[FAILURE]) : 0;
}

/* The recorder reads what a command wrote, and may have been taken over, so its words are only
 * text. */
static void take_items(const strings *words, struct recorded *recorded, strings *notices)
{
    for (size_t at = FIRST_ITEM; at + ITEM_WORDS <= words->count; at += ITEM_WORDS) {
        const char **item = words->items + at;
        char tag = *item[TAG_AND_PATH];
        const char *path = item[TAG_AND_PATH] + (tag != '\0');
        if (tag == CHANGE_TAG)
            APPEND(&recorded->changes,
                   (struct workspace_change){path, item[TEXT], *item[UNDOABLE]});
        else if (tag == NEWS_NOTICE)
            APPEND(notices, item[TEXT]);
        else
            APPEND(&recorded->news, (struct news){(enum news_kind)tag, path, item[TEXT]});
    }
}

static int start_process(const struct undo_request *request, struct recorder *recorder)
{
    int ends[2];
    if ((recorder->file = memory_file("", 0)) < 0 ||
        socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        return -1;
    AUTO_CLOSE other_end = ends[1];
    recorder->socket = ends[0];
    int side = detach("tsjail-undo", (int[]){other_end, recorder->file}, 2);
    if (side == 0)
        run_recorder(request, other_end, recorder->file);
    return side;
}

int recorder_start(struct recorder *recorder, const struct undo_request *request,
                   enum cover_kind *covers, strings *notices, struct error *error)
{
    strings words = {0};
    if (start_process(request, recorder) < 0) {
        error_set_errno(error, "cannot start a process");
    } else if (hear(recorder, -1, &words, error) == 0) {
        const char *digit = words.items[COVERS];
        for (size_t i = 0; i < request->coverable.count; i++, digit += *digit != '\0')
            covers[i] =
                *digit >= '0' && *digit < '0' + COVER_KINDS ? *digit - '0' : COVER_READ_ONLY;
        take_items(&words, &(struct recorded){0}, notices);
        return 0;
    }
    let_go(recorder);
    *recorder = (struct recorder){-1, -1};
    error_prefix(error, "cannot record the workspace for undo");
    return with_hint(error, "mend that, or run with --no-undo");
}

void recorder_tell(struct recorder *recorder, enum recorder_turn turn, int interrupt,
                   struct recorded *recorded, strings *notices)
{
    strings words = {0};
    struct error error;
    send(recorder->socket, &(char){(char)turn}, 1, MSG_NOSIGNAL);
    if (hear(recorder, interrupt, &words, &error) < 0)
        APPEND(notices, arena_format("the run's changes may not all be recorded yet (%s): see "
                                     "tsjail undo list",
                                     error.message));
    recorded->is_judged = true;
    recorded->is_known = words.count && *words.items[MORE];
    recorded->more = recorded->is_known ? strtoll(words.items[MORE], NULL, 10) : 0;
    take_items(&words, recorded, notices);
    if (turn == JAIL_ENDS)
        let_go(recorder);
}
