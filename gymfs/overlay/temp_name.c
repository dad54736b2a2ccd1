#include "overlay/temp_name.h"

#include "lib/alloc.h"
#include "lib/str.h"

#include <inttypes.h>

#define PREFIX ".gym-"

char *temp_name_make(uint32_t salt, size_t number)
{
    return xasprintf(PREFIX "%08" PRIx32 "-%zu", salt, number);
}

bool is_temp_name(const char *name)
{
    if (!starts_with(name, PREFIX))
        return false;
    const char *salt = name + strlen(PREFIX);
    if (strspn(salt, "0123456789abcdef") != 8 || salt[8] != '-')
        return false;
    const char *number = salt + 9;
    const char *rest = number + strspn(number, "0123456789");
    return rest > number && (!*rest || strcmp(rest, "~") == 0);
}
