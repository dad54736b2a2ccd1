/* A growing array of pointers. All zeros is an empty one. */
#pragma once

#include "lib/cleanup.h"

#include <stdbool.h>

struct vec {
    void **items; /* NULL-terminated once anything was pushed, so it can serve as an argv */
    size_t count;
    size_t capacity;
};

#define AUTO_VEC AUTO(vec_clear)
#define AUTO_STRINGS AUTO(vec_free_items)

/* Visits the items in order, those pushed meanwhile included. No item may be NULL. */
#define VEC_EACH(type, item, vec)                                                                  \
    for (size_t item##_at = 0, item##_more = 1; item##_more; item##_more = 0)                      \
        for (type item; ((item) = vec_at(vec, item##_at)); item##_at++)

static inline void *vec_at(const struct vec *vec, size_t index)
{
    return index < vec->count ? vec->items[index] : NULL;
}

void vec_push(struct vec *vec, void *item);
/* The last item, removed; NULL if there is none. */
void *vec_pop(struct vec *vec);
/* Takes `item` out, if it is there. The rest keep their order. */
void vec_remove(struct vec *vec, const void *item);
/* `compare` gets pointers to items, as in qsort(). */
void vec_sort(struct vec *vec, int (*compare)(const void *, const void *));
void vec_sort_strings(struct vec *vec);
/* The same, and frees those that repeat. */
void vec_sort_unique(struct vec *strings);
/* The item of a sorted vector, or NULL. `compare` gets the key and a pointer to an item. */
void *vec_search(const struct vec *vec, const void *key,
                 int (*compare)(const void *, const void *));
/* Whether sorted strings have this one. */
bool vec_has_string(const struct vec *strings, const char *string);
/* Appends a copy of each string. */
void vec_push_copies(struct vec *vec, const struct vec *strings);
/* Empties the vector and leaves the items to their owner. */
void vec_clear(struct vec *vec);
/* Empties the vector and free()s each item. */
void vec_free_items(struct vec *vec);
