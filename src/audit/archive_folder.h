/* The folder that holds the archives of every store. */
#pragma once

#include <stdbool.h>

enum { ARCHIVES_MOST_BYTES = 512 << 20, ARCHIVES_MOST_FILES = 1000 };

const char *archive_folder(void);
/* NULL for an ID that could name a file elsewhere, as an imported one might. */
const char *archive_path(const char *id, const char *stream);
/* Of either stream. */
bool archive_exists(const char *id);
void archive_remove(const char *id);
/* Removes the oldest files until one more of the largest size fits. */
void archive_make_room(void);
