/* The stages of plan_build, in the order that they run. */
#pragma once

#include "plan/plan.h"

/* Which mount wins a path that two ask for. */
enum rank { RANK_SKELETON, RANK_SYSTEM, RANK_WORKSPACE, RANK_USER, RANK_PROTECT, RANK_HIDE };

int plan_workspace(const struct spec *spec, struct plan *plan, struct error *error);
void plan_skeleton(struct plan *plan);
int plan_shown_paths(const struct spec *spec, struct plan *plan, struct error *error);
int plan_hidden_paths(const struct spec *spec, struct plan *plan, struct error *error);
void plan_order_mounts(struct plan *plan);
void plan_environment(const struct spec *spec, struct plan *plan);
int plan_syscalls(const struct spec *spec, struct plan *plan, struct error *error);

const char *expand_workspace(const struct plan *plan, const char *path);
/* Adds a mount over something in a shown tree, and keeps the folders above it from being moved. */
void plan_cover(struct plan *plan, struct mount cover);
