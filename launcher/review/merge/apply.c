#include "review/merge/apply.h"

#include "lib/io_error.h"
#include "lib/log.h"
#include "lib/path.h"
#include "lib/signals.h"
#include "review/changes/content.h"
#include "review/merge/at_path.h"
#include "review/merge/merge_log.h"
#include "review/merge/step.h"
#include "review/merge/undo_files.h"
#include "review/merge/update_session.h"

#include <assert.h>
#include <string.h>
#include <sys/param.h>

enum {
    BYTES_PER_UNIT = 64 * 1024,
    UNITS_AFTER_WRITE = 4, /* for each step: check, publish, save and tidy */
    STEPS_PER_SIGNAL_CHECK = 64,
};

static uint64_t units_to_write(const struct step *step)
{
    off_t size = step->change && step_installs(step) ? step->change->touched->now.st_size : 0;

    return 1 + (uint64_t)size / BYTES_PER_UNIT;
}

static uint64_t count_units(const struct merge_plan *plan)
{
    uint64_t total = update_session_units(plan);

    VEC_EACH (const struct step *, step, &plan->steps)
        total += units_to_write(step) + UNITS_AFTER_WRITE;
    return total;
}

/* What one phase does for one step. */
typedef int phase_fn(const struct merge_plan *plan, struct step *step);

/* Directories are made writable in this phase, and sort first, because it writes to them. */
static int write_step(const struct merge_plan *plan, struct step *step)
{
    if (step->action != ACTION_MAKE_WRITABLE)
        return step_write_temp(plan, step);
    AUTO_STEP_SITE struct step_site site = step_site_open(plan->project_fd, step);
    return step_take(&site, step);
}

static int check_step(const struct merge_plan *plan, struct step *step)
{
    return step_path_is_freed(plan, step) ? 0 : step_check(plan->project_fd, step);
}

static int publish_step(const struct merge_plan *plan, struct step *step)
{
    if (step->taken)
        return 0;
    AUTO_STEP_SITE struct step_site site = step_site_open(plan->project_fd, step);
    undo_save_ahead(plan, step, &site);
    return merge_plan_sync_move(plan, step) ?: step_take(&site, step) ?: merge_plan_sync_move(plan, step);
}

static int fail_step(const struct merge_plan *plan, phase_fn *phase, const struct step *step, int r)
{
    if (r == -EINTR)
        return fail(r, "interrupted");
    if (r == -ESTALE)
        return fail(r, "%s changed in the project during the %s", step->path,
                    merge_plan_name(plan));
    if (step->source_is_gone)
        return fail(r, "the session has just %s %s; merge again",
                    r == -EAGAIN ? "written" : "moved or deleted", step->path);
    if (phase == undo_save_displaced)
        return fail_errno(r, "cannot keep the old %s in %s (`gym merge --no-undo` does without)",
                          step->path, plan->session->dir);
    return fail_errno(r, "cannot %s %s", plan->is_undo ? "put back" : "merge", step->path);
}

/* Looking for a signal costs as much as a small step, so a large plan looks only now and then. */
static bool is_interrupted(const struct step *step, size_t position)
{
    bool is_due = position < STEPS_PER_SIGNAL_CHECK || position % STEPS_PER_SIGNAL_CHECK == 0;

    return (is_due || units_to_write(step) > 1) && signals_waiting();
}

static int run_phase(const struct merge_plan *plan, phase_fn *phase)
{
    VEC_EACH (struct step *, step, &plan->steps) {
        int r = is_interrupted(step, step_at) ? -EINTR : phase(plan, step);
        if (r < 0) {
            progress_bar_end(plan->bar);
            return fail_step(plan, phase, step, r);
        }
        progress_bar_add(plan->bar, phase == write_step ? units_to_write(step) : 1);
    }
    return 0;
}

