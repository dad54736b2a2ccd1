#include "git/object_id.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct object_id object_id_parse(const char *text)
{
    size_t digits = strspn(text, "0123456789abcdef");
    struct object_id id = {0};

    /* git writes zeros where there is no object. */
    if ((digits != SHA1_DIGITS && digits != SHA256_DIGITS) || strspn(text, "0") == digits)
        return id;
    for (; id.size < digits / 2; id.size++, text += 2)
        id.bytes[id.size] = (unsigned char)strtoul((char[]){text[0], text[1], '\0'}, NULL, 16);
    return id;
}

struct object_name object_id_name(const struct object_id *id)
{
    struct object_name name = {0};

    for (size_t i = 0; i < id->size; i++)
        snprintf(name.text + 2 * i, 3, "%02x", id->bytes[i]);
    return name;
}

bool object_id_same(const struct object_id *a, const struct object_id *b)
{
    return a->size == b->size && memcmp(a->bytes, b->bytes, a->size) == 0;
}
