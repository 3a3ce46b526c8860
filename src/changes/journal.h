/* The small JSON files that a stage or a store keeps beside its content. */
#pragma once

#include <stdbool.h>

#include "base/json.h"

/* These return -1 and leave errno. A file is replaced whole or not at all. */
int journal_write(int folder, const char *name, const char *text, bool durably);
int journal_read(int folder, const char *name, json **value);

/* Paths are bytes, which JSON can't hold, so they are stored in hex. */
strings paths_from_json(json *array);
json *paths_as_json(const strings *paths);
