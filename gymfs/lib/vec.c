#include "lib/vec.h"

#include "lib/alloc.h"

#include <string.h>

void vec_push(struct vec *vec, void *item)
{
    if (vec->count + 1 >= vec->capacity) {
        vec->capacity = vec->capacity ? vec->capacity * 2 : 8;
        vec->items = xreallocarray(vec->items, vec->capacity, sizeof *vec->items);
    }
    vec->items[vec->count++] = item;
    vec->items[vec->count] = NULL;
}

void *vec_pop(struct vec *vec)
{
    if (vec->count == 0)
        return NULL;
    vec->count--;
    return TAKE_PTR(vec->items[vec->count]);
}

void vec_remove(struct vec *vec, const void *item)
{
    for (size_t i = 0; i < vec->count; i++) {
        if (vec->items[i] == item) {
            memmove(vec->items + i, vec->items + i + 1, (vec->count-- - i) * sizeof *vec->items);
            return;
        }
    }
}

void vec_sort(struct vec *vec, int (*compare)(const void *, const void *))
{
    if (vec->count > 1)
        qsort(vec->items, vec->count, sizeof *vec->items, compare);
}

static int compare_strings(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

void vec_sort_strings(struct vec *vec)
{
    vec_sort(vec, compare_strings);
}

void vec_sort_unique(struct vec *strings)
{
    struct vec unique = {0};

    vec_sort_strings(strings);
    VEC_EACH (char *, string, strings) {
        if (unique.count > 0 && strcmp(unique.items[unique.count - 1], string) == 0)
            free(string);
        else
            vec_push(&unique, string);
    }
    vec_clear(strings);
    *strings = unique;
}

void *vec_search(const struct vec *vec, const void *key, int (*compare)(const void *, const void *))
{
    void **item =
        vec->count > 0 ? bsearch(key, vec->items, vec->count, sizeof *item, compare) : NULL;

    return item ? *item : NULL;
}

bool vec_has_string(const struct vec *strings, const char *string)
{
    return vec_search(strings, &string, compare_strings);
}

void vec_push_copies(struct vec *vec, const struct vec *strings)
{
    VEC_EACH (const char *, string, strings)
        vec_push(vec, xstrdup(string));
}

void vec_clear(struct vec *vec)
{
    free(vec->items);
    *vec = (struct vec){0};
}

void vec_free_items(struct vec *vec)
{
    for (size_t i = 0; i < vec->count; i++)
        free(vec->items[i]);
    vec_clear(vec);
}
