/* The objects that a session has written to a git repository, known by their ids alone. */
#pragma once

#include "review/changes/store_work.h"

/* Fills `work->objects`, and marks the loose objects and the packs that they are in. */
void written_objects_read(struct store_work *work);
/* Appends those that the project's repository lacks, in order. They stay `work`'s. */
void written_objects_list_lacking(const struct store_work *work, struct strvec *lacking);
/* Writes an id of `digits` digits, and a NUL. */
void object_id_format(const unsigned char *id, size_t digits, char *text);
