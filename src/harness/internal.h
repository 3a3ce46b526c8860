/* What the files of this folder share. */
#pragma once

#include "harness/harness.h"

#define END_EVENT "SessionEnd"
#define EVERY_TOOL ".*"
/* Any other status lets the command run unjailed, as would 127 for a tsjail that has been moved. */
#define OR_BLOCK " || exit 2"

/* outline.c: the simple commands in a shell text, each on one line, with nothing nested in it. */
int outline(const char *text, strings *commands, struct error *error);

/* place.c */
struct place {
    const char *project, *workspace; /* the second is at or above the first */
};

int conversation_place(const struct harness *harness, const char *session, struct place *place,
                       struct error *error);
void follow_into_worktree(const struct harness *harness, const char *cwd, struct place *place);
const char *repository_top(const char *project);
/* The harness's folders of settings, from the project's up to that of `top`. */
strings project_folders(const struct harness *harness, const char *project, const char *top);

/* ticket.c */
const char *ticket_hash(const void *bytes, size_t size);
const char *ticket_write(const char *session, const strings *options, struct error *error);
const char *session_files(const char *session); /* a folder, once it has a ticket */
void remove_session_files(const char *session);
const char *last_use_file(const struct harness *harness); /* as old as its last command */

/* wrap.c */
const char *posix_quoted(const char *word);
const char *posix_line(const strings *words);

struct wrapping {
    const struct harness *harness;
    const char *command, *ticket;
    const char *folder_file; /* if set, the harness's shell follows a cd by way of this file */
};

const char *wrap_command(const struct wrapping *wrapping, struct error *error); /* or NULL */

/* settings.c */
int settings_read(struct hook_file *file, struct error *error); /* fills in `text` */
/* Empty if the file can't be read. */
const char *settings_text(const struct harness *harness, const char *folder, const char *name);
int settings_parse(const struct hook_file *file, json **settings, struct error *error);
bool is_own_handler(const struct harness *harness, json *handler);

/* The steps of hook_check: in check.c, bypasses.c, consent.c and probe.c. */
int check_skill_switch(const struct harness *harness, const strings *paths, struct error *error);
int refuse_switch(struct error *error, const char *path, const char *setting);
int check_codex_trust(const struct hook_file *file, const char *project, struct hook_state *state);
int check_gemini_trust(const struct harness *harness, const char *project, struct error *error);
int probe_hook(const struct hook_file *file, struct error *error);

/*
 * json_edit.c: changes JSON text, and keeps every other byte. A place is an offset in the text,
 * which must be valid once json_blanked has taken out its comments.
 */
struct json_item {
    const char *key;          /* NULL in a list */
    size_t start, value, end; /* the first is that of its key, if it has one */
};
typedef LIST(struct json_item) json_items;

char *json_blanked(const char *text); /* with spaces for a BOM and for comments */
size_t json_root(const char *text);
json_items json_items_in(const char *text, size_t container);
/* Or SIZE_MAX. Of two members with one key, the later counts. */
size_t json_member_index(const json_items *members, const char *key);
const char *json_append(const char *text, size_t container, const char *key, json *value);
const char *json_remove(const char *text, size_t container, size_t index);
