/* Enough of a project entry's status to tell, later, whether the host has changed it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

struct stat_data {
    uint32_t mode; /* 0: there was no entry */
    uint64_t ino;
    uint64_t size;
    struct timespec mtime;
    struct timespec ctime;
};

static inline bool same_type(mode_t a, mode_t b)
{
    return (a & S_IFMT) == (b & S_IFMT);
}

static inline bool same_time(struct timespec a, struct timespec b)
{
    return a.tv_sec == b.tv_sec && a.tv_nsec == b.tv_nsec;
}

static inline bool is_later(struct timespec a, struct timespec b)
{
    return a.tv_sec != b.tv_sec ? a.tv_sec > b.tv_sec : a.tv_nsec > b.tv_nsec;
}

static inline struct stat_data stat_data_of(const struct stat *st)
{
    return (struct stat_data){st->st_mode, st->st_ino, (uint64_t)st->st_size, st->st_mtim,
                              st->st_ctim};
}

static inline bool same_stat_data(const struct stat_data *a, const struct stat_data *b)
{
    return a->mode == b->mode && a->ino == b->ino && a->size == b->size &&
           same_time(a->mtime, b->mtime) && same_time(a->ctime, b->ctime);
}

static inline bool stat_data_matches(const struct stat_data *data, const struct stat *st)
{
    struct stat_data now = stat_data_of(st);

    return same_stat_data(data, &now);
}
