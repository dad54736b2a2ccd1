/*
 * The files of a patch, and git's account of how their contents differ. git sees them only under
 * numbers; names, modes, renames and order are gym's to tell.
 */
#pragma once

#include "git/index.h"
#include "lib/vec.h"
#include "review/changes/review.h"

#include <stdio.h>

struct filepair {
    const struct change *old; /* whose base is the old side; NULL for a new file */
    const struct change *new; /* whose view is the new side; NULL for a deleted one */
    bool left_out;
    bool
        is_big; /* its contents differ, but are too big for the account; see filepairs_open_big() */
};

DEFINE_VEC(filepair_vec, struct filepair);

struct filepairs {
    struct filepair_vec items;
    FILE *diff_output; /* git's output, in the order of `items`; silent on equal contents */
    char *line;        /* the next line of it, or NULL at its end */
    size_t length;
    size_t capacity;
};

/* Copies of the sides of a big pair, which hold still, and git's ids for them. */
struct big_filepair {
    int fds[2];                   /* the old side and the new; negative for none */
    char ids[2][SHA1_DIGITS + 1]; /* all zeros for none */
};

#define BIG_PAIR_NONE                                                                              \
    {                                                                                              \
        .fds = { -1, -1 }                                                                          \
    }
#define AUTO_BIG_PAIR AUTO(big_filepair_close)
#define AUTO_FILEPAIRS AUTO(filepairs_clear)

/*
 * Compares the listed changes that are taken, the sensitive ones first. `format` is an option of
 * `git diff`. Warns of what a patch cannot carry, and logs its failures.
 */
int filepairs_compare(const struct review *review, const char *format, struct filepairs *pairs);
/* Fills `big`, which starts as BIG_PAIR_NONE. Logs its failures. */
int filepairs_open_big(const struct review *review, const struct filepair *pair,
                       struct big_filepair *big);
void big_filepair_close(struct big_filepair *big);
/* These read the next line, or the one at `offset`. review_check() tells if one has failed. */
void filepairs_advance(struct filepairs *pairs);
void filepairs_seek(struct filepairs *pairs, off_t offset);
/* Whether `text`, the part of a line in which git names a file, is about this item. */
bool filepairs_names(const char *text, size_t index);
void filepairs_clear(struct filepairs *pairs);
