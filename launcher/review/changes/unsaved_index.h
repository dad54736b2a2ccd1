/* What a session has staged: in the project's repository or another, in any of their work trees. */
#pragma once

#include "review/changes/pending_refs.h"
#include "review/changes/store_work.h"

bool store_file_is_index(const struct store_file *file);
/*
 * Takes the objects that an index has out of `lacking`, and appends a struct pending_ref for each
 * that no file has any more. An index that was more than refreshed waits too, if nothing else
 * tells of that.
 */
void unsaved_index_check(const struct store_work *work, struct strvec *lacking,
                         struct pending_ref_vec *waiting);
