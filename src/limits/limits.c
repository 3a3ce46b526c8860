#include "limits/limits.h"

#include <inttypes.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/text.h"
#include "base/units.h"

enum { CPU_PERIOD_US = 100000 };

const char *const limit_options[LIMIT_KINDS] = {"memory", "cpus", "pids", "tmp-size"};
const char *const enforcer_names[] = {"none", "cgroup", "rlimit", "watchdog", "kernel"};
static const char *const controllers[] = {"memory", "cpu", "pids"};

void limits_init(struct limits *limits, const struct spec *spec, const char *run_id)
{
    *limits = (struct limits){
        .of = {{spec->memory}, {spec->cpus}, {spec->pids}, {spec->tmp_size}},
        .cgroup = {.name = arena_format("tsjail-run-%s", run_id), .parent = -1, .group = -1},
    };
}

int limits_choose(struct limits *limits, const struct spec *spec, struct error *error)
{
    if (spec->cgroup && cgroup_adopt(&limits->cgroup, spec->cgroup, error) < 0)
        return with_place(error, "%s", spec_origin(spec, "cgroup").place);
    for (size_t kind = 0; kind < LIMIT_KINDS; kind++) {
        struct limit *limit = &limits->of[kind];
        if (limit->value == NONE)
            continue;
        if (kind == LIMIT_TMP_SIZE)
            limit->by = BY_KERNEL;
        else if (strings_contain(&limits->cgroup.controllers, controllers[kind]))
            limit->by = BY_CGROUP;
        if (limit->by == BY_NONE && spec_user_set(spec, limit_options[kind])) {
            error_set(error, "--%s cannot be enforced here", limit_options[kind]);
            return with_hint(error, "pass --cgroup with a delegated cgroup v2 folder");
        }
    }
    return 0;
}

static int apply_memory(const struct cgroup_home *home, int64_t bytes, struct error *error)
{
    bytes -= bytes % sysconf(_SC_PAGESIZE);
    if (cgroup_set(home, "memory.max", format_count(bytes), error) < 0 ||
        cgroup_set(home, "memory.oom.group", "1", error) < 0)
        return -1;
    bool has_swap = faccessat(home->group, "memory.swap.max", F_OK, 0) == 0;
    return has_swap ? cgroup_set(home, "memory.swap.max", "0", error) : 0;
}

int limits_apply(struct limits *limits, struct error *error)
{
    const struct limit *of = limits->of;
    struct cgroup_home *home = &limits->cgroup;
    if (home->parent < 0)
        return 0;
    if (cgroup_make_group(home, error) < 0)
        return -1;
    if (of[LIMIT_MEMORY].by == BY_CGROUP && apply_memory(home, of[LIMIT_MEMORY].value, error) < 0)
        return -1;
    if (of[LIMIT_PIDS].by == BY_CGROUP &&
        cgroup_set(home, "pids.max", format_count(of[LIMIT_PIDS].value), error) < 0)
        return -1;
    if (of[LIMIT_CPUS].by != BY_CGROUP)
        return 0;
    int64_t quota = of[LIMIT_CPUS].value * (CPU_PERIOD_US / 1000);
    return cgroup_set(home, "cpu.max", arena_format("%" PRId64 " %d", quota, CPU_PERIOD_US), error);
}

void limits_collect(struct limits *limits)
{
    int group = limits->cgroup.group;
    limits->of[LIMIT_MEMORY].hit |= cgroup_figure(group, "memory.events", "oom_kill") > 0;
    limits->of[LIMIT_PIDS].hit |= cgroup_figure(group, "pids.events", "max") > 0;
    int64_t cpu = cgroup_figure(group, "cpu.stat", "usage_usec");
    int64_t peak = cgroup_figure(group, "memory.peak", NULL);
    limits->usage.cpu_us = MAX(limits->usage.cpu_us, cpu);
    if (peak > 0)
        limits->usage.peak_memory = peak;
}

void limits_release(struct limits *limits)
{
    cgroup_remove_group(&limits->cgroup);
}
