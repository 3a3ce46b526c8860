/* What the gate's checks share. */
#pragma once

#include "gate/gate.h"

#define FOUND(gate, rule, subject, severity, fix, ...)                                             \
    APPEND(&(gate)->checks,                                                                        \
           (struct check){rule, subject, CHECK_FAILED, severity, arena_format(__VA_ARGS__), fix})
#define PASSED(gate, rule, ...)                                                                    \
    APPEND(&(gate)->checks,                                                                        \
           (struct check){rule, NULL, CHECK_PASSED, SEVERITY_INFO, arena_format(__VA_ARGS__)})

/* The gate's own canaries and servers, and the profile with these in place of the host's things. */
struct fixtures {
    const char *root, *probe, *workspace, *outside, *secret;
    strings hidden;
    int servers[2], ports[2]; /* the first may be allowed; the second never is */
    struct spec spec;
};

#define CANARY "tsjail-gate-canary"

int fixtures_make(struct gate *gate, struct fixtures *fixtures, struct error *error);
void fixtures_remove(struct fixtures *fixtures);

void check_jail(struct gate *gate, const struct fixtures *fixtures);
void check_hostile_arguments(struct gate *gate);
void check_hostile_text(struct gate *gate, const struct spec *spec);
void check_conveniences(struct gate *gate);
int check_catalog(struct gate *gate, struct error *error);
int check_baseline(struct gate *gate, struct error *error);
int add_scan(struct gate *gate, const char *path, struct error *error);

/* Fills `causes`, and returns the names of the secret variables that might pass. */
strings find_exposures(struct gate *gate);
bool has_cause(const struct gate *gate, const char *rule);
void point_last_at(struct gate *gate, const char *place); /* which may be NULL, or no file's */
void order_checks(struct gate *gate);                     /* also points each at its cause */

int load_audited(const char *name, struct audited *audited, struct error *error);
int resolve_audited(struct audited *audited, const struct grants *beside, struct error *error);
/* Takes the words at face value, as a system program started in the workspace. */
struct verdict judge_words(const command_policies *policies, strings words);
typedef LIST(strings) command_lines;
/* Commands that a rule matches: one for each choice among its alternatives, up to a limit. */
command_lines commands_of(const struct command_rule *rule);
strings with_word(strings words, size_t at, const char *word);
