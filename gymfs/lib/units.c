#include "lib/units.h"

#include "lib/cleanup.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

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

const char *plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

/*
 * Reads "12" or "1.5", and moves past it. strtod() would also take signs, exponents, hex and the
 * locale's decimal comma.
 */
static long double take_decimal(const char **text)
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

static const char SIZE_UNITS[] = "KMGTP";

int size_parse(const char *text, uint64_t *bytes)
{
    if (!isdigit((unsigned char)*text))
        return -EINVAL;
    bool has_fraction = strchr(text, '.') != NULL;
    long double value = take_decimal(&text);
    text += strspn(text, " \t");
    const char *letter = *text ? strchr(SIZE_UNITS, toupper((unsigned char)*text)) : NULL;
    text += letter != NULL;
    bool is_unit = !*text || strcasecmp(text, "B") == 0 || (letter && strcasecmp(text, "iB") == 0);
    if (!is_unit || (has_fraction && !letter))
        return -EINVAL;
    if (letter)
        value *= (long double)(UINT64_C(1) << (10 * (letter - SIZE_UNITS + 1)));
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
    const char *unit = SIZE_UNITS;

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

/* Small enough to be counted in nanoseconds, too. */
#define MAX_DURATION_MS (INT64_MAX / 1000000)

static const struct time_unit {
    uint64_t ms;
    const char *names[6];
} TIME_UNITS[] = {
    {86400000, {"d", "day", "days"}},
    {3600000, {"h", "hr", "hour", "hours"}},
    {60000, {"m", "min", "mins", "minute", "minutes"}},
    {1000, {"s", "sec", "secs", "second", "seconds"}},
    {1, {"ms"}},
};

/* Moves past a unit and the blanks around it, and returns its milliseconds; 0 if there is none. */
static uint64_t take_time_unit(const char **text)
{
    const char *word = *text + strspn(*text, " \t");
    size_t length = strcspn(word, " \t0123456789");

    *text = word + length + strspn(word + length, " \t");
    for (size_t i = 0; i < LENGTH(TIME_UNITS); i++) {
        for (const char *const *name = TIME_UNITS[i].names; *name; name++) {
            if (strlen(*name) == length && strncasecmp(*name, word, length) == 0)
                return TIME_UNITS[i].ms;
        }
    }
    return 0;
}

static int add_up_parts(const char *text, long double *total)
{
    do {
        if (!isdigit((unsigned char)*text))
            return -EINVAL;
        long double number = take_decimal(&text);
        uint64_t unit = take_time_unit(&text);
        if (unit == 0)
            return -EINVAL;
        *total += number * (long double)unit;
    } while (*text);
    return 0;
}

int duration_parse(const char *text, uint64_t *ms)
{
    long double total = 0;

    if (is_whole_number(text))
        total = take_decimal(&text);
    else if (add_up_parts(text, &total) < 0)
        return -EINVAL;
    /* Rounding a tiny time down to 0 would turn it into "no limit". */
    if (!(total < MAX_DURATION_MS) || (total > 0 && total < 0.5L))
        return -ERANGE;
    *ms = (uint64_t)(total + 0.5L);
    return 0;
}

struct duration_text duration_format(uint64_t ms)
{
    struct duration_text out = {"0"};
    const struct time_unit *unit = TIME_UNITS;

    while (ms % unit->ms != 0)
        unit++;
    if (ms > 0)
        snprintf(out.text, sizeof out.text, "%" PRIu64 "%s", ms / unit->ms, unit->names[0]);
    return out;
}
