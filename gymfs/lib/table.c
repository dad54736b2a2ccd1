#include "lib/table.h"

#include "lib/alloc.h"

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

    while (*place != link)
        place = &(*place)->next;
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
