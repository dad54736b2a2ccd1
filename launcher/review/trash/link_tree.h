/* Gives a file or a tree a second place, by hard links where that works and else by copies. */
#pragma once

#include "lib/table.h"

#include <stdbool.h>

struct carrier {
    int from_fd;
    int to_fd;
    bool may_link;  /* nobody will write to the originals again */
    uint64_t bytes; /* of disk that it all takes */
    bool has_copies;
    struct table linked; /* the copies of files that have more names */
};

#define AUTO_CARRIER AUTO(carrier_clear)

/* `path` gets the same path in `to_fd`. What vanishes meanwhile is left out. */
int carry(struct carrier *carrier, const char *path);
/* The same for all that `from_fd` holds. */
int carry_all(struct carrier *carrier);
void carrier_clear(struct carrier *carrier);
