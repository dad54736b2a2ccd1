#include "lib/suggest.h"

#include "lib/str.h"

#include <ctype.h>
#include <stdbool.h>
#include <string.h>
#include <sys/param.h>

enum {
    MAX_WORD_LENGTH = 48,
    MIN_PART_LENGTH = 3,
};

static bool alike(char a, char b)
{
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* How many letters must be added, dropped, changed or swapped with their neighbour. */
static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length)
{
    size_t cost[MAX_WORD_LENGTH + 1][MAX_WORD_LENGTH + 1] = {0};

    for (size_t i = 0; i <= a_length; i++) {
        for (size_t j = 0; j <= b_length; j++) {
            if (i == 0 || j == 0) {
                cost[i][j] = i + j;
                continue;
            }
            size_t best = cost[i - 1][j - 1] + !alike(a[i - 1], b[j - 1]);
            size_t shifted = MIN(cost[i - 1][j], cost[i][j - 1]) + 1;
            if (i > 1 && j > 1 && alike(a[i - 1], b[j - 2]) && alike(a[i - 2], b[j - 1]))
                best = MIN(best, cost[i - 2][j - 2] + 1);
            cost[i][j] = MIN(best, shifted);
        }
    }
    return cost[a_length][b_length];
}

void suggestion_offer(struct suggestion *suggestion, const char *known)
{
    const char *typed = suggestion->typed;
    size_t typed_length = strlen(typed);
    size_t known_length = strlen(known);

    if (typed_length > MAX_WORD_LENGTH || known_length > MAX_WORD_LENGTH)
        return;
    size_t distance = edit_distance(typed, typed_length, known, known_length);
    bool is_typo = distance <= (known_length + 1) / 3;
    bool is_part = typed_length >= MIN_PART_LENGTH && strcasestr(known, typed);
    /* A word that was left unfinished is likelier than one with two typos. */
    distance = is_part && starts_with(known, typed) ? MIN(ONE_TYPO * distance, ONE_TYPO + 1)
                                                    : ONE_TYPO * distance;
    /* One letter too many at the end is likelier than a wrong one: --modee is not --model. */
    distance -= distance == ONE_TYPO && starts_with(typed, known);
    if ((is_typo || is_part) && (!suggestion->best || distance < suggestion->distance)) {
        suggestion->best = known;
        suggestion->distance = distance;
    }
}
