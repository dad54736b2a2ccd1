/* Finds items by number, in a `struct table`. Only the few items that have a number pay for it. */
#pragma once

#include "lib/table.h"
#include "lib/vec.h"

void registry_add(struct table *registry, uint64_t number, void *item);
void registry_remove(struct table *registry, uint64_t number, const void *item);
void *registry_find(const struct table *registry, uint64_t number);
void registry_clear(struct table *registry);
/* Appends all items, in no order. */
void registry_list(const struct table *registry, struct vec *items);
