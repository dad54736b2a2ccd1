/* A sheet, for people. Nothing that is printed can act on a terminal, even by way of a pipe. */
#pragma once

#include "review/ui/interactive/file_hunks.h"

/* Appends the lines of a hunk as a patch has them, from "@@" on. */
void display_as_patch(const struct sheet *sheet, size_t index, struct buf *out);
/* The base's lines that are in that patch, for a hunk whose edits share their context. */
struct span display_extent(const struct sheet *sheet, size_t index);

void display_title(const struct sheet *sheet);
void display_hunk(const struct sheet *sheet, size_t index);
/* A line for each hunk: its answer, its number and its first changed line. */
void display_overview(const struct sheet *sheet);
