/*
 * Carries a merge plan out, all or nothing. The plan is stored (merge_log.h) at each >, so that
 * whoever finds it after a kill knows what the temporary names hold.
 *
 * > prepare   the session stops depending on the project entries that are about to change
 *   write     all that can fail for lack of room or rights, under temporary names; then sync
 * > check     the project once more, since writing took time
 *   publish   one rename for each step, saving the entry that it displaces; then sync
 * > tidy      remove the temporary names, and give directories their modes; then sync
 *   update    the session drops its copies, now that the project's are on the disk; then sync
 *
 * A failure before `tidy` takes every step back. Each function here needs the project's review lock
 * (review_lock.h), and logs its failures.
 */
#pragma once

#include "review/merge/merge_plan.h"

/* Draws a progress bar on `progress_out`, if that is a terminal and the work is long. */
int apply_plan(struct merge_plan *plan, FILE *progress_out);
/* Goes on from `publish` with a plan that was cut short. Its steps must have `taken` set. */
int apply_resume(struct merge_plan *plan);
/* Takes all steps back. Clears `is_complete` if some stay, since the user has changed the entry. */
int apply_roll_back(struct merge_plan *plan, bool *is_complete);
/* Does only the `update` phase, for a plan that was applied or rolled back, and closes the plan. */
int apply_update_session(struct merge_plan *plan);

/* recover.c */

/*
 * Ends the session's merge or undo that was cut short, if there is one: finishes it if the project
 * still allows that, and else takes it back, and says which. Fails only if the project stays half
 * done.
 */
int merge_recover(struct session *session);