static int publish_all_steps(struct merge_plan *plan)
{
    assert(plan->state == PLAN_PUBLISHING);
    int r = run_phase(plan, publish_step);
    if (r < 0)
        return r;
    r = run_phase(plan, undo_save_displaced);
    if (r < 0)
        return r;
    r = merge_plan_sync(plan);
    if (r < 0)
        return r;
    return merge_log_advance(plan, PLAN_APPLIED);
}

/* Whether a failure comes from a change in the project, so that trying again would be in vain. */
static bool is_permanent(int r)
{
    return r == -ESTALE || is_absence(r) || r == -EEXIST || r == -ENOTEMPTY || r == -EXDEV;
}

/* Whether a failure comes from the state of the machine, so that a later command may succeed. */
static bool is_transient(int r)
{
    return r == -ENOSPC || r == -EDQUOT || r == -EIO || r == -EMFILE || r == -ENFILE ||
           r == -ENOMEM || r == -EBUSY || r == -EFBIG || r == -EROFS || r == -EINTR;
}

static int remove_temp(const struct merge_plan *plan, struct step *step)
{
    int r = step_remove_temp(plan->project_fd, step);

    if (r < 0)
        log_with_cause(r, "cannot remove the temporary %s", step->temp_path);
    return is_permanent(r) ? 0 : r;
}

static int update_and_sync_session(struct merge_plan *plan)
{
    unsigned seq = io_error_seq();
    int r = plan->state == PLAN_APPLIED ? update_session_applied(plan)
                                        : update_session_rolled_back(plan);
    if (r < 0)
        return r;
    /* An entry that could not be read would pass for the user's work. */
    r = io_error_since(seq);
    if (r < 0)
        return fail_errno(r, "cannot update session %s", plan->session->name);
    return merge_plan_sync_session(plan);
}

/* A session that is never updated has lost nothing: it holds copies, and sees false conflicts. */
int apply_update_session(struct merge_plan *plan)
{
    int updated = update_and_sync_session(plan);
    int closed =
        is_transient(updated) ? merge_log_defer_session_update(plan) : merge_log_close(plan);

    return updated < 0 ? updated : closed;
}

static int finish(struct merge_plan *plan)
{
    int error = 0;

    assert(plan->state == PLAN_APPLIED);
    VEC_EACH (struct step *, step, &plan->steps) {
        error = remove_temp(plan, step) ?: error;
        progress_bar_add(plan->bar, 1);
    }
    /* Backwards, so that a directory becomes read-only only when all beneath it is done. */
    for (size_t i = plan->steps.count; i-- > 0;) {
        struct step *step = plan->steps.items[i];
        int r = step_final_chmod(plan->project_fd, step);
        if (r < 0 && !is_permanent(r))
            error = fail_errno(r, "cannot set the mode of %s", step->path);
    }
    if (error < 0)
        return error;
    int r = merge_plan_sync(plan);
    if (r < 0)
        return r;
    return apply_update_session(plan);
}

static int reverse_step(const struct merge_plan *plan, struct step *step)
{
    int r = undo_return_fetched(plan, step);
    if (r < 0 || !step->taken)
        return r;
    r = merge_plan_sync_move(plan, step) ?: step_take_back(plan->project_fd, step) ?: merge_plan_sync_move(plan, step);
    if (r < 0)
        return r;
    return undo_return_fetched(plan, step);
}

static int roll_back_step(const struct merge_plan *plan, struct step *step)
{
    int r = step->taken ? undo_return_displaced(plan, step) : 0;
    if (r < 0)
        return fail_errno(r, "cannot put %s back; what it was is in %s/merges", step->path,
                          plan->session->dir);
    r = reverse_step(plan, step);
    if (r == 0)
        return remove_temp(plan, step);

    const char *cause = r == -ESTALE ? "it has been changed since" : strerror(-r);
    struct stat st;
    if (!step_displaces(step) || step->moves_dir)
        return fail(r, "cannot take back the change to %s: %s", step->path, cause);
    if (project_stat(plan->project_fd, step->temp_path, &st) == 0 && !st.st_mode)
        return fail(r, "cannot put %s back: what it was has been moved or removed", step->path);
    return fail(r, "cannot put %s back; what it was is now %s: %s", step->path, step->temp_path,
                cause);
}

