/* Numbers as people write them: decimal digits, with no sign and no exponent. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

bool is_whole_number(const char *text);
/* -EINVAL or -ERANGE unless `text` is a whole number that fits an int64_t. */
int count_parse(const char *text, uint64_t *count);
/* Reads "12" or "1.5" from the start of `*text`, and moves past it. */
long double take_decimal(const char **text);
