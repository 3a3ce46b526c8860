/* What a keeper tells each run about its jail, as a list of words. */
#pragma once

#include "session/session.h"

/* These words come first. Pairs of a tag and a value follow, which only description.c reads. */
enum {
    DESCRIBED_NAME,
    DESCRIBED_WORKSPACE,
    DESCRIBED_START,
    DESCRIBED_ISOLATION,
    DESCRIBED_PRIVATE_FOLDER, /* empty, with namespaces */
    DESCRIBED_NOTICES,        /* one on each line */
    DESCRIBED_TOLD,           /* in the same way: those that its first run has printed */
    DESCRIBED_HOLDS,          /* empty, unless spec_holds_changes was true of its first run */
    DESCRIBED_ENFORCERS,      /* one for each limit */
    DESCRIBED_TERMS = DESCRIBED_ENFORCERS + LIMIT_KINDS,
};

strings describe_session(const struct sandbox *sandbox, const strings *told);
/* Fails, and names the difference, unless the plan grants what the session's jail does. */
int check_same_grants(const strings *description, const struct plan *plan, struct error *error);
