/* A Docker/OCI seccomp file, read as runc and moby read it. */
#pragma once

#include <seccomp.h>
#include <stdbool.h>

#include "base/error.h"

enum { SYSCALL_NUMBERS = 512 };
enum { POLICY_MOST_RULES = 10000, POLICY_MOST_CONDITIONS = 64 };

struct syscall_rule {
    strings names;
    uint32_t action; /* a SCMP_ACT_* value, with its errno */
    LIST(struct scmp_arg_cmp) conditions;
    bool applies; /* on this machine, to a process with no capabilities */
    int line;
};

struct syscall_policy {
    const char *label, *text;
    uint32_t default_action;
    LIST(struct syscall_rule) rules;
};

int syscall_policy_parse(const char *label, const char *text, struct syscall_policy *policy,
                         struct error *error);

/* A rule's conditions must all hold, unless an argument repeats: then any one is enough. */
bool rule_is_any_of(const struct syscall_rule *rule);

int syscall_number(const char *name); /* negative if this machine has no such call */
const char *syscall_name(int number);
