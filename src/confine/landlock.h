/* The Landlock syscalls, for the jail and for tsjail's own helper processes. */
#pragma once

#include <stdint.h>

#include "base/arena.h"

/* The kernel's values, spelt out because distributions' headers lag behind it. */
enum {
    EXECUTE = 1 << 0,
    WRITE_FILE = 1 << 1,
    READ_FILE = 1 << 2,
    READ_DIR = 1 << 3,
    REMOVE_DIR = 1 << 4,
    RIGHTS_OF_ABI_2 = (1 << 14) - 1,
    TRUNCATE = 1 << 14,     /* ABI 3 */
    RESOLVE_UNIX = 1 << 16, /* ABI 9: connect to a socket that was made outside the jail */
    SCOPE_ABSTRACT_SOCKETS_AND_SIGNALS = 3, /* ABI 6 */
};

int usable_landlock_abi(void); /* 0 for none */
uint64_t landlock_file_rights(int abi);
int landlock_add_rule(int ruleset, int fd, uint64_t rights);
int landlock_enforce(int ruleset); /* does nothing for -1 */

/* These confine the calling process. They succeed, doing nothing, where the kernel has no Landlock.
 */
int landlock_only_read(const strings *paths);
int landlock_only_write(const strings *folders); /* it can still read anything */
