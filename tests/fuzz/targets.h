/* What the files of fuzz targets share. Each target gets its input with a NUL after it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

void require(bool truth);
const char *put(const char *name, const char *bytes, size_t size); /* returns the file's path */
const char *kept_inside(const char *text);

void fuzz_git(const char *bytes, size_t size);
void fuzz_objects(const char *bytes, size_t size);
void fuzz_git_settings(const char *text, size_t size);
void fuzz_paths(const char *text, size_t size);
void fuzz_hints(const char *text, size_t size);
void fuzz_exec(const char *bytes, size_t size);
void fuzz_exchange(const char *bytes, size_t size);
void fuzz_steps(const char *bytes, size_t size);
void fuzz_logins(const char *bytes, size_t size);
void fuzz_hook(const char *bytes, size_t size);
void fuzz_addresses(const char *bytes, size_t size);
void fuzz_records(const char *bytes, size_t size);
