/* The steps of plan_build, in the order that they run, and what they share. */
#pragma once

#include "base/path.h"
#include "plan/plan.h"

void plan_skeleton(struct plan *plan);
void plan_granted_paths(struct plan *plan);
void plan_text_files(struct plan *plan);
int plan_rootfs(struct plan *plan, struct error *error);
bool image_has_program(const struct grants *grants, const char *path);
void plan_order_mounts(struct plan *plan);
void plan_private_folder(struct plan *plan);            /* under Landlock, these two take the */
int plan_rules(struct plan *plan, struct error *error); /* place of the skeleton and the mounts */
void plan_environment(struct plan *plan);
void note_variables(struct plan *plan, const strings *withheld);
void plan_command(struct plan *plan);
void plan_executables(struct plan *plan);

void plan_add(struct plan *plan, struct mount mount);
void plan_trust_files(struct plan *plan, const char *folder);
