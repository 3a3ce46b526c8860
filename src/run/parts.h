/* The supervisor's own parts. */
#pragma once

#include "run/run.h"
#include <sys/ioctl.h>

const char *new_id(void);
int clone_jail(struct run *run, struct error *error);
int audit_start(struct run *run, struct error *error);
int audit_before_clone(struct run *run, struct error *error);
void audit_finish(struct run *run);
void start_clock(struct run *run);

struct winsize window_size(void);
void relay_terminal(struct run *run);
void resize_terminal(const struct run *run);
void restore_terminal(void);

int watch_signals(struct run *run);
void unwatch_signals(struct run *run);
void handle_signal(struct run *run);
void signal_jail(const struct run *run, enum message_kind whom, int signal);
/* The poll loop. Returns when the jail has ended, or is lost. */
void watch(struct run *run);
void take_listener(struct run *run, int listener); /* which may be -1 */
void answer_notification(struct run *run);
/* If not, its pid may be another process's by now, and what was read through it is void. */
bool caller_still_waits(const struct run *run, const struct seccomp_notif *request);
enum { LET_IT_RUN = -1 }; /* in place of an errno */

int load_command_rules(struct run *run, struct error *error);
void judge_first_command(struct run *run);
void plan_executables(struct run *run);
int permit_first_command(struct run *run); /* asks, if that is the verdict */
int64_t permitted_time(const struct run *run, const struct verdict *verdict);
int judge_exec(struct run *run, const struct seccomp_notif *request);
void judge_refusals(struct run *run);

void note_unmasked_secrets(struct run *run);
void finish_output(struct run *run);
void judge_output(struct run *run);

#define NOTICE(run, ...) APPEND(&(run)->result.notices, arena_format(__VA_ARGS__))

/* Turns what happened into a status, an exit code and notices. */
void judge(struct run *run);
void note_waiting_for_input(struct run *run); /* at the deadline, while the jail is alive */
void note_denied_calls(struct run *run);
void finish_network(struct run *run); /* once the jail has ended */
void judge_network(struct run *run);
int find_minting_programs(struct run *run, struct error *error);
int mint_secrets(struct run *run, struct error *error);
void add_hint(struct run *run);
/* Whether a hint may advise a flag for this path. It judges the name alone. */
bool safe_to_advise(const struct plan *plan, const char *path);
int open_shown_folder(const struct plan *plan, const char *path);     /* through no link; or -1 */
const char *hint_link_out(const struct plan *plan, const char *name); /* or NULL */
void word_launch_failure(const struct run *run, struct error *error);
void word_clone_failure(struct error *error);
/* Returns the exit status that goes with it. */
int word_exec_failure(const struct run *run, struct error *error);
