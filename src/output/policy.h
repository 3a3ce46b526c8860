/* Loads the masking and scanning rules that a spec asks for. */
#pragma once

#include "base/mask.h"
#include "output/rules.h"
#include "spec/spec.h"

struct output_policy {
    struct rules stored;
    struct rules *shown; /* NULL unless --no-redact makes them differ */
    struct masker outer; /* the masker that was in use before, to be put back */
};

/*
 * Also makes `stored` the rules of base/mask.h, until output_policy_unload. After an error the
 * policy still masks what it can, for the refused run's audit row.
 */
int output_policy_load(struct output_policy *policy, const struct spec *spec, struct error *error);
void output_policy_unload(const struct output_policy *policy);
