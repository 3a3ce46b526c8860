/* Facts about the machine and the caller. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/arena.h"

#define CGROUP_MOUNT "/sys/fs/cgroup"

int64_t monotonic_us(void);
int64_t wall_clock_us(void);
char *format_time(int64_t wall_ms); /* RFC 3339, UTC */

void random_bytes(void *bytes, size_t size);
bool kernel_at_least(int major, int minor);
/* Where file systems of these types, split by spaces, are mounted. Just "/" if that is unknown. */
strings mount_points(const char *types);

/* Whether the kernel takes the caller for its own root, whatever a user namespace calls them. */
bool caller_is_host_root(void);
const char *caller_name(void);
const char *caller_home(void);
const char *current_folder(void);                               /* NULL if it was removed */
const char *find_program(const char *name, const char *folder); /* by the caller's PATH, or NULL */
const char *nonempty_env(const char *name);

/* tsjail's own folders, after the XDG rules. They may not exist yet. */
const char *config_folder(void);
const char *state_folder(void);
const char *default_audit_path(void);
const char *cache_folder(void);
#define SYSTEM_CONFIG_FOLDER "/etc/tsjail"
