/* A sheet, for people. Nothing that is printed can act on a terminal, even by way of a pipe. */
#pragma once

#include "review/ui/interactive/file_hunks.h"

/* Appends the lines of a hunk as a patch has them, from "@@" on. */
void hunk_format(const struct file_hunks *file, size_t index, struct buf *out);
/* The base's lines that are in that patch, for a hunk whose edits share their context. */
struct span hunk_extent(const struct file_hunks *file, size_t index);

void hunk_print_title(const struct file_hunks *file);
void hunk_print(const struct file_hunks *file, size_t index);
/* A line for each hunk: its answer, its number and its first changed line. */
void hunk_print_overview(const struct file_hunks *file);
