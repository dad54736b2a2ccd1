/* What leaves the trash for good. */
#pragma once

#include <stdint.h>

/* Removes the entries that are past their days, and what a crash has left of others. */
void trash_expire(void);
/* Removes the oldest until the rest are within the trash's bound. The newest always stays. */
void trash_trim(void);

struct trash_total {
    uint64_t entries;
    uint64_t bytes;
};

void trash_count(struct trash_total *tally);
/* Adds what it has removed to `tally`. Logs its failures. */
int trash_empty(struct trash_total *tally);
