/* The files in which git keeps many refs at once. */
#pragma once

#include <stdbool.h>

#include "base/arena.h"

struct git_ref {
    const char *name;
    const char *value; /* an ID in hex, "ref: " and another name, or empty if it is deleted */
};
typedef LIST(struct git_ref) git_refs; /* of two with one name, the later counts */

enum { GIT_MOST_REFS = 200000 }; /* that are read from one file */

bool is_git_id(const char *text);
/* These add what they can read, and stop at what they can't. */
void git_parse_packed_refs(const char *text, git_refs *refs);
void git_parse_reftable(const char *bytes, size_t size, git_refs *refs);
