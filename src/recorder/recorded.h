/* What the recorder of --undo has found out about one command. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "held/news.h"

struct workspace_change {
    const char *path, *kind;
    bool undoable;
};

struct recorded {
    bool is_judged, is_known;
    LIST(struct workspace_change) changes; /* the first thousand, with those in .git last */
    int64_t more;
    news_list news; /* the first thousand too */
};
