/*
 * What gym-transfer, which sees only the view, asks gym-remote about the real project. The request
 * "withheld" on SCRIPTS_SOCKET has "paths": objects with a "path", "is_dir", and optionally the
 * "stamp" of the view's file. The result has "facts": a number for each.
 */
#pragma once

#include <stdint.h>
#include <sys/stat.h>

enum project_fact {
    PROJECT_IGNORES = 1 << 0, /* and does not track */
    PROJECT_TRACKS = 1 << 1,
    PROJECT_HAS = 1 << 2,      /* told only of an ignored path */
    PROJECT_HAS_SAME = 1 << 3, /* the stamps are equal, so the view shows the user's version */
};

static inline uint64_t project_stamp(uint64_t size, struct timespec mtime)
{
    return ((size << 40) ^ ((uint64_t)mtime.tv_sec << 30) ^ (uint64_t)mtime.tv_nsec) & INT64_MAX;
}
