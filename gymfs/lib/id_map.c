#include "lib/id_map.h"

#include "lib/alloc.h"
#include "lib/hash.h"

/* hash_number() is one to one, so the link's hash stands for the number. */
struct registration {
    struct table_link link;
    void *item;
};

DEFINE_VEC(registration_vec, struct registration);

static void *item_of(struct table_link *link)
{
    return link ? CONTAINER_OF(link, struct registration, link)->item : NULL;
}

void id_map_add(struct table *id_map, uint64_t number, void *item)
{
    struct registration *registration = xzalloc(sizeof *registration);

    registration->item = item;
    table_add(id_map, &registration->link, hash_number(number));
}

void id_map_remove(struct table *id_map, uint64_t number, const void *item)
{
    TABLE_MATCHES (link, id_map, hash_number(number)) {
        if (item_of(link) == item) {
            table_remove(id_map, link);
            free(CONTAINER_OF(link, struct registration, link));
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
    AUTO_OWNED struct registration_vec registrations = {0};

    TABLE_EACH (link, id_map)
        vec_push(&registrations, CONTAINER_OF(link, struct registration, link));
    table_clear(id_map);
}
