/* Compares and changes the text of a git configuration, key by key. */
#pragma once

#include "git/config.h"

/* A key, with all of its values before and after, in order. */
struct git_key_change {
    const char *section, *subsection, *name;
    strings before, after;
};
typedef LIST(struct git_key_change) git_key_changes;

/* Whether it is within the limits of the functions below: 4,096 settings, under names of 512 bytes.
 */
bool git_config_is_editable(const char *text);
const char *git_key_name(const struct git_key_change *change); /* as in remote.origin.url */
git_key_changes git_config_changes(const char *before, const char *after);
/* The text with those keys set as `after` says. Its other lines stay as they are. */
const char *git_config_with(const char *text, const git_key_changes *list);
/* Whether each line that `before` lacks is so plain that git can't read it otherwise than we do. */
bool git_config_adds_plain_lines(const char *before, const char *after);
