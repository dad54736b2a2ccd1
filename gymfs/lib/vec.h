/*
 * Growing arrays of pointers. All zeros is an empty one.
 *
 * Each element type has a vector type of its own, and the macros here make the compiler check it:
 *
 *     DEFINE_VEC(change_vec, struct change);
 *
 *     AUTO_VEC struct change_vec changes = {0};
 *     vec_push(&changes, change);
 *     VEC_EACH (const struct change *, each, &changes)
 *         puts(each->path);
 */
#pragma once

#include "lib/cleanup.h"

#include <stdbool.h>
#include <stddef.h>

/* What every vector type holds, for the few functions that serve them all. */
struct raw_vec {
    void **items;
    size_t count;
    size_t capacity;
};

/* `items` is NULL-terminated once anything was pushed, so a vector can serve as an argv. */
#define DEFINE_VEC(name, type)                                                                     \
    struct name {                                                                                  \
        union {                                                                                    \
            struct {                                                                               \
                __typeof__(type) **items;                                                          \
                size_t count;                                                                      \
            };                                                                                     \
            struct raw_vec raw;                                                                    \
        };                                                                                         \
    }

DEFINE_VEC(strvec, char);

/* At the end of its scope, the first leaves the items to their owner, and the second frees them. */
#define AUTO_VEC AUTO(raw_vec_clear)
#define AUTO_OWNED AUTO(raw_vec_free_items)

#define VEC_ITEM_TYPE(vec) __typeof__(*(vec)->items)
/* Does not compile unless `item` could be stored in the vector. */
#define VEC_CHECKED_ITEM(vec, item) ((VEC_ITEM_TYPE(vec)){item})

/* Visits the items in order, those pushed meanwhile included. No item may be NULL. */
#define VEC_EACH(type, item, vec)                                                                  \
    for (size_t item##_at = 0, item##_more = 1; item##_more; item##_more = 0)                      \
        for (type item; ((item) = vec_at(vec, item##_at)); item##_at++)

/* NULL beyond the end. */
#define vec_at(vec, index) ((VEC_ITEM_TYPE(vec))raw_vec_at(&(vec)->raw, index))
#define vec_push(vec, item) raw_vec_push(&(vec)->raw, VEC_CHECKED_ITEM(vec, item))
/* Removes the last item and returns it; NULL if there is none. */
#define vec_pop(vec) __extension__({ (VEC_ITEM_TYPE(vec)) raw_vec_pop(&(vec)->raw); })
/* Takes `item` out, if it is there. The rest keep their order. */
#define vec_remove(vec, item) raw_vec_remove(&(vec)->raw, item)
/* `compare` gets pointers to items, as in qsort(). */
#define vec_sort(vec, compare) raw_vec_sort(&(vec)->raw, compare)
/* The item of a sorted vector, or NULL. `compare` gets the key and a pointer to an item. */
#define vec_search(vec, key, compare)                                                              \
    ((VEC_ITEM_TYPE(vec))raw_vec_search(&(vec)->raw, key, compare))
/* Puts `item` before the one at `index`, which may be the count. */
#define vec_insert(vec, index, item) raw_vec_insert(&(vec)->raw, index, VEC_CHECKED_ITEM(vec, item))

/* Vectors of structs can be sorted and searched by a `member` that points to a string. */
#define VEC_KEY(vec, member) offsetof(__typeof__(**(vec)->items), member)
#define vec_sort_by(vec, member) raw_vec_sort_by(&(vec)->raw, VEC_KEY(vec, member))
/* The index of the first item of a sorted vector that does not sort before `key`. */
#define vec_bound_by(vec, member, key) raw_vec_bound_by(&(vec)->raw, VEC_KEY(vec, member), key)
/* The item of a sorted vector that has `key`, or NULL. */
#define vec_find_by(vec, member, key)                                                              \
    ((VEC_ITEM_TYPE(vec))raw_vec_find_by(&(vec)->raw, VEC_KEY(vec, member), key))
/* Like vec_find_by(), for a few items in any order. */
#define vec_scan_by(vec, member, key)                                                              \
    ((VEC_ITEM_TYPE(vec))raw_vec_scan_by(&(vec)->raw, VEC_KEY(vec, member), key))

/* Empties the vector and leaves the items to their owner. */
#define vec_clear(vec) raw_vec_clear(&(vec)->raw)
/* Empties the vector and frees each item. */
#define vec_free_items(vec) raw_vec_free_items(&(vec)->raw)

void strvec_sort(struct strvec *strings);
/* Sorts the strings, and frees those that repeat. */
void strvec_sort_unique(struct strvec *strings);
/* The strings must be sorted. */
bool strvec_has(const struct strvec *strings, const char *string);
/* Like strvec_has(), for a few strings in any order. */
bool strvec_lists(const struct strvec *strings, const char *string);
void strvec_push_copies(struct strvec *to, const struct strvec *strings);

static inline void *raw_vec_at(const struct raw_vec *vec, size_t index)
{
    return index < vec->count ? vec->items[index] : NULL;
}

void raw_vec_push(struct raw_vec *vec, void *item);
void *raw_vec_pop(struct raw_vec *vec);
void raw_vec_remove(struct raw_vec *vec, const void *item);
void raw_vec_sort(struct raw_vec *vec, int (*compare)(const void *, const void *));
void *raw_vec_search(const struct raw_vec *vec, const void *key,
                     int (*compare)(const void *, const void *));
void raw_vec_insert(struct raw_vec *vec, size_t index, void *item);
void raw_vec_sort_by(struct raw_vec *vec, size_t offset);
size_t raw_vec_bound_by(const struct raw_vec *vec, size_t offset, const char *key);
void *raw_vec_find_by(const struct raw_vec *vec, size_t offset, const char *key);
void *raw_vec_scan_by(const struct raw_vec *vec, size_t offset, const char *key);
/* The two functions below take a vector of any type, as a clean-up attribute must. */
void raw_vec_clear(void *any_vec);
void raw_vec_free_items(void *any_vec);
