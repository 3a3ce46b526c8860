/* What a command's caller is told of the changes that were judged. */
#pragma once

#include "base/arena.h"

enum news_kind {
    NEWS_HELD = 'h',      /* the text says why */
    NEWS_LEFT = 'l',      /* in the workspace, since it may be the user's */
    NEWS_COMMITTED = 'c', /* the text is the commit's ID */
    NEWS_NOTICE = 'n',    /* it has only a text */
};

struct news {
    enum news_kind kind;
    const char *path, *text;
};
typedef LIST(struct news) news_list;
