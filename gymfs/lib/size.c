#include "lib/size.h"

#include "lib/number.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

static const char UNITS[] = "KMGTP";

static int parse_unit(const char *text, uint64_t *unit)
{
    const char *letter = *text ? strchr(UNITS, toupper((unsigned char)*text)) : NULL;

    *unit = letter ? UINT64_C(1) << (10 * (letter - UNITS + 1)) : 1;
    if (letter)
        text++;
    if (!*text || strcasecmp(text, "B") == 0 || (letter && strcasecmp(text, "iB") == 0))
        return 0;
    return -EINVAL;
}

int size_parse(const char *text, uint64_t *bytes)
{
    uint64_t unit;

    if (!isdigit((unsigned char)*text))
        return -EINVAL;
    int has_fraction = strchr(text, '.') != NULL;
    long double value = take_decimal(&text);
    if (parse_unit(text + strspn(text, " \t"), &unit) < 0 || (has_fraction && unit == 1))
        return -EINVAL;
    value *= (long double)unit;
    /* Rounding a tiny size down to 0 would turn it into "no limit". */
    if (!(value < (long double)INT64_MAX) || (value > 0 && value < 1))
        return -ERANGE;
    *bytes = (uint64_t)value;
    return 0;
}

struct size_text size_format(uint64_t bytes)
{
    struct size_text out;
    double value = (double)bytes / 1024;
    const char *unit = UNITS;

    if (bytes < 1024) {
        snprintf(out.text, sizeof out.text, "%u B", (unsigned)bytes);
        return out;
    }
    for (; value >= 1024 && unit[1]; unit++)
        value /= 1024;
    int decimals = value == (double)(uint64_t)value ? 0 : 1;
    snprintf(out.text, sizeof out.text, "%.*f %ciB", decimals, value, *unit);
    return out;
}
