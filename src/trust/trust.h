/*
 * The rule for grants: they come only from what the caller controls.
 *
 * A folder is untrusted if a command could have written it, because it is this run's workspace or
 * --rw folder or was writable in any earlier run, or if it is a git work tree, which a stranger may
 * have filled. In such a folder:
 *
 *   - a link is never followed to something that the jail would not show anyway;
 *   - a marker or pointer file brings in nothing from outside that same folder;
 *   - if a command could have written it, no program is run on the host.
 */
#pragma once

#include "base/map.h"
#include "base/path.h"
#include "base/spawn.h"

struct trust {
    struct map writable; /* this run's workspace and --rw paths */
};

/* Paths are absolute and free of links, unless a function says otherwise. */

void trust_add_writable(struct trust *trust, const char *path);
/* For later runs, in the state folder. To be called before a command can write there. */
int trust_record_writable(const char *path);
/* The same for a repository outside the workspace, so that later runs know it is one. */
int trust_record_repository(const char *path);
bool trust_is_recorded_repository(const char *path);

/* The nearest of a path and its parents that a command could have written, or NULL. */
const char *trust_written_root(const struct trust *trust, const char *path);
/* The first link on the way that lies in an untrusted folder, or NULL. */
const char *trust_planted_link(const struct trust *trust, const struct resolved *found);
int trust_check_links(const struct trust *trust, const struct resolved *found, struct error *error);
/* Whether a marker or pointer file is reason enough to show a path. */
bool trust_may_vouch(const struct trust *trust, const char *file, const char *path);

/*
 * Finds argv[0], which may be any path or a name on PATH, and checks it, its interpreter and the
 * files that its arguments name. Sets `file`, and a PATH and a folder that are safe to run it with.
 */
int trust_host_program(const struct trust *trust, struct host_program *program,
                       struct error *error);