int apply_roll_back(struct merge_plan *plan, bool *is_complete)
{
    int error = 0;

    assert(plan->state != PLAN_APPLIED);
    /* An entry in a new directory came into the project with that directory. */
    VEC_EACH (struct step *, step, &plan->steps) {
        AUTO_FREE char *dir = step->in_new_parent ? path_dirname(step->path) : NULL;
        const struct step *parent = dir ? step_find(&plan->steps, ACTION_CREATE, dir) : NULL;
        step->taken |= parent && parent->taken;
    }
    for (size_t i = plan->steps.count; i-- > 0;) {
        int r = roll_back_step(plan, plan->steps.items[i]);
        *is_complete &= r == 0;
        if (r < 0 && !is_permanent(r))
            error = r;
    }
    if (error < 0)
        return error;
    int r = merge_plan_sync(plan);
    if (r < 0)
        return r;
    r = *is_complete && !plan->is_undo ? merge_log_remove_dir(plan) : 0;
    if (r < 0)
        return fail_errno(r, "cannot tidy %s", plan->session->dir);
    r = apply_update_session(plan);
    return r < 0 && merge_log_blocks_project(plan->session) ? r : 0;
}

/* After a failure: rolls the plan back if that is still possible, and says where things stand. */
static void give_up(struct merge_plan *plan)
{
    const char *name = merge_plan_name(plan);
    bool is_complete = true;

    if (plan->state == PLAN_APPLIED) {
        bool is_pending = merge_log_is_pending(plan->session->dir);
        log_error("the %s is in the project%s", name,
                  is_pending ? "; the next gym command tidies up after it" : "");
        return;
    }
    int r = plan->state == PLAN_UNRECORDED ? merge_log_close(plan)
                                           : apply_roll_back(plan, &is_complete);
    if (r < 0)
        log_error("the %s is half done; the next gym command finishes it or takes it back", name);
    else if (!is_complete)
        log_error("the rest of the %s was taken back; the session keeps all its changes", name);
    else if (plan->is_undo)
        log_error("nothing was undone");
    else
        log_error("nothing was merged; the session keeps all its changes");
}

static int run_all_phases(struct merge_plan *plan)
{
    int r = merge_log_advance(plan, PLAN_WRITING_TEMP);
    if (r < 0)
        return r;
    r = update_session_before(plan);
    if (r < 0)
        return r;
    r = undo_save_versions(plan);
    if (r < 0)
        return r;
    r = run_phase(plan, write_step);
    if (r < 0)
        return r;
    r = merge_plan_sync(plan);
    if (r < 0)
        return r;
    r = merge_plan_sync_session(plan);
    if (r < 0)
        return r;
    r = merge_log_advance(plan, PLAN_PUBLISHING);
    if (r < 0)
        return r;
    r = run_phase(plan, check_step);
    if (r < 0)
        return r;
    r = publish_all_steps(plan);
    if (r < 0)
        return r;
    return finish(plan);
}

int apply_plan(struct merge_plan *plan, FILE *progress_out)
{
    AUTO_SIGNALS sigset_t signals = signals_defer();

    assert(plan->state == PLAN_UNRECORDED);
    *plan->bar =
        progress_bar_begin(progress_out, plan->is_undo ? "Undoing" : "Merging", count_units(plan));
    int r = run_all_phases(plan);
    progress_bar_end(plan->bar);
    if (r < 0)
        give_up(plan);
    return r;
}

int apply_resume(struct merge_plan *plan)
{
    int r = plan->state == PLAN_APPLIED ? 0 : publish_all_steps(plan);

    return r < 0 ? r : finish(plan);
}
