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

#include "lib/cleanup.h"
#include "review/merge/merge_plan.h"
#include "session/session.h"

#include <stdint.h>

int apply_plan(struct merge_plan *plan, FILE *progress_out);

/* For a plan that was cut short, once `taken` is set in its steps: from `publish` on. */
int apply_resume(struct merge_plan *plan);
/* Returns 1 if the host has since changed some of what had landed, which therefore stays. */
int apply_roll_back(struct merge_plan *plan);
/* The last of either: the session's side alone. */
int apply_update_session(struct merge_plan *plan);

/* Ends a merge or an undo that was cut short. */

/*
 * Finishes it if the project still allows that, and else takes it back; then says which. Does
 * nothing if none is pending. Fails only if the project stays half done. Needs the turn. Logs its
 * failures.
 */
int merge_recover(struct session *session);

/* A progress bar on standard error, if that is a terminal and the work is long. */

struct progress {
    FILE *out;
    const char *title; /* NULL if there is no terminal */
    uint64_t total;
    uint64_t done;
    int shown; /* the percentage on the screen, or -1 */
};

/* `total` is in units of about the work that one small file takes. */
struct progress progress_begin(FILE *out, const char *title, uint64_t total);
void progress_add(struct progress *progress, uint64_t done);
/* Wipes the bar. */
void progress_end(struct progress *progress);
