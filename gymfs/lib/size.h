/* Sizes as people write and read them. Every unit is a power of 1024. */
#pragma once

#include <stdint.h>

/* "4096", "512K", "10M", "10 MB", "1.5GiB", in any letter case. -EINVAL or -ERANGE otherwise. */
int size_parse(const char *text, uint64_t *bytes);

/* "0 B", "512 KiB", "1.5 GiB" */
struct size_text {
    char text[24];
};
struct size_text size_format(uint64_t bytes);
