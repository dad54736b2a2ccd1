/*
 * The words in which two short texts differ, such as the two sides of one edit. A word is a run of
 * letters, digits, underscores and characters beyond ASCII, a run of blanks, or any other byte. It
 * starts no process, so a screen can ask for what it is about to draw.
 */
#pragma once

#include "review/text/line_diff.h"

struct word_diff {
    struct edit *edits; /* in order; their spans count bytes, and cut no UTF-8 character */
    size_t count;
};

#define AUTO_WORD_DIFF AUTO(word_diff_clear)

/*
 * Compares the lines of one of a comparison's edits. The offsets are those in the bytes of the
 * whole texts. Changed words with only blanks between them make one edit. If hundreds of words
 * differ, so does all between the first and the last.
 */
struct word_diff word_diff_of(const struct text *old, const struct text *new, struct edit lines);
void word_diff_clear(struct word_diff *diff);
