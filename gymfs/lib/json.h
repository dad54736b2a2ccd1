/* What jansson lacks: strings that need not be UTF-8, as file names need not. */
#pragma once

#include "lib/cleanup.h"
#include "lib/vec.h"

#include <jansson.h>
#include <stdint.h>

DEFINE_VEC(json_vec, json_t);

#define AUTO_JSON AUTO(json_release)

/* Visits the items of an array, as VEC_EACH does. Any other value, or NULL, has none. */
#define JSON_EACH(item, array)                                                                     \
    for (size_t item##_at = 0, item##_more = 1; item##_more; item##_more = 0)                      \
        for (json_t * (item); ((item) = json_array_get(array, item##_at)); item##_at++)

/* Visits the keys of an object, which must not change meanwhile. Any other value has none. */
#define JSON_EACH_KEY(key, object)                                                                 \
    for (const char *(key) = json_object_iter_key(json_object_iter(object)); (key);                \
         (key) =                                                                                   \
             json_object_iter_key(json_object_iter_next(object, json_object_key_to_iter(key))))

static inline void json_release(json_t **value)
{
    json_decref(*value);
}

/* The string at `key`, or NULL. `object` may be any value, or NULL. */
static inline const char *json_string_at(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

/* Sets `key`. If `text` is not UTF-8, bad bytes show as U+FFFD and `key`_base64 has them all. */
void json_set_text(json_t *object, const char *key, const char *text);
/* The exact bytes that json_set_text() was given, for the caller to free; NULL if absent. */
char *json_get_text(const json_t *object, const char *key);
void json_set_count(json_t *object, const char *key, uint64_t count);
/* 0 if absent. */
uint64_t json_get_count(const json_t *object, const char *key);
/* Prints to standard output, in ASCII, so that no character in it can act on a terminal. */
void json_print(const json_t *value);
