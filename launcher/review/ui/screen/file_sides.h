/* The texts of one listed change, and the comparisons between them. */
#pragma once

#include "review/ui/interactive/file_hunks.h"
#include "review/ui/screen/file_list.h"

struct file_sides {
    struct file_hunks_vec hunks;         /* has one item */
    const struct comparison *by_session; /* from the base to the view; NULL unless both are text */
    struct comparison without_space;     /* the same, after file_sides_ignore_space() */
    bool has_without_space;

    /* The rest of the texts and comparisons are those of a conflict. */
    struct buf base;
    struct buf project;
    struct comparison by_project; /* from the base to the project, if it is not settled by line */
    bool settles_by_line;
    /* The merged text if the project wins every conflict, and if the session does. */
    struct buf for_project;
    struct buf for_session;
    struct comparison conflicts; /* from the first of those to the second */
    struct comparison agreed;    /* from the project's text to the first of those */

    /* The comparison whose lines can be chosen one by one, or NULL. */
    const struct comparison *divisible;
    uint64_t digest;
};

#define AUTO_FILE_SIDES AUTO(file_sides_clear)

/*
 * Fills `sides`, which starts as all zeros. If the texts are not those that were shown before, this
 * clears the file's choice, and returns 1 if it had one. Logs its failures.
 */
int file_sides_load(struct review *review, struct listed_file *file, struct file_sides *sides);
/* Logs its failures. */
int file_sides_ignore_space(struct file_sides *sides);
void file_sides_clear(struct file_sides *sides);
