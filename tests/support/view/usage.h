/* What the mounted view says of its quotas, and what its session holds in fact. */
#pragma once

#include <stdint.h>

struct usage {
    uint64_t bytes;
    uint64_t files;
};

struct usage reported_usage(void);
/* Bytes of files and symlinks in upper/, once per inode, and the names that are not directories. */
struct usage upper_usage(void);
/* Waits if need be: a deleted file counts until the kernel has forgotten it. */
void assert_usage(uint64_t bytes, uint64_t files);
/* `list` is "refusals" or "overshoots". */
void assert_recorded(const char *list, const char *path, const char *limit, uint64_t max);
void assert_none_recorded(const char *list);
