#include "lib/duration.h"

#include "lib/cleanup.h"
#include "lib/number.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

/* Small enough to be counted in nanoseconds, too. */
#define LONGEST_MS (INT64_MAX / 1000000)

static const struct unit {
    uint64_t ms;
    const char *names[6];
} UNITS[] = {
    {86400000, {"d", "day", "days"}},
    {3600000, {"h", "hr", "hour", "hours"}},
    {60000, {"m", "min", "mins", "minute", "minutes"}},
    {1000, {"s", "sec", "secs", "second", "seconds"}},
    {1, {"ms"}},
};

/* Moves past a unit and the blanks around it, and returns its milliseconds; 0 if there is none. */
static uint64_t take_unit(const char **text)
{
    const char *word = *text + strspn(*text, " \t");
    size_t length = strcspn(word, " \t0123456789");

    *text = word + length + strspn(word + length, " \t");
    for (size_t i = 0; i < LENGTH(UNITS); i++) {
        for (const char *const *name = UNITS[i].names; *name; name++) {
            if (strlen(*name) == length && strncasecmp(*name, word, length) == 0)
                return UNITS[i].ms;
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
        uint64_t unit = take_unit(&text);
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
    if (!(total < LONGEST_MS) || (total > 0 && total < 0.5L))
        return -ERANGE;
    *ms = (uint64_t)(total + 0.5L);
    return 0;
}

struct duration_text duration_format(uint64_t ms)
{
    struct duration_text out = {"0"};
    const struct unit *unit = UNITS;

    while (ms % unit->ms != 0)
        unit++;
    if (ms > 0)
        snprintf(out.text, sizeof out.text, "%" PRIu64 "%s", ms / unit->ms, unit->names[0]);
    return out;
}
