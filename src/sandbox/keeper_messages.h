/*
 * The messages between a session's keeper, which holds its jail, and the other tsjail processes.
 * Each request is answered by messages that end with KEEPER_DONE. Text travels as a file of words
 * (base/file.h).
 */
#pragma once

#include "base/arena.h"
#include "base/channel.h"

/* Each message's `step`. DESCRIBE and STOP must work between all versions, so keep their numbers.
 */
enum { KEEPER_PROTOCOL = 2 };

enum keeper_message {
    /* Requests. */
    KEEPER_JOIN = 1, /* for one command; value = the core that its supervisor is on. The jail is not
                        idle until this connection closes, or asks for BACKGROUND */
    KEEPER_DESCRIBE,
    KEEPER_EVENTS,     /* what has happened since anyone last asked */
    KEEPER_MEMORY,     /* value = the pid of one of the jail's processes */
    KEEPER_BACKGROUND, /* the command has ended, and its processes go on */
    KEEPER_OUTPUT,     /* value = whether to leave out what such a request has had before */
    KEEPER_STOP,       /* answered when the jail is gone */
    KEEPER_ABANDON,    /* the same, because a watcher is lost; answered as EVENTS is */

    /* Answers, each with a descriptor. */
    KEEPER_DESCRIPTION, /* see session/description.h */
    KEEPER_ROOT,        /* the jail's */
    KEEPER_MOUNTS,      /* its mount namespace */
    KEEPER_WATCHER,     /* for the messages of jail/messages.h */
    KEEPER_BROKER,      /* for those of broker/broker.h */
    KEEPER_UNWATCHED,   /* the time since which only background processes have run, if any have */
    KEEPER_CHANGED,     /* at the end: the protected paths that changed in that time */
    KEEPER_FILE,        /* what EVENTS, MEMORY, BACKGROUND or OUTPUT asked for */
    KEEPER_FAILED,      /* an error's message and hint */
    KEEPER_DONE, /* without one. After DESCRIBE, value = commands that run, detail = those that left
                    processes */

    KEEPER_CREDENTIALS, /* a request, with a file of names and values; FILE has their placeholders
                         */
    KEEPER_QUESTIONS,   /* an answer to JOIN, with the socket on which the proxy asks about hosts */
    KEEPER_KINDS,
};

/* The descriptors that came, by kind, or -1. */
struct keeper_answer {
    int fds[KEEPER_KINDS];
    struct message done;
};

struct keeper_answer keeper_no_answer(void);
/* Fails with EPIPE if the keeper has gone, and with EPROTO if it is of another version. */
int keeper_ask(int keeper, enum keeper_message request, int value, struct keeper_answer *answer);
int keeper_ask_with(int keeper, struct message request, int file, struct keeper_answer *answer);
void keeper_answer_close(struct keeper_answer *answer);
#define AUTO_ANSWER __attribute__((cleanup(keeper_answer_close))) struct keeper_answer

void keeper_send(int connection, enum keeper_message kind, int fd);
void keeper_send_words(int connection, enum keeper_message kind, const strings *words);
