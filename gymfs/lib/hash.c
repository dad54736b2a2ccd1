#include "lib/hash.h"

#include <string.h>

uint64_t hash_number(uint64_t number)
{
    number = (number ^ (number >> 32)) * UINT64_C(0x9e3779b97f4a7c15);
    number = (number ^ (number >> 29)) * UINT64_C(0x9e3779b97f4a7c15);
    return number ^ (number >> 32);
}

uint64_t hash_bytes(const void *bytes, size_t length)
{
    const unsigned char *byte = bytes;
    uint64_t hash = UINT64_C(0xcbf29ce484222325);

    for (size_t i = 0; i < length; i++)
        hash = (hash ^ byte[i]) * UINT64_C(0x100000001b3);
    return hash_number(hash);
}

uint64_t hash_string(const char *text)
{
    return hash_bytes(text, strlen(text));
}
