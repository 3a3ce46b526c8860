/* What the actions of tsjail stage share, with one another and with the other verbs about a
 * workspace. */
#pragma once

#include "changes/patch.h"
#include "cli/cli.h"
#include "stage/stage.h"

#define AUTO_STAGE __attribute__((cleanup(stage_close))) struct stage

extern const char *given_workspace;
#define WORKSPACE_FLAG                                                                             \
    {                                                                                              \
        "--workspace", "DIR", "The workspace, if it is not at or above the current folder",        \
            .value = &given_workspace                                                              \
    }

extern strings given_hidden;
#define HIDE_FLAG                                                                                  \
    {                                                                                              \
        "--hide", "PATH", "Treat one more path as hidden", .values = &given_hidden                 \
    }
extern bool include_protected;
#define PROTECTED_FLAG                                                                             \
    {                                                                                              \
        "--include-protected", NULL, "Do not hold back files that the host later runs",            \
            .is_set = &include_protected                                                           \
    }

/* That one, or else the nearest at or above the current folder that has a folder in `parent`. */
const char *workspace_in(const char *parent);

/* These exit on failure. The operands are the stage's name, and then paths. */
struct stage open_stage(const char *name);
struct selection selection_of(const struct stage *stage, const strings *operands);
strings paths_within(const struct sides *sides, const strings *typed);
int print_patch(const struct sides *sides, const changes *found, const char *prefix);

json *changes_as_json(const changes *found);
const char *change_notes(const struct change *change); /* or NULL */

int apply_action(const struct verb *verb, words arguments);
