#pragma once

#include "base/error.h"

/* Has systemd move this process, and no other, into a new scope that is delegated to it. */
int scope_enter(const char *run_id, struct error *error);
