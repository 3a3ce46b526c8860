#pragma once

#include <sys/types.h>

/* Starts one of the caller's own programs, outside any jail. Returns its pid, or -1 and errno. */
pid_t spawn_on_host(const char *const *argv, int input, int output);
