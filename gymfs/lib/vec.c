#include "lib/vec.h"

#include "lib/alloc.h"

#include <string.h>

void raw_vec_push(struct raw_vec *vec, void *item)
{
    if (vec->count + 1 >= vec->capacity) {
        vec->capacity = vec->capacity ? vec->capacity * 2 : 8;
        vec->items = xreallocarray(vec->items, vec->capacity, sizeof *vec->items);
    }
    vec->items[vec->count++] = item;
    vec->items[vec->count] = NULL;
}

void *raw_vec_pop(struct raw_vec *vec)
{
    if (vec->count == 0)
        return NULL;
    vec->count--;
    return TAKE_PTR(vec->items[vec->count]);
}

void raw_vec_remove(struct raw_vec *vec, const void *item)
{
    for (size_t i = 0; i < vec->count; i++) {
        if (vec->items[i] == item) {
            memmove(vec->items + i, vec->items + i + 1, (vec->count-- - i) * sizeof *vec->items);
            return;
        }
    }
}

void raw_vec_sort(struct raw_vec *vec, int (*compare)(const void *, const void *))
{
    if (vec->count > 1)
        qsort(vec->items, vec->count, sizeof *vec->items, compare);
}

static int compare_strings(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

void strvec_sort(struct strvec *strings)
{
    vec_sort(strings, compare_strings);
}

void strvec_sort_unique(struct strvec *strings)
{
    struct strvec unique = {0};

    strvec_sort(strings);
    VEC_EACH (char *, string, strings) {
        if (unique.count > 0 && strcmp(unique.items[unique.count - 1], string) == 0)
            free(string);
        else
            vec_push(&unique, string);
    }
    vec_clear(strings);
    *strings = unique;
}

void *raw_vec_search(const struct raw_vec *vec, const void *key,
                     int (*compare)(const void *, const void *))
{
    void **item =
        vec->count > 0 ? bsearch(key, vec->items, vec->count, sizeof *item, compare) : NULL;

    return item ? *item : NULL;
}

void raw_vec_insert(struct raw_vec *vec, size_t index, void *item)
{
    raw_vec_push(vec, item);
    memmove(vec->items + index + 1, vec->items + index, (vec->count - 1 - index) * sizeof item);
    vec->items[index] = item;
}

static const char *key_of(const void *item, size_t offset)
{
    return *(const char *const *)((const char *)item + offset);
}

static int compare_keys(const void *a, const void *b, void *offset)
{
    return strcmp(key_of(*(void *const *)a, *(size_t *)offset),
                  key_of(*(void *const *)b, *(size_t *)offset));
}

void raw_vec_sort_by(struct raw_vec *vec, size_t offset)
{
    if (vec->count > 1)
        qsort_r(vec->items, vec->count, sizeof *vec->items, compare_keys, &offset);
}

size_t raw_vec_bound_by(const struct raw_vec *vec, size_t offset, const char *key)
{
    size_t low = 0;

    for (size_t high = vec->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (strcmp(key_of(vec->items[middle], offset), key) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void *raw_vec_find_by(const struct raw_vec *vec, size_t offset, const char *key)
{
    void *item = raw_vec_at(vec, raw_vec_bound_by(vec, offset, key));

    return item && strcmp(key_of(item, offset), key) == 0 ? item : NULL;
}

void *raw_vec_scan_by(const struct raw_vec *vec, size_t offset, const char *key)
{
    for (size_t i = 0; i < vec->count; i++) {
        if (strcmp(key_of(vec->items[i], offset), key) == 0)
            return vec->items[i];
    }
    return NULL;
}

bool strvec_has(const struct strvec *strings, const char *string)
{
    return vec_search(strings, &string, compare_strings);
}

bool strvec_lists(const struct strvec *strings, const char *string)
{
    VEC_EACH (const char *, each, strings) {
        if (strcmp(each, string) == 0)
            return true;
    }
    return false;
}

void strvec_push_copies(struct strvec *to, const struct strvec *strings)
{
    VEC_EACH (const char *, string, strings)
        vec_push(to, xstrdup(string));
}

void raw_vec_clear(void *any_vec)
{
    struct raw_vec *vec = any_vec;

    free(vec->items);
    *vec = (struct raw_vec){0};
}

void raw_vec_free_items(void *any_vec)
{
    struct raw_vec *vec = any_vec;

    for (size_t i = 0; i < vec->count; i++)
        free(vec->items[i]);
    raw_vec_clear(vec);
}
