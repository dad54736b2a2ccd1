#pragma once

#include "review/changes/change.h"
#include "review/changes/review.h"

/* Turns what a session has touched into changes, each judged on its own and by its contents. */

/* Fills `changes`, with kind and conflict set, `agreed` and `stale`. Logs its failures. */
int classify_changes(struct review *review);
/* For a change whose base has been revised. False if it is no change after all. */
bool classify_again(struct review *review, struct change *change);
/* Gives a change the base that has these bytes, and the mode of its present one. */
void change_set_base(const struct review *review, struct change *change, const struct buf *bytes);
/* Makes such changes stale, along with the new directories that hold nothing else. */
void changes_drop_unchanged(struct review *review, const struct change_vec *moot);
/*
 * Makes a change of a file that is none on its own, so that a merge writes the view's version; NULL
 * if neither side has one. With `may_be_unshown`, also where the session has touched nothing.
 */
struct change *change_force(struct review *review, const char *path, bool may_be_unshown);

/* What an agent writes into any project that it starts in, which is not its work. */

/* Frees and takes out of `changes` those that are housekeeping and nothing more. */
void agent_noise_drop(struct changeset *changeset, struct change_vec *changes);

/* What changes mean to each other: directories and their contents, and the ends of renames. */

/* Links the changes, revises their conflicts, fills `staying`, and drops what has nothing to do. */
void link_changes(struct review *review);

/*
 * A database and its side files (sqlite_files.h) are one change: they have one group, are taken
 * together, and are in conflict together. What lands is all of them as the view has them.
 */

/* Links the changes of each database, adds those that it lacks, and sets their conflict. */
void databases_join(struct review *review);
/* Gives the side files the group of their database. */
void databases_share_group(struct review *review);

/* Sorts changes into sensitive, source and ignored. */

/* Logs its failures. */
int groups_assign(struct review *review);

/*
 * The renames that the session's journal does not know of: a file that was copied and then deleted,
 * or moved and then saved by rename, as sed -i and many editors do. Only contents can tell.
 */

/*
 * Pairs deleted and added files of one group that hold the same bytes, or that are text and share
 * half of their lines. It passes over conflicts, but for a host's edit that
 * content_merge.h can carry to the new name, so a wrong guess loses nobody's lines.
 */
void renames_find(struct review *review);
