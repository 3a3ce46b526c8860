/* What the actions of tsjail audit share. */
#pragma once

#include "audit/store.h"
#include "cli/cli.h"

extern struct audit_options {
    const char *store_path, *profile;
} audit_options;

#define STORE_FLAGS                                                                                \
    {"--audit-db", "FILE", "The store to use", .value = &audit_options.store_path},                \
    {                                                                                              \
        "--profile", "NAME|FILE", "Use the store that this profile names",                         \
            .value = &audit_options.profile                                                        \
    }

void open_store(struct store *store, enum store_access access); /* exits on failure */
/* Returns the exit status, after reporting the error if `status` is negative. */
int close_store(struct store *store, int status, const struct error *error);
/* In the form of started_at; NULL for NULL. Exits on bad usage. */
const char *timestamp_option(const char *flag, const char *text);

int audit_output(const struct verb *verb, words arguments);
int audit_export(const struct verb *verb, words arguments);
int audit_import(const struct verb *verb, words arguments);
int audit_verify(const struct verb *verb, words arguments);
int audit_prune(const struct verb *verb, words arguments);
