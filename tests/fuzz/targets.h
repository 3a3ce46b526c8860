/* What the files of fuzz targets share. Each target gets its input with a NUL after it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

void require(bool truth);

void fuzz_git(const char *bytes, size_t size);
void fuzz_objects(const char *bytes, size_t size);
void fuzz_git_settings(const char *text, size_t size);
void fuzz_paths(const char *text, size_t size);
void fuzz_hints(const char *text, size_t size);
void fuzz_exec(const char *bytes, size_t size);
void fuzz_exchange(const char *bytes, size_t size);
