/*
 * Choosing parts of a file. A *part* is one line that its divisible comparison removes or adds, or
 * its change of mode. Taking a removed line takes its removal. In a conflict the removed lines are
 * the project's and the added ones the session's, so taking both gives the session's side, and
 * dropping both the project's.
 */
#pragma once

#include "review/ui/screen/file_sides.h"

enum {
    NO_PART,
    MODE_PART,
};

size_t part_of_old_line(size_t line);
size_t part_of_new_line(const struct comparison *lines, size_t line);
bool parts_include_mode(const struct listed_file *file, const struct file_sides *sides);

enum choice part_choice(const struct listed_file *file, size_t part);
/* Call parts_sum_up() after the last. */
void part_choose(struct listed_file *file, const struct file_sides *sides, size_t part,
                 enum choice choice);
/* Chooses all lines of one edit: the removed ones as `old`, and the added ones as `new`. */
void parts_choose_edit(struct listed_file *file, const struct file_sides *sides,
                       const struct edit *edit, enum choice old, enum choice new);
/* Makes a choice that all parts share the file's own. */
void parts_sum_up(struct listed_file *file, const struct file_sides *sides);
bool parts_any(const struct listed_file *file, const struct file_sides *sides, enum choice choice);

/*
 * Appends the old text, changed by the parts that are taken, and `with_open` by the open ones too.
 * Returns the mode that goes with it.
 */
mode_t parts_compose(const struct listed_file *file, const struct file_sides *sides, bool with_open,
                     struct buf *out);
