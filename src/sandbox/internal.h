/* What the files of this folder share. */
#pragma once

#include "sandbox/sandbox.h"

void diagnose_clone(const struct sandbox *sandbox, struct error *error); /* from errno */
void stamp_watched_paths(struct sandbox *sandbox);
void take_path_changes(struct sandbox *sandbox, struct sandbox_events *events);
void take_traffic(struct proxy *proxy, struct sandbox_events *events);
