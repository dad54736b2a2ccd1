/*
 * The files that a merge saves in merges/N (merge_log.h), so that it can be undone:
 *
 *   I.old    the project's entry that step I displaced: linked or moved if possible, else copied
 *   J.new    the session's version of merged change J. A file that is merged as it is moves here
 *            afterwards, which is quicker than freeing it, and keeps it safe from `git clean`.
 *   J.base   the base of merged change J, if the project no longer had that version
 */
#pragma once

#include "review/merge/at_path.h"
#include "review/merge/step.h"

/* Returns the path of J.new from the session's directory, for the caller to free. */
char *undo_version_path(const struct merge_plan *plan, size_t number);
/* Returns the path of I.old from the session's directory, for the caller to free. */
char *undo_displaced_path(const struct merge_plan *plan, const struct step *step);

/* Saves J.new and J.base for all merged changes that need them now. Logs its failures. */
int undo_save_versions(struct merge_plan *plan);
/*
 * Saves I.old just before the step is taken, so that a temporary name never has the only copy of a
 * file: after a kill, `git clean` would remove that. A failure is left to undo_save_displaced().
 */
void undo_save_ahead(const struct merge_plan *plan, struct step *step,
                     const struct step_site *site);
/* Saves I.old for a step that was taken, unless undo_save_ahead() has. */
int undo_save_displaced(const struct merge_plan *plan, struct step *step);
/* Reverses the saving of I.old, if it was saved: the project has the entry again. */
int undo_return_displaced(const struct merge_plan *plan, struct step *step);
/* Sets `step->other_link`, if the displaced entry has other hard links in the project. */
void undo_find_other_link(const struct merge_plan *plan, struct step *step);

/*
 * Makes I.old for the `removal` of an entry that was carried to `path`, where it is merged change
 * `number`. -ENOENT if neither the project nor the session has the entry any more.
 */
int undo_save_carried(const struct merge_plan *plan, const struct step *removal, const char *path,
                      size_t number);

/* Whether the project's entry, `now`, has the type and contents of I.old. */
bool undo_is_restored(const struct merge_plan *plan, const struct step *step,
                      const struct stat *now);
/* For an undo: creates `at` from I.old, which stays unless it can only be moved. */
int undo_fetch(const struct merge_plan *plan, const struct step *step, const struct at_path *at);
/*
 * Moves I.old back if undo_fetch() has moved it. Call it before a creation is taken back, and
 * before a temporary name is removed.
 */
int undo_return_fetched(const struct merge_plan *plan, struct step *step);
