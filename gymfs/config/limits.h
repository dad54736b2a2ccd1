/* A session's quotas. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum limit {
    LIMIT_FILE_SIZE,
    LIMIT_DISK,
    LIMIT_FILES,
    LIMIT_HISTORY, /* no write fails for it; see overlay/history/overlay_history.h */
    LIMIT_COUNT,
};

struct limits {
    uint64_t max[LIMIT_COUNT]; /* 0 means no limit */
    unsigned chosen;           /* bit N: max[N] came from a flag, so the session remembers it */
    bool has_allowance; /* nobody has set LIMIT_DISK, so ignored files are counted apart from it */
};

/* What ignored files may take on the disk of `dir_fd`, where `used` bytes are written already. */
uint64_t limits_allowance(int dir_fd, uint64_t used);

/* The limit's key in settings and JSON. */
static inline const char *limit_key(enum limit limit)
{
    static const char *const keys[] = {"max_file_size", "max_disk_usage", "max_files",
                                       "max_history"};

    return keys[limit];
}

static inline const char *limit_flag(enum limit limit)
{
    static const char *const flags[] = {"--max-file-size", "--max-disk", "--max-files",
                                        "--max-history"};

    return flags[limit];
}

/* "10 MiB a file", "500 MiB in all", "1000 files", "no limit" */
struct limit_text {
    char text[40];
};
struct limit_text limit_describe(enum limit limit, uint64_t max);
