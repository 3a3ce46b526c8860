/* What the files of this folder share. */
#pragma once

#include "run/run.h"

int watch_signals(void); /* returns a descriptor that turns readable, or -1 */
void forward_signal(int signals, struct sandbox *sandbox);
void unwatch_signals(int *signals);

struct winsize window_size(void);
void resize_terminal(int master);
void make_terminal_raw(void);
void restore_terminal(void);

int start_recording(struct run *run); /* under --undo */

/* What a job hands back besides its output. Each pair stands before the release, and after the end.
 */
int export_prepare(struct run *run, struct error *error);
int export_files(struct run *run, struct error *error);
int github_prepare(struct run *run, struct error *error);
int github_relay(struct run *run, struct error *error);
/* Before the launch: points GitHub's variables at private files, and says if there were any. */
bool github_redirect(struct run *run);
