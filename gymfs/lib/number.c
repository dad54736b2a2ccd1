#include "lib/number.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

bool is_whole_number(const char *text)
{
    return *text && text[strspn(text, "0123456789")] == '\0';
}

int count_parse(const char *text, uint64_t *count)
{
    if (!is_whole_number(text))
        return -EINVAL;
    unsigned long long value = strtoull(text, NULL, 10);
    if (value > INT64_MAX)
        return -ERANGE;
    *count = value;
    return 0;
}

/* By hand, because strtod() also takes signs, exponents, hex and the locale's decimal comma. */
long double take_decimal(const char **text)
{
    long double value = 0;
    long double scale = 1;

    for (; isdigit((unsigned char)**text); ++*text)
        value = value * 10 + (**text - '0');
    if (**text != '.' || !isdigit((unsigned char)(*text)[1]))
        return value;
    for (++*text; isdigit((unsigned char)**text); ++*text) {
        value = value * 10 + (**text - '0');
        scale *= 10;
    }
    return value / scale;
}
