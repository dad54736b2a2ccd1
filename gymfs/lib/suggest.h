/* "Did you mean ...?" Offer each known word in turn, then read `best`. */
#pragma once

#include <stddef.h>

enum {
    ONE_TYPO = 2 /* as a distance */
};

struct suggestion {
    const char *typed;
    const char *best; /* NULL while nothing came close */
    size_t distance;
};

/* Keeps `known` if it is close to what was typed, and closer than all before it. */
void suggestion_offer(struct suggestion *suggestion, const char *known);
