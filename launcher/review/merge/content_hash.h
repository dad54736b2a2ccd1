/* Tells whether a merged file still holds what was merged, after its times have moved. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    MAX_HASHED_SIZE = 1 << 20
};

/* Of a file's bytes or a symlink's target. Never 0, which stands for none. */
uint64_t content_hash(const char *bytes, size_t length);
bool content_hash_matches(int project_fd, const char *path, uint64_t hash);
