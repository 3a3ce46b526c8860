/*
 * The supervisor's end of the recorder: the process that scans the workspace around a run under
 * --undo, and holds back what the host would act on. It is not the supervisor, so that it can be
 * confined, and so that it sees the run's end even if the supervisor is killed.
 */
#pragma once

#include "held/held.h"
#include "recorder/recorded.h"

/* All paths but the first two are on the host's side: see changes/sides.h. */
struct undo_request {
    const char *workspace, *repository; /* the second only if it lies outside */
    struct run_request run;
    struct undo_settings settings;
    struct terms terms;
    strings read_only; /* what the jail's mounts keep it from writing */
    strings coverable; /* protected paths, for which the recorder chooses a cover */
    bool keeps_record; /* if not, it only holds */
    bool is_lasting;   /* a lasting shell, whose record covers all of its commands */
};

struct recorder {
    int socket, file; /* -1 unless a run is being recorded */
    bool has_died;
    const char *why_to_stop; /* the command, which nothing would hold back any more; or NULL */
    void (*cover_again)(void *context); /* when the host has replaced a path that was covered */
    void *context;
};

enum recorder_turn {
    COMMAND_STARTS = 's', /* a lasting shell's next one */
    COMMAND_ENDS = 'c',   /* and processes go on */
    JAIL_ENDS = 'j',
};

/* Returns once the workspace's state is stored, with a cover for each of `coverable`. */
int recorder_start(struct recorder *recorder, const struct undo_request *request,
                   enum cover_kind *covers, strings *notices, struct error *error);
void recorder_serve(struct recorder *recorder); /* when its socket is readable */
/* It stops waiting once `interrupt` is readable, and the recorder then goes on alone. */
void recorder_tell(struct recorder *recorder, enum recorder_turn turn, int interrupt,
                   struct recorded *recorded, strings *notices);
