/*
 * A program that is refused room has usually emptied its file first, or deleted it. What is left is
 * nobody's intent, so it is marked for review to hold back.
 */
#pragma once

#include "overlay/node.h"

/* Call with the result of each change to a file's contents. Returns that result. */
int cut_short_note_write(struct overlay *overlay, struct node *file, int result);
/* The same for the making of a file. */
int cut_short_note_create(struct overlay *overlay, const struct node *dir, const char *name,
                          int result);
/* A truncation clears the mark, since that is how a rewrite begins or ends. */
void cut_short_set(struct overlay *overlay, struct node *file, bool is_cut_short);
