#pragma once

#include <stddef.h>

size_t count_newlines(const char *text, size_t size);
