/* The part of JSON Schema (draft 2020-12) that --schema supports. */
#pragma once

#include "base/error.h"

struct schema;

/* Refuses a schema that is broken, too large, or uses a keyword that is not supported. */
int schema_parse(const char *label, const char *text, struct schema **schema, struct error *error);
/* Fails, with the path of the first mismatch, unless the bytes are one JSON value that fits. */
int schema_check(const struct schema *schema, const char *bytes, size_t size, struct error *error);
void schema_free(struct schema *schema);
