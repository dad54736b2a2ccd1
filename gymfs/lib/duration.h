/* Spans of time as people write and read them. */
#pragma once

#include <stdint.h>

/*
 * "90s", "30m", "2h", "1.5h", "1h30m", "10 min", in any letter case; a bare number is
 * milliseconds. -EINVAL or -ERANGE otherwise.
 */
int duration_parse(const char *text, uint64_t *ms);

/* "1h", "90s", "1500ms": in the largest unit that is exact. */
struct duration_text {
    char text[24];
};
struct duration_text duration_format(uint64_t ms);
