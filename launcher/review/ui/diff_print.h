/*
 * The forms of `gym diff`. Each shows the selected changes, and logs its failures. Those that
 * compare lines return 1 if they have shown a file, and else 0.
 */
#pragma once

#include "review/changes/review.h"

struct diff_options {
    bool ignores_space;
    bool by_words;
    const char *context; /* a number of lines, or NULL for three */
};

struct diff_totals {
    size_t files;
    size_t added; /* lines */
    size_t removed;
};

/* Counts what diff_print_stat() would print. Returns 0 unless it fails. */
int diff_count(const struct review *review, struct diff_totals *totals);
/* Prints a patch in git's format. Without any of the options, `git apply` takes it. */
int diff_print_patch(const struct review *review, const struct diff_options *options);
/* Prints the number of lines that were added and removed, file by file. */
int diff_print_stat(const struct review *review, const struct diff_options *options);
/*
 * Runs a tool on copies of the two sides of each file. `tool` is a shell command that takes two
 * paths, or a name that has a difftool.NAME.cmd in the user's git config.
 */
int diff_run_tool(const struct review *review, const char *tool);
/* Prints a letter, a tab and the name of each change, as `git diff --name-status` does. */
int diff_print_names(const struct review *review);
