/* The stages of plan_build, in the order that they run. */
#pragma once

#include "base/path.h"
#include "plan/plan.h"

/* Which mount wins a path that two ask for. */
enum rank {
    RANK_SKELETON,
    RANK_TOOLCHAIN,
    RANK_SYSTEM,
    RANK_WORKSPACE,
    RANK_USER,
    RANK_PROTECT,
    RANK_HIDE
};

int plan_descriptors(const struct spec *spec, struct plan *plan, struct error *error);
int plan_syscalls(const struct spec *spec, struct plan *plan, struct error *error);
int plan_workspace(const struct spec *spec, struct plan *plan, struct error *error);
void plan_skeleton(struct plan *plan);
int plan_shown_paths(const struct spec *spec, struct plan *plan, struct error *error);
void plan_toolchains(const struct spec *spec, struct plan *plan);
void plan_git(const struct spec *spec, struct plan *plan);
void plan_protected_paths(const struct spec *spec, struct plan *plan);
int plan_hidden_paths(const struct spec *spec, struct plan *plan, struct error *error);
void plan_order_mounts(struct plan *plan);
void plan_environment(const struct spec *spec, struct plan *plan);
void plan_command(const struct spec *spec, struct plan *plan);

int plan_show(struct plan *plan, const struct resolved *found, struct mount bind,
              struct error *error);
/* A link in a folder that commands write to may be one that an earlier command left. */
int check_links(const struct resolved *found, const strings *writable, struct error *error);
void plan_watch(struct plan *plan, const char *path, bool hidden);
const char *git_work_tree_of(const char *git_folder);
const char *expand_workspace(const struct plan *plan, const char *path);
/* Adds a mount over something in a shown tree, and keeps the folders above it from being moved. */
void plan_cover(struct plan *plan, struct mount cover);
