/*
 * The old and the new side of each file in a diff, and git's output on how their contents differ.
 * git sees the files only under numbers; gym itself prints names, modes and renames.
 */
#pragma once

#include "git/index.h"
#include "review/changes/content.h"
#include "review/ui/diff_print.h"

#include <stdio.h>

struct filepair {
    const struct change *old; /* whose base is the old side; NULL for a new file */
    const struct change *new; /* whose view is the new side; NULL for a deleted one */
    bool left_out;
    bool is_big; /* the contents differ, but are too big to give to `git diff` */
};

DEFINE_VEC(filepair_vec, struct filepair);

struct filepairs {
    struct filepair_vec items;
    struct changeset *changeset;
    struct strvec diff_args;
    size_t compared;   /* how many of `items` */
    FILE *diff_output; /* for the last batch, in order; silent on equal contents */
    char *line;        /* the current line of `diff_output`, or NULL at its end */
    size_t length;
    size_t capacity;
};

#define AUTO_FILEPAIRS AUTO(filepairs_clear)

/* Fills `items` from the listed changes that are selected, the sensitive ones first. */
void filepairs_list(const struct review *review, struct filepairs *pairs);
/* Lists them to be compared. `format` is an option of `git diff`. Warns of what a patch lacks. */
void filepairs_start(const struct review *review, const char *format,
                     const struct diff_options *options, struct filepairs *pairs);
/* Call it for each pair in turn: it compares a batch where one begins. Logs its failures. */
int filepairs_compare(struct filepairs *pairs, size_t index);
/* Whether the pair differs in more than its contents. */
bool filepair_has_new_name_or_mode(const struct filepair *pair);
/*
 * Saves the sides that a pair has under these names. If one is gone, it warns, sets `left_out`, and
 * saves neither. Logs its failures.
 */
int filepair_store(const struct tmpdir *tmpdir, struct changeset *changeset, struct filepair *pair,
                   const char *old_name, const char *new_name);
/* Reads the next line of git's output. review_check() tells if that has failed. */
void filepairs_advance(struct filepairs *pairs);
/* Reads the line of git's output that starts at `offset`. */
void filepairs_seek(struct filepairs *pairs, off_t offset);
/* Whether `text`, the part of a line in which git names a file, is about the pair at `index`. */
bool filepairs_names(const char *text, size_t index);
void filepairs_clear(struct filepairs *pairs);

/* A big pair goes into a patch whole, with memory that does not grow with it (binary_patch.c). */

/*
 * Copies a version, which then cannot change, sets git's `id` of it, and opens the copy. Logs its
 * failures.
 */
int big_file_open(struct changeset *changeset, const struct change *change, enum version version,
                  char id[SHA1_DIGITS]);
/* Prints a file as a hunk of a "GIT binary patch". A negative `fd` is an empty file. */
int big_file_print(int fd);
