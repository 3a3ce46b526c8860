/* What the files of this folder share. */
#pragma once

#include "job/job.h"

enum { LET_IT_RUN = -1 }; /* in place of an errno */

/* Returns the errno to fail an execve with, or LET_IT_RUN. */
int judge_exec(struct job *job, const struct seccomp_notif *request);
/* If not, its pid may be another process's by now, and what was read through it is void. */
bool caller_still_waits(const struct job *job, const struct seccomp_notif *request);
int64_t permitted_time(const struct job *job, const struct verdict *verdict); /* in milliseconds */

void record_finish(struct job *job);

bool is_waiting_for_input(const struct job *job); /* while its processes are alive */
struct lookups look_up_clues(const struct facts *facts);
void diagnose_exec(struct facts *facts, const struct message *failure);

/* What the call returns, if it asks for the size of the machine and was answered; or else -1. */
int64_t tell_size(const struct job *job, const struct seccomp_notif *request);
