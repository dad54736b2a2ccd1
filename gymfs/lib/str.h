/* Questions about strings. Letter case counts. */
#pragma once

#include <stdbool.h>
#include <string.h>

static inline bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

static inline bool ends_with(const char *text, const char *end)
{
    size_t length = strlen(text);

    return length >= strlen(end) && strcmp(text + length - strlen(end), end) == 0;
}

/* The length of the byte order mark that editors on Windows put first, or 0. */
static inline size_t bom_length(const char *text)
{
    return starts_with(text, "\xef\xbb\xbf") ? 3 : 0;
}

/* Whether `text` is among the strings of `array`, which must be one and not a pointer. */
#define IS_ONE_OF(text, array) is_one_of(text, array, sizeof(array) / sizeof((array)[0]))

static inline bool is_one_of(const char *text, const char *const *strings, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (strcmp(text, strings[i]) == 0)
            return true;
    }
    return false;
}
