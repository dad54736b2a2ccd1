/*
 * A hash table whose items embed a `struct table_link`, so that it allocates nothing per item.
 * It knows hashes only: the caller compares keys. All zeros is an empty table.
 */
#pragma once

#include "lib/cleanup.h"
#include "lib/vec.h"

#include <stdint.h>

struct table_link {
    struct table_link *next;
    uint64_t hash;
};

struct table {
    struct table_link **buckets;
    uint32_t size;
    uint32_t count;
};

/* Visits the links that have this hash. */
#define TABLE_MATCHES(link, table, hash)                                                           \
    for (struct table_link * (link) = table_find(table, hash); (link);                             \
         (link) = table_find_next(link))

/* Visits every link. The table must not change meanwhile. */
#define TABLE_EACH(link, table)                                                                    \
    for (struct table_link * (link) = table_next(table, NULL); (link);                             \
         (link) = table_next(table, link))

void table_add(struct table *table, struct table_link *link, uint64_t hash);
/* A table that becomes empty holds no memory. */
void table_remove(struct table *table, struct table_link *link);
struct table_link *table_find(const struct table *table, uint64_t hash);
struct table_link *table_find_next(const struct table_link *link);
struct table_link *table_next(const struct table *table, const struct table_link *link);
/* Empties the table and leaves the items to their owner. */
void table_clear(struct table *table);

/* An id map is a table that finds items by number. Only the few items that have a number pay for
 * it. */

void id_map_add(struct table *id_map, uint64_t number, void *item);
void id_map_remove(struct table *id_map, uint64_t number, const void *item);
void *id_map_find(const struct table *id_map, uint64_t number);
void id_map_clear(struct table *id_map);
/* Appends all items, in no order. */
void id_map_list(const struct table *id_map, struct raw_vec *items);

/* A string map has copies of its keys, and keeps their order. All zeros is an empty one. */

struct strmap_entry {
    struct table_link link;
    union {
        const char *text;
        int number;
    };
    char key[];
};

DEFINE_VEC(strmap_entry_vec, struct strmap_entry);

struct strmap {
    struct table table;
    struct strmap_entry_vec entries;
};

struct strmap_entry *strmap_find(const struct strmap *map, const char *key);
/* Adds a key that the map lacks, with a value of zero. */
struct strmap_entry *strmap_add(struct strmap *map, const char *key);
/* Finds the key, or else adds it. */
struct strmap_entry *strmap_get(struct strmap *map, const char *key);
void strmap_clear(struct strmap *map);
