/*
 * What a session has written in the store of a version control system (tree_reader.h). No merge
 * takes it, so one rule decides whether it is work: the project lacks it. An object is lacking if
 * the project's repository does not have it, and any other file if the project has other bytes
 * there. git's indexes, refs and logs only name objects, and are judged by what they name.
 */
#pragma once

#include "review/changes/review.h"

/* Fills `review->waiting` and `review->wrote_store`. Whatever cannot be told counts as waiting. */
void stores_find_pending(struct review *review);
