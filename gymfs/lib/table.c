#include "lib/table.h"

#include "lib/alloc.h"
#include "lib/hash.h"

#include <assert.h>

static size_t index_of(const struct table *table, uint64_t hash)
{
    return hash & (table->size - 1);
}

static void insert(struct table *table, struct table_link *link)
{
    struct table_link **bucket = &table->buckets[index_of(table, link->hash)];

    link->next = *bucket;
    *bucket = link;
}

static void grow(struct table *table)
{
    struct table old = *table;

    table->size = old.size ? old.size * 2 : 4;
    table->buckets = xzalloc(table->size * sizeof(struct table_link *));
    for (size_t i = 0; i < old.size; i++) {
        for (struct table_link *link = old.buckets[i], *next; link; link = next) {
            next = link->next;
            insert(table, link);
        }
    }
    free(old.buckets);
}

void table_add(struct table *table, struct table_link *link, uint64_t hash)
{
    if (table->count >= table->size)
        grow(table);
    link->hash = hash;
    insert(table, link);
    table->count++;
}

void table_remove(struct table *table, struct table_link *link)
{
    struct table_link **place = &table->buckets[index_of(table, link->hash)];

    for (; *place != link; place = &(*place)->next)
        assert(*place);
    *place = link->next;
    if (--table->count == 0)
        table_clear(table);
}

static struct table_link *first_with_hash(struct table_link *link, uint64_t hash)
{
    while (link && link->hash != hash)
        link = link->next;
    return link;
}

struct table_link *table_find(const struct table *table, uint64_t hash)
{
    return table->size ? first_with_hash(table->buckets[index_of(table, hash)], hash) : NULL;
}

struct table_link *table_find_next(const struct table_link *link)
{
    return first_with_hash(link->next, link->hash);
}

struct table_link *table_next(const struct table *table, const struct table_link *link)
{
    if (link && link->next)
        return link->next;
    for (size_t i = link ? index_of(table, link->hash) + 1 : 0; i < table->size; i++) {
        if (table->buckets[i])
            return table->buckets[i];
    }
    return NULL;
}

void table_clear(struct table *table)
{
    free(table->buckets);
    *table = (struct table){0};
}

/* hash_number() is one to one, so the link's hash stands for the number. */
struct id_link {
    struct table_link link;
    void *item;
};

DEFINE_VEC(id_link_vec, struct id_link);

static void *item_of(struct table_link *link)
{
    return link ? CONTAINER_OF(link, struct id_link, link)->item : NULL;
}

void id_map_add(struct table *id_map, uint64_t number, void *item)
{
    struct id_link *id_link = NEW(struct id_link, .item = item);

    table_add(id_map, &id_link->link, hash_number(number));
}

void id_map_remove(struct table *id_map, uint64_t number, const void *item)
{
    TABLE_MATCHES (link, id_map, hash_number(number)) {
        if (item_of(link) == item) {
            table_remove(id_map, link);
            free(CONTAINER_OF(link, struct id_link, link));
            return;
        }
    }
}

void *id_map_find(const struct table *id_map, uint64_t number)
{
    return item_of(table_find(id_map, hash_number(number)));
}

void id_map_list(const struct table *id_map, struct raw_vec *items)
{
    TABLE_EACH (link, id_map)
        raw_vec_push(items, item_of(link));
}

void id_map_clear(struct table *id_map)
{
    AUTO_OWNED struct id_link_vec links = {0};

    TABLE_EACH (link, id_map)
        vec_push(&links, CONTAINER_OF(link, struct id_link, link));
    table_clear(id_map);
}

struct strmap_entry *strmap_find(const struct strmap *map, const char *key)
{
    TABLE_MATCHES (link, &map->table, hash_string(key)) {
        struct strmap_entry *entry = CONTAINER_OF(link, struct strmap_entry, link);
        if (strcmp(entry->key, key) == 0)
            return entry;
    }
    return NULL;
}

struct strmap_entry *strmap_add(struct strmap *map, const char *key)
{
    struct strmap_entry *entry = xzalloc(sizeof *entry + strlen(key) + 1);

    memcpy(entry->key, key, strlen(key) + 1);
    table_add(&map->table, &entry->link, hash_string(key));
    vec_push(&map->entries, entry);
    return entry;
}

struct strmap_entry *strmap_get(struct strmap *map, const char *key)
{
    return strmap_find(map, key) ?: strmap_add(map, key);
}

void strmap_clear(struct strmap *map)
{
    table_clear(&map->table);
    vec_free_items(&map->entries);
}
