/* Changes as lines of text. Names are quoted, so nothing in them can act on a terminal. */
#pragma once

#include "review/changes/review.h"

#include <stdio.h>

/* The start of the first line of the session's prompt, or "", for the caller to free. */
char *status_list_prompt(const struct session *session);
/* The same of any text. */
char *status_list_headline(const char *text);
/* "src/a.c", "docs/" or "old -> new", for the caller to free. */
char *status_list_name(const struct change *change);
/* "file", "directory", "symlink" or "special file" */
const char *status_list_type_name(mode_t mode);
/* Appends the listed changes of one group, in the order of their paths. */
void status_list_of_group(const struct review *review, enum change_group group,
                          struct change_vec *changes);
/* Appends the listed changes that have this selection, group after group. */
void status_list_of_selection(const struct review *review, enum selection selection,
                              struct change_vec *changes);

/*
 * Prints a line for each change, but only one for all that lie in one ignored directory. With
 * `shorten`, each kind gets a few lines, so that no kind can crowd another out.
 */
void status_list_print(FILE *out, const struct change_vec *changes, bool shorten);
/* Prints a line for each ref. */
void status_list_print_refs(FILE *out, const struct pending_ref_vec *refs, bool shorten);
/* Prints the review's pending refs, if any, under headings that say how to get at them. */
void status_list_print_pending(FILE *out, const struct review *review, bool shorten);
