/* Counts, sizes and spans of time, as people write and read them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Numbers as people write them: decimal digits, with no sign and no exponent. */

bool is_whole_number(const char *text);
/* -EINVAL or -ERANGE unless `text` is a whole number that fits an int64_t. */
int count_parse(const char *text, uint64_t *count);
/* The ending of a noun that follows `count`: "s", unless that is 1. */
const char *plural(uint64_t count);

/* Sizes as people write and read them. Every unit is a power of 1024. */

/* "4096", "512K", "10M", "10 MB", "1.5GiB", in any letter case. -EINVAL or -ERANGE otherwise. */
int size_parse(const char *text, uint64_t *bytes);

/* "0 B", "512 KiB", "1.5 GiB" */
struct size_text {
    char text[24];
};
struct size_text size_format(uint64_t bytes);

/* Spans of time as people write and read them. */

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
