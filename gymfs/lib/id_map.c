#include "lib/id_map.h"

#include "lib/alloc.h"
#include "lib/hash.h"

/* hash_number() is one to one, so the link's hash stands for the number. */
struct registration {
    struct table_link link;
    void *item;
};

static void *item_of(struct table_link *link)
{
    return link ? CONTAINER_OF(link, struct registration, link)->item : NULL;
}

void registry_add(struct table *registry, uint64_t number, void *item)
{
    struct registration *registration = xzalloc(sizeof *registration);

    registration->item = item;
    table_add(registry, &registration->link, hash_number(number));
}

void registry_remove(struct table *registry, uint64_t number, const void *item)
{
    TABLE_MATCHES (link, registry, hash_number(number)) {
        if (item_of(link) == item) {
            table_remove(registry, link);
            free(CONTAINER_OF(link, struct registration, link));
            return;
        }
    }
}

void *registry_find(const struct table *registry, uint64_t number)
{
    return item_of(table_find(registry, hash_number(number)));
}

void registry_list(const struct table *registry, struct vec *items)
{
    TABLE_EACH (link, registry)
        vec_push(items, item_of(link));
}

void registry_clear(struct table *registry)
{
    AUTO_STRINGS struct vec registrations = {0};

    TABLE_EACH (link, registry)
        vec_push(&registrations, CONTAINER_OF(link, struct registration, link));
    table_clear(registry);
}
