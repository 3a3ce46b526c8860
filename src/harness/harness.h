/*
 * Puts a coding agent's shell commands in the jail. The agent's program, its harness, calls a hook
 * before each command, and runs the text that the hook gives back.
 */
#pragma once

#include "base/buffer.h"
#include "base/json.h"

enum harness_kind { CLAUDE, CODEX, GEMINI, OPENCODE, HARNESS_KINDS };

struct harness {
    enum harness_kind kind;
    const char *name, *title;
    const char *project_folder; /* of its settings, in a project */
    const char *file;           /* in that folder, or in the user's: it takes the hook */
    const char *event;          /* that comes before a tool is used */
    const char *shell_tools;    /* split by | */
    const char *project_variable;
    const char *unjailed; /* what the hook does not cover */
    const char *steps;    /* that setup leaves to the user, one a line */
};

extern const struct harness harnesses[HARNESS_KINDS];

const char *harness_user_folder(const struct harness *harness);

/* place.c: the folder that the harness was started in, or NULL if that is gone. */
const char *harness_project(const struct harness *harness);

/* hook.c */

struct hook_reply {
    json *answer;              /* to print, or NULL */
    const char *ended_session; /* to stop, or NULL */
};

/* `options` are for the run. On failure the command must be blocked. */
int hook_answer(const struct harness *harness, const struct buffer *message, const strings *options,
                struct hook_reply *reply, struct error *error);

/* ticket.c: the options for `tsjail hook run TICKET TEXT`, which is what the hook answers with. */
/* Two of them are no options of a run, and only a ticket can have them. */
#define TICKET_SETTINGS "--harness-settings" /* a folder that the harness reads them from */
#define TICKET_BACKGROUND "--in-background"
int ticket_read(const char *ticket, strings *options, struct error *error);

/* settings.c */

struct hook_file {
    const struct harness *harness;
    const char *path;
    const char *text;    /* NULL if there is no such file */
    const char *command; /* of tsjail's hook in it, or NULL */
};

/* `project` is NULL for the user's own settings. */
int hook_file_load(struct hook_file *file, const struct harness *harness, const char *project,
                   struct error *error);
const char *hook_command(const struct harness *harness, const strings *options);
/* Its text with that hook in place of tsjail's present one. NULL stands for no hook, and no file.
 */
const char *hook_file_with(const struct hook_file *file, const char *command);
int hook_file_save(const struct hook_file *file, const char *text, struct error *error);

/* bypasses.c */

/* That text of the file, with or without the setting that leaves the harness no way round the hook.
 */
const char *settings_with_switch(const struct hook_file *file, const char *text, bool has_hook);
void note_switch(const struct hook_file *file, const char *saved); /* once that text is saved */
int check_version(const struct harness *harness, strings *warnings, struct error *error);

/* check.c */

struct hook_state {
    bool is_installed, works;
    struct error verdict; /* also when it works */
    strings warnings;
};

/* Looks at the user's and the current folder's settings, and tries the hook. A project's is tried
 * only if it has just these options. */
struct hook_state hook_check(const struct harness *harness, const strings *options);
