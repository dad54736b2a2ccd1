#include "config/limits.h"

#include "lib/units.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/statvfs.h>

#define MAX_ALLOWANCE (20ULL << 30)

uint64_t limits_allowance(int dir_fd, uint64_t used)
{
    struct statvfs fs;

    /* Some file systems do not tell their size. */
    if (fstatvfs(dir_fd, &fs) < 0 || fs.f_blocks == 0)
        return MAX_ALLOWANCE;
    uint64_t half = ((uint64_t)fs.f_bavail * fs.f_frsize + used) / 2;
    return MIN(MAX(half, 1), MAX_ALLOWANCE);
}

struct limit_text limit_describe(enum limit limit, uint64_t max)
{
    struct limit_text out = {"no limit"};

    if (max > 0 && limit == LIMIT_FILES)
        snprintf(out.text, sizeof out.text, "%" PRIu64 " files", max);
    else if (max > 0)
        snprintf(out.text, sizeof out.text, "%s %s", size_format(max).text,
                 limit == LIMIT_FILE_SIZE ? "a file" : "in all");
    return out;
}
