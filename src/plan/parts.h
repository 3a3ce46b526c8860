/* The stages of plan_build, in the order that they run. */
#pragma once

#include "base/path.h"
#include "plan/plan.h"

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

void plan_add(struct plan *plan, struct mount mount);
const struct mount *plan_mount_at(const mounts *list, const char *path); /* the winner, or NULL */
int plan_show(struct plan *plan, const struct resolved *found, struct mount bind,
              struct error *error);
void plan_watch(struct plan *plan, struct watched watched);
/* An entry's path or pattern, without its leading - and with ${workspace} filled in. */
const char *entry_path(const struct plan *plan, const struct entry *entry);
/* Adds a mount over something in a shown tree, and keeps the folders above it from being moved. */
void plan_cover(struct plan *plan, struct mount cover);
void plan_pin_link(struct plan *plan, const char *link); /* if a command could replace it */
