/* What the files of this folder share. */
#pragma once

#include "sandbox/sandbox.h"

void diagnose_clone(const struct sandbox *sandbox, struct error *error); /* from errno */
void stamp_watched_paths(struct sandbox *sandbox);
void take_path_changes(struct sandbox *sandbox, struct sandbox_events *events);
void take_nested_repositories(struct sandbox *sandbox, struct sandbox_events *events);
void take_traffic(struct proxy *proxy, struct sandbox_events *events);

int start_joined(struct sandbox *sandbox, const struct process *command, struct error *error);
int renew_guards(const struct sandbox *sandbox,
                 struct error *error); /* before a session's command */
void take_keepers_events(struct sandbox *sandbox);
