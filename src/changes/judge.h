/*
 * The judge: which changes the host would later run or obey, at any depth. A stage's apply and the
 * recorder of --undo both ask it, and each holds back what it names.
 */
#pragma once

#include "base/map.h"
#include "changes/change.h"

/* Claude Code keeps whole checkouts there, each the workspace of another jail. */
#define HARNESS_WORKTREES ".claude/worktrees"

/* What the runs that made the changes were told to protect. */
struct guarded {
    strings globs; /* from the workspace, at any depth */
    strings paths; /* on the host's side */
};

/* How the host acts on a path. */
enum host_act {
    ACT_NONE,
    ACT_RUNS,        /* a protected file, or one that git's settings name */
    ACT_HARNESS,     /* the settings of a coding agent */
    ACT_GIT_CONFIG,  /* config or config.worktree */
    ACT_GIT_HOOK,    /* the folder of hooks, or something in it */
    ACT_GIT_POINTER, /* commondir, gitdir, a .git that is no folder, or a link among submodules */
    ACT_GIT_RESUMES, /* what a stopped rebase or cherry-pick goes on with */
    ACT_GIT_FOLDER,  /* it makes a folder with settings in it look like git's */
};

struct ruling {
    enum host_act kind;
    /* The size of the start of the path that names the folder which the file governs, as "a" for
     * a/.vscode/b or a/.git/config. 0 for the workspace itself, and if no name tells. */
    size_t governed_size;
};

struct judge {
    const struct sides *sides;
    const struct guarded *guarded;
    struct map host_runs; /* from judge_ask_host */
    bool incomplete;      /* there was too much to look at, so some paths may be missed */
};

/* Without this step, the judge goes by names alone. It adds the targets of links, and the files
 * that git's configuration names now. */
void judge_ask_host(struct judge *judge, const changes *all);
struct ruling judge_change(const struct judge *judge, const struct change *change);

/* Two such paths, one below the other, are still within what a scan sees. */
enum { MOST_REPOSITORY_PATH = 1400 };

/* Whether it lies among a .git's submodules or worktrees, where settings are judged by name alone.
 */
bool is_nested_git_folder(const struct sides *sides, const char *path);
bool is_forged_index(const struct sides *sides, enum side side, const char *path, mode_t mode);
bool is_harness_name(const char *name);
bool is_hidden_by(const strings *globs, const char *path); /* both from the workspace */
