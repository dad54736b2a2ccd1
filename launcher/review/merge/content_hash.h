/* Tells whether a merged file still holds what was merged, after its times have moved. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    LARGEST_DIGESTED = 1 << 20
};

/* Of a file's bytes or a symlink's target. Never 0, which stands for none. */
uint64_t digest_of(const char *bytes, size_t length);
bool digest_matches(int project_fd, const char *path, uint64_t digest);
