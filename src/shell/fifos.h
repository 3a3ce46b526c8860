/*
 * A command's own stdout and stderr. bash can't be handed a descriptor, so they are FIFOs in the
 * jail, which it opens by name. What a background process writes to them later is no other
 * command's output.
 */
#pragma once

#include "sandbox/sandbox.h"

struct fifos {
    int folder, fds[2];   /* the keeper's; or -1 */
    const char *paths[2]; /* as the jail knows them */
};

int fifos_open(struct fifos *fifos, const struct sandbox *sandbox); /* returns -1 and errno */
/* Removes the names. The FIFOs go into the epoll set, or are closed if that is -1. */
void fifos_close(struct fifos *fifos, int leftovers);
