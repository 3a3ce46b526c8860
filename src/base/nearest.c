#include "base/nearest.h"

#include <ctype.h>
#include <string.h>
#include <sys/param.h>

#include "base/text.h"

enum { LONGEST_COMPARED = 64 };

/* Edits from one word to the other; swapping two neighbours counts as one. */
static size_t edit_distance(const char *a, const char *b)
{
    size_t rows = strnlen(a, LONGEST_COMPARED), columns = strnlen(b, LONGEST_COMPARED);
    uint8_t cost[LONGEST_COMPARED + 1][LONGEST_COMPARED + 1] = {0};
    for (size_t i = 0; i <= rows; i++)
        for (size_t j = 0; j <= columns; j++) {
            if (!i || !j) {
                cost[i][j] = (uint8_t)(i + j);
                continue;
            }
            int differs = tolower((unsigned char)a[i - 1]) != tolower((unsigned char)b[j - 1]);
            int best = MIN(MIN(cost[i - 1][j], cost[i][j - 1]) + 1, cost[i - 1][j - 1] + differs);
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                best = MIN(best, cost[i - 2][j - 2] + 1);
            cost[i][j] = (uint8_t)best;
        }
    return cost[rows][columns];
}

const char *nearest(const char *typed, const strings *candidates)
{
    const char *best = NULL;
    size_t size = strlen(typed), least = MIN((size + 2) / 4, 3) + 1 + (size < 2);
    FOR_EACH(candidate, candidates) {
        size_t distance = edit_distance(typed, *candidate);
        if (size >= 3 && starts_with(*candidate, typed))
            distance = MIN(distance, 2);
        if (distance < least && distance < size) {
            least = distance;
            best = *candidate;
        }
    }
    return best;
}

void error_suggest(struct error *error, const char *typed, const strings *names,
                   const char *otherwise)
{
    const char *similar = typed ? nearest(typed, names) : NULL;
    if (similar)
        error_hint(error, "did you mean %s?", similar);
    else
        error_hint(error, "%s", otherwise);
}
