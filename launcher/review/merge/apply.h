/*
 * Carries a plan out, all or nothing. The record (merge_log.h) is written at each >, so that
 * whoever finds it after a kill knows what the temporary name names hold.
 *
 * > prepare   the session stops depending on what is about to change
 *   stage     all that can run out of room or rights, under temporary name names; then sync, the
 *             session's side too
 * > check     the host once more, since staging took time
 *   publish   one rename for each step, and what it displaced is kept; then sync
 * > finish    sweep the temporary names, and give directories their modes; then sync
 *   settle    the session lets go of its copies, now that the project's are on the disk; then sync
 *
 * A failure before `finish` takes every step back. All of these need the turn, and log their
 * failures.
 */
#pragma once

#include "review/merge/merge_plan.h"

int apply_plan(struct merge_plan *plan);

/* For a plan that was cut short, once `taken` is set in its steps: from `publish` on. */
int apply_resume(struct merge_plan *plan);
/* Returns 1 if the host has since changed some of what had landed, which therefore stays. */
int apply_roll_back(struct merge_plan *plan);
/* The last of either: the session's side alone. */
int apply_update_session(struct merge_plan *plan);
