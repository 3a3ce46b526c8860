/* Reads the points in time that `audit` takes, as in --since. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* A duration before now, a date, a date and time, or a time today. UTC unless it gives a zone. */
bool parse_timestamp(const char *text, int64_t now_ms, int64_t *wall_ms);
