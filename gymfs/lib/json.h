/* What jansson lacks: strings that need not be UTF-8, as file names need not. */
#pragma once

#include "lib/cleanup.h"
#include "lib/vec.h"

#include <jansson.h>
#include <stdint.h>

DEFINE_VEC(json_vec, json_t);

#define AUTO_JSON AUTO(json_release)

static inline void json_release(json_t **value)
{
    json_decref(*value);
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
