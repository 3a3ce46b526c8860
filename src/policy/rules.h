/* Command rules: which programs may start in the jail, by their arguments. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"
#include "spec/spec.h"

enum decision { DECISION_ALLOW, DECISION_ASK, DECISION_DENY }; /* the strictest last */
extern const char *const decision_names[3];

enum { MOST_COMMAND_RULES = 20000, LONGEST_MATCH = 4096 };

/* What the arguments must keep to. A policy's own bounds hold for all of its rules. */
struct bounds {
    int64_t longest;        /* 0 for any */
    const char *characters; /* the inside of a [class], or NULL for any */
    bool in_workspace;
};

struct command_rule {
    const char *name, *match, *reason;
    enum decision decision;
    struct bounds bounds;
    int64_t timeout; /* 0 to leave the run's */
    int line;
    char initial; /* that every matching program's name has, or 0; a quick way to skip most rules */
};

struct command_policy {
    const char *label, *path;
    enum decision fallback;
    struct bounds bounds;
    LIST(struct command_rule) rules;
    size_t examples; /* that were checked */
};

typedef LIST(struct command_policy) command_policies;

int command_policy_parse(const char *label, const char *text, struct command_policy *policy,
                         struct error *error);
int command_policy_load(const char *name_or_file, struct command_policy *policy,
                        struct error *error);
int command_policies_load(const struct spec *spec, command_policies *policies, struct error *error);

/* A program that is about to start. Paths are absolute, or NULL if it was not found. */
struct command {
    strings argv;
    const char *path;                      /* as it was called */
    const char *real;                      /* with links followed */
    bool path_is_trusted, real_is_trusted; /* no jailed command could have put it there */
    const char *cwd, *workspace;
};

struct verdict {
    enum decision decision;
    const char *rule; /* NULL if the default decided */
    const char *policy, *reason;
    int64_t timeout;
};

/* The strictest verdict of any policy. */
struct verdict judge_command(const command_policies *policies, const struct command *command);
/* Only what a rule says of it outright, for a script's interpreter. */
struct verdict judge_by_rules_alone(const command_policies *policies,
                                    const struct command *command);
strings rule_programs(const struct command_rule *rule); /* the alternatives of its first word */
/* Whether a rule matches words taken at face value, as its examples are. */
bool rule_matches_example(const struct command_rule *rule, const strings *words);

/* For env, nice, timeout and the like: the command that it would start. Empty if there is none. */
strings unwrap_command(const struct command *command);
/* Whether it only starts other programs, which are then judged themselves. */
bool is_wrapper(const struct command *command);
extern const char wrapper_names[];
