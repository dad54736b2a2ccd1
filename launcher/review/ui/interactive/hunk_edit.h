/* A hunk as a patch in the user's editor, and back. */
#pragma once

#include "review/ui/interactive/file_hunks.h"

bool hunk_edit_is_possible(const struct file_hunks *file, size_t index);
/* Appends what the editor starts with. */
void hunk_edit_draft(const struct file_hunks *file, size_t index, struct buf *draft);
/*
 * Puts an edited draft in the hunk's place, and accepts it unless it changes nothing. -ENODATA if
 * the draft was emptied, and -EINVAL if it does not fit the base; the hunk is then as it was.
 */
int hunk_edit_take(struct file_hunks *file, size_t index, const struct buf *draft);
