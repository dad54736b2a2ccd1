/* Finds items by number, in a `struct table`. Only the few items that have a number pay for it. */
#pragma once

#include "lib/table.h"
#include "lib/vec.h"

void id_map_add(struct table *id_map, uint64_t number, void *item);
void id_map_remove(struct table *id_map, uint64_t number, const void *item);
void *id_map_find(const struct table *id_map, uint64_t number);
void id_map_clear(struct table *id_map);
/* Appends all items, in no order. */
void id_map_list(const struct table *id_map, struct raw_vec *items);
