/* Folders under one parent, each for one workspace and named by a hash of its path. */
#pragma once

#include "base/arena.h"

/* A folder with this file has work in it that exists nowhere else, and is never removed. */
#define HELD_FILE "held"

struct workspace_folder {
    const char *folder, *workspace;
};
typedef LIST(struct workspace_folder) workspace_folders;

const char *short_hash(const char *text); /* 128 bits of SHA-256, in hex */
const char *workspace_folder_of(const char *parent, const char *workspace); /* it may not exist */
/* Makes it, or notes that it was used. A new one removes those unused for 30 days. */
int workspace_folder_use(const char *parent, const char *workspace);
workspace_folders workspace_folders_in(const char *parent);
/* The nearest of `folder` and its parents that has one, or NULL. */
const char *workspace_with_folder(const char *parent, const char *folder);
