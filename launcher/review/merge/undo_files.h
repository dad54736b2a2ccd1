/*
 * What a merge puts in its folder (merge_log.h), so that it can be undone:
 *
 *   N.old    the project's entry that step N displaced: linked or moved if it can be, else copied
 *   N.new    the session's version of merged change N. A file that lands as it is moves here
 * afterwards, which is quicker than freeing it, and keeps it safe from a `git clean`. N.base   that
 * merged change's base, if the project no longer had it
 */
#pragma once

#include "review/merge/at_path.h"
#include "review/merge/merge_plan.h"

/* Where that merged change's version goes, from the session's folder. The caller frees it. */
char *undo_version_path(const struct merge_plan *plan, size_t number);
/* For all merged changes. Logs its failures. */
int undo_save_versions(struct merge_plan *plan);
/*
 * Just before the step is taken, so that its temporary name never has the only copy of a file:
 * after a kill, `git clean` would remove that. What fails here is left to undo_save_displaced().
 */
void undo_save_ahead(const struct merge_plan *plan, struct step *step);
/* For a step that was taken. */
int undo_save_displaced(const struct merge_plan *plan, struct step *step);
/* The way back from that, whether it was done or not: the entry is at the temporary name name
 * again. */
int undo_unsave_displaced(const struct merge_plan *plan, struct step *step);
/* Sets `step->other_link`, if what it displaced has other names in the project. */
void undo_find_other_link(const struct merge_plan *plan, struct step *step);
/* Whether the project's entry, `now`, has the type and contents that the step displaced. */
bool undo_is_restored(const struct merge_plan *plan, const struct step *step,
                      const struct stat *now);
/* Where that is kept, from the session's folder. The caller frees it. */
char *undo_displaced_path(const struct merge_plan *plan, const struct step *step);
/* For an undo: makes `at` what the merge displaced. That stays kept if it can be linked. */
int undo_fetch(const struct merge_plan *plan, const struct step *step, const struct at_path *at);
/* The way back from that: before a creation is taken back, and before any temporary name is swept.
 */
int undo_unfetch(const struct merge_plan *plan, struct step *step);
