/*
 * What a merge puts in its folder (merge_log.h), so that it can be undone:
 *
 *   N.old    the project's entry that step N displaced: linked or moved if it can be, else copied
 *   N.new    the session's version of handover N. A file that lands as it is moves here afterwards,
 *            which is quicker than freeing it, and keeps it safe from a `git clean`.
 *   N.base   that handover's base, if the project no longer had it
 */
#pragma once

#include "review/merge/at_path.h"
#include "review/merge/merge_plan.h"

/* Where that handover's version goes, from the session's folder. The caller frees it. */
char *keep_version_path(const struct merge_plan *plan, size_t number);
/* For all handovers. Logs its failures. */
int keep_versions(struct merge_plan *plan);
/*
 * Just before the step is taken, so that its spare never has the only copy of a file: after a kill,
 * `git clean` would remove that. What fails here is left to keep_displaced().
 */
void keep_ahead(const struct merge_plan *plan, struct step *step);
/* For a step that was taken. */
int keep_displaced(const struct merge_plan *plan, struct step *step);
/* The way back from that, whether it was done or not: the entry is at the spare name again. */
int keep_give_back(const struct merge_plan *plan, struct step *step);
/* Sets `step->survivor`, if what it displaced has other names in the project. */
void keep_look(const struct merge_plan *plan, struct step *step);
/* Whether the project's entry, `now`, has the type and contents that the step displaced. */
bool keep_is_back(const struct merge_plan *plan, const struct step *step, const struct stat *now);
/* Where that is kept, from the session's folder. The caller frees it. */
char *keep_displaced_path(const struct merge_plan *plan, const struct step *step);
/* For an undo: makes `spot` what the merge displaced. That stays kept if it can be linked. */
int keep_fetch(const struct merge_plan *plan, const struct step *step, const struct spot *spot);
/* The way back from that: before a creation is taken back, and before any spare is swept. */
int keep_return(const struct merge_plan *plan, struct step *step);
