/*
 * A database and its side files (sqlite_files.h) are one change: they have one group, are taken
 * together, and are in conflict together. What lands is all of them as the view has them.
 */
#pragma once

#include "review/changes/review.h"

/* Links the changes of each database, adds those that it lacks, and sets their conflict. */
void databases_join(struct review *review);
/* Gives the side files the group of their database. */
void databases_share_group(struct review *review);
