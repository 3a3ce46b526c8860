/* What the actions of tsjail stage share. */
#pragma once

#include "cli/cli.h"
#include "stage/stage.h"

#define AUTO_STAGE __attribute__((cleanup(stage_close))) struct stage

extern const char *given_workspace;
#define WORKSPACE_FLAG                                                                             \
    {                                                                                              \
        "--workspace", "DIR", "The stage's workspace", .value = &given_workspace                   \
    }

struct stage open_stage(const char *name); /* exits on failure */
json *changes_as_json(const changes *found);

int apply_action(const struct verb *verb, words arguments);
