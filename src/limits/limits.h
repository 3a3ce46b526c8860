/* The run's limits, and what really holds each. */
#pragma once

#include "limits/cgroup.h"
#include "spec/spec.h"

enum limit_kind { LIMIT_MEMORY, LIMIT_CPUS, LIMIT_PIDS, LIMIT_TMP_SIZE, LIMIT_KINDS };
enum enforcer { BY_NONE, BY_CGROUP, BY_RLIMIT, BY_WATCHDOG, BY_KERNEL };

extern const char *const limit_options[LIMIT_KINDS]; /* the name of each one's flag */
extern const char *const enforcer_names[];

struct limit {
    int64_t value;
    enum enforcer by;
    bool hit;
};

struct usage {
    int64_t cpu_us, peak_memory;
};

struct limits {
    struct limit of[LIMIT_KINDS];
    struct cgroup_home cgroup;
    struct usage usage;
};

void limits_init(struct limits *limits, const struct spec *spec, const char *run_id);
/* Before the clone: finds what can hold each limit, and refuses if the user's can't be held. */
int limits_choose(struct limits *limits, const struct spec *spec, struct error *error);
/* Before the command starts. */
int limits_apply(struct limits *limits, struct error *error);
/* Once all have ended: reads the usage and the breaches. */
void limits_collect(struct limits *limits);
void limits_release(struct limits *limits);
