/* The rules that a spec asks for. */
#pragma once

#include "output/rules.h"
#include "spec/spec.h"

struct output_policy {
    struct rules stored;
    struct rules *shown; /* NULL unless --no-redact makes them differ */
};

/* After an error the policy still masks what it can, for the refused run's audit row. */
int output_policy_load(struct output_policy *policy, const struct spec *spec, struct error *error);
