/* The hash that names one of git's objects. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
    SHA1_DIGITS = 40,
    SHA256_DIGITS = 64,
};

struct object_id {
    uint8_t size; /* 0: there is no object */
    unsigned char bytes[SHA256_DIGITS / 2];
};

struct object_name {
    char text[SHA256_DIGITS + 1];
};

/* From the hex digits that `text` starts with. Of size 0 unless they name an object. */
struct object_id object_id_parse(const char *text);
struct object_name object_id_name(const struct object_id *id);
bool object_id_same(const struct object_id *a, const struct object_id *b);
