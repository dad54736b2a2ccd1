/* The contents of the files that an index or a stash adds, whether they are loose or packed. */
#pragma once

#include "git/raw_diff.h"

typedef void added_file_visitor(void *context, struct raw_change *added, const struct buf *text);

/* Visits each change, in no order. A text of over `most` bytes is cut after one more, or empty. */
void added_files_read(const char *git_dir, const struct raw_change_vec *changes, size_t most,
                      added_file_visitor *visit, void *context);
