#include "review/merge/apply.h"

#include "lib/io_error.h"
#include "lib/log.h"
#include "lib/path.h"
#include "lib/signals.h"
#include "review/changes/content.h"
#include "review/merge/at_path.h"
#include "review/merge/merge_log.h"
#include "review/merge/merge_plan.h"
#include "review/merge/step.h"
#include "review/merge/undo_files.h"
#include "review/merge/update_session.h"

#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

enum {
    BYTES_LIKE_A_FILE = 64 * 1024,
    LIGHT_ROW = 64,
    LIGHT_PHASES = 4, /* check, publish, keep and settle; each costs about a small file */
};

enum {
    LEAST_WORTH_SHOWING = 2000,
    WIDTH = 25,
};

struct progress progress_begin(FILE *out, const char *title, uint64_t total)
{
    const char *term = getenv("TERM");
    bool shows =
        total >= LEAST_WORTH_SHOWING && isatty(fileno(out)) && term && strcmp(term, "dumb") != 0;

    return (struct progress){
        .out = out, .title = shows ? title : NULL, .total = total, .shown = -1};
}

/* The cursor is left at the start of the line, so that a message overwrites the bar. */
void progress_add(struct progress *progress, uint64_t done)
{
    static const char FULL[WIDTH + 1] = "#########################";

    if (!progress->title)
        return;
    progress->done = MIN(progress->done + done, progress->total);
    int percent = (int)(progress->done * 100 / progress->total);
    if (percent != progress->shown)
        fprintf(progress->out, "%s [%-*.*s] %3d%%\r", progress->title, WIDTH, percent * WIDTH / 100,
                FULL, percent);
    progress->shown = percent;
}

void progress_end(struct progress *progress)
{
    if (progress->title && progress->shown >= 0)
        fputs("\033[K", progress->out);
    progress->title = NULL;
}

struct landing {
    struct merge_plan *plan;
    struct progress progress;
};

static void landing_end(struct landing *landing)
{
    progress_end(&landing->progress);
}

typedef int phase(struct landing *landing, struct step *step);

static uint64_t work_of_staging(const struct step *step)
{
    off_t size = step->change && step_installs(step) ? step->change->touched->now.st_size : 0;

    return 1 + (uint64_t)size / BYTES_LIKE_A_FILE;
}

/* Directories are opened first, and sorted first, because staging writes to them. */
static int stage(struct landing *landing, struct step *step)
{
    const struct merge_plan *plan = landing->plan;
    int r = step->action == ACTION_MAKE_WRITABLE ? step_take(plan->project_fd, step)
                                                 : step_write_temp(plan, step);

    progress_add(&landing->progress, work_of_staging(step) - 1);
    return r;
}

static int check(struct landing *landing, struct step *step)
{
    const struct merge_plan *plan = landing->plan;

    return step_has_way_cleared(plan, step) ? 0 : step_check(plan->project_fd, step);
}

static int publish(struct landing *landing, struct step *step)
{
    if (step->taken)
        return 0;
    undo_save_ahead(landing->plan, step);
    return step_take(landing->plan->project_fd, step);
}

static int keep(struct landing *landing, struct step *step)
{
    return undo_save_displaced(landing->plan, step);
}

static int explain(const struct merge_plan *plan, phase *failed, const struct step *step, int r)
{
    if (r == -EINTR)
        return fail(r, "interrupted");
    if (r == -ESTALE)
        return fail(r, "%s changed in the project during the %s", step->path,
                    merge_plan_name(plan));
    if (r == -EIDRM)
        return fail(r, "the session has just moved or deleted %s; merge again", step->path);
    if (failed == keep)
        return fail_errno(r, "cannot keep the old %s in %s (`gym merge --no-undo` does without)",
                          step->path, plan->session->dir);
    return fail_errno(r, "cannot %s %s", plan->is_undo ? "put back" : "merge", step->path);
}

/* Asking costs as much as a light step, so a long row of those is asked about only now and then. */
static bool is_interrupted(const struct step *step, size_t position)
{
    bool asks = position < LIGHT_ROW || position % LIGHT_ROW == 0 || work_of_staging(step) > 1;

    return asks && signals_waiting();
}

static int run_phase(struct landing *landing, phase *run)
{
    VEC_EACH (struct step *, step, &landing->plan->steps) {
        int r = is_interrupted(step, step_at) ? -EINTR : run(landing, step);
        if (r < 0) {
            progress_end(&landing->progress);
            return explain(landing->plan, run, step, r);
        }
        progress_add(&landing->progress, 1);
    }
    return 0;
}

static int stage_all(struct landing *landing)
{
    struct merge_plan *plan = landing->plan;
    int r = merge_log_advance(plan, PLAN_WRITING_TEMP);

    if (r == 0)
        r = update_session_before(plan);
    if (r == 0)
        r = undo_save_versions(plan);
    if (r == 0)
        r = run_phase(landing, stage);
    if (r == 0)
        r = merge_plan_sync(plan);
    if (r == 0)
        r = merge_plan_sync_session(plan);
    if (r == 0)
        r = merge_log_advance(plan, PLAN_PUBLISHING);
    return r < 0 ? r : run_phase(landing, check);
}

static int publish_all(struct landing *landing)
{
    int r = run_phase(landing, publish);

    if (r == 0)
        r = run_phase(landing, keep);
    if (r == 0)
        r = merge_plan_sync(landing->plan);
    return r < 0 ? r : merge_log_advance(landing->plan, PLAN_APPLIED);
}

/* Whether the failure is the host's doing, so that trying again would be in vain. */
static bool is_final(int r)
{
    return r == -ESTALE || is_absence(r) || r == -EEXIST || r == -ENOTEMPTY || r == -EXDEV;
}

static int sweep(const struct merge_plan *plan, struct step *step)
{
    int r = step_remove_temp(plan->project_fd, step);

    if (r < 0)
        log_with_cause(r, "cannot remove the temporary %s", step->temp_path);
    return is_final(r) ? 0 : r;
}

/* Backwards, so that a directory is closed only when all beneath it is done. */
static int tidy_project(const struct merge_plan *plan)
{
    int result = 0;

    VEC_EACH (struct step *, step, &plan->steps) {
        int r = sweep(plan, step);
        result = r < 0 ? r : result;
    }
    for (size_t i = plan->steps.count; i-- > 0;) {
        struct step *step = plan->steps.items[i];
        int r = step_final_chmod(plan->project_fd, step);
        if (r < 0 && !is_final(r))
            result = fail_errno(r, "cannot set the mode of %s", step->path);
    }
    return result;
}

static bool may_pass(int r)
{
    return r == -ENOSPC || r == -EDQUOT || r == -EIO || r == -EMFILE || r == -ENFILE ||
           r == -ENOMEM || r == -EBUSY || r == -EFBIG || r == -EROFS || r == -EINTR;
}

/* An entry that could not be looked at would pass for the host's work, so that takes another go. */
static int settle(struct merge_plan *plan)
{
    unsigned mark = io_error_seq();
    int r = plan->state == PLAN_APPLIED ? update_session_applied(plan)
                                        : update_session_rolled_back(plan);

    if (r < 0)
        return r;
    r = io_error_since(mark);
    return r < 0 ? fail_errno(r, "cannot update session %s", plan->session->name) : 0;
}

/* A session that never catches up has lost nothing: it holds copies, and sees false conflicts. */
int apply_update_session(struct merge_plan *plan)
{
    int r = settle(plan);

    if (r == 0)
        r = merge_plan_sync_session(plan);
    int ended = may_pass(r) ? merge_log_defer_update(plan) : merge_log_close(plan);

    return r < 0 ? r : ended;
}

static int finish(struct merge_plan *plan)
{
    int r = tidy_project(plan);

    if (r == 0)
        r = merge_plan_sync(plan);
    return r < 0 ? r : apply_update_session(plan);
}

static int reverse(const struct merge_plan *plan, struct step *step)
{
    int r = undo_unfetch(plan, step);

    if (r < 0 || !step->taken)
        return r;
    r = step_take_back(plan->project_fd, step);
    return r < 0 ? r : undo_unfetch(plan, step);
}

static void explain_staying(const struct merge_plan *plan, const struct step *step, int r)
{
    const char *cause = r == -ESTALE ? "it has been changed since" : strerror(-r);
    struct stat st;

    if (!step_displaces(step))
        log_error("cannot take back the change to %s: %s", step->path, cause);
    else if (project_stat(plan->project_fd, step->temp_path, &st) == 0 && !st.st_mode)
        log_error("cannot put %s back: what it was has been moved or removed", step->path);
    else
        log_error("cannot put %s back; what it was is now %s: %s", step->path, step->temp_path,
                  cause);
}

static int take_back(const struct merge_plan *plan, struct step *step)
{
    int r = step->taken ? undo_unsave_displaced(plan, step) : 0;

    if (r < 0)
        return fail_errno(r, "cannot put %s back; what it was is in %s/merges", step->path,
                          plan->session->dir);
    r = reverse(plan, step);
    if (r == 0)
        return sweep(plan, step);
    explain_staying(plan, step, r);
    return r;
}

static void follow_carriers(const struct merge_plan *plan)
{
    VEC_EACH (struct step *, step, &plan->steps) {
        AUTO_FREE char *dir = step->in_new_parent ? path_dirname(step->path) : NULL;
        const struct step *linker = dir ? step_find(&plan->steps, ACTION_CREATE, dir) : NULL;
        step->taken |= linker && linker->taken;
    }
}

int apply_roll_back(struct merge_plan *plan)
{
    bool is_whole = true;
    int r = 0;

    follow_carriers(plan);
    for (size_t i = plan->steps.count; i-- > 0;) {
        int result = take_back(plan, plan->steps.items[i]);
        is_whole &= result == 0;
        r = result < 0 && !is_final(result) ? result : r;
    }
    if (r == 0)
        r = merge_plan_sync(plan);
    if (r < 0)
        return r;
    if (is_whole && !plan->is_undo)
        r = merge_log_remove_dir(plan);
    if (r < 0)
        return fail_errno(r, "cannot tidy %s", plan->session->dir);
    r = apply_update_session(plan);
    return r < 0 && merge_log_blocks_project(plan->session) ? r : !is_whole;
}

static void give_up(struct merge_plan *plan)
{
    const char *name = merge_plan_name(plan);
    int r = plan->state == PLAN_UNRECORDED ? merge_log_close(plan) : apply_roll_back(plan);

    if (r < 0)
        log_error("the %s is half done; the next gym command finishes it or takes it back", name);
    else if (r > 0)
        log_error("the rest of the %s was taken back; the session keeps all its changes", name);
    else if (plan->is_undo)
        log_error("nothing was undone");
    else
        log_error("nothing was merged; the session keeps all its changes");
}

static struct progress show_progress(const struct merge_plan *plan, FILE *out)
{
    uint64_t total = 0;

    VEC_EACH (const struct step *, step, &plan->steps)
        total += work_of_staging(step) + LIGHT_PHASES;
    return progress_begin(out, plan->is_undo ? "Undoing" : "Merging", total);
}

int apply_plan(struct merge_plan *plan, FILE *progress_out)
{
    AUTO_SIGNALS sigset_t signals = signals_defer();
    AUTO(landing_end) struct landing landing = {plan, show_progress(plan, progress_out)};
    int r = stage_all(&landing);

    if (r == 0)
        r = publish_all(&landing);
    if (r == 0)
        r = finish(plan);
    if (r == 0)
        return 0;
    progress_end(&landing.progress);
    if (plan->state == PLAN_APPLIED)
        log_error("the %s is in the project%s", merge_plan_name(plan),
                  merge_log_is_pending(plan->session->dir)
                      ? "; the next gym command tidies up after it"
                      : "");
    else
        give_up(plan);
    return r;
}

int apply_resume(struct merge_plan *plan)
{
    struct landing landing = {.plan = plan};
    int r = plan->state == PLAN_APPLIED ? 0 : publish_all(&landing);

    return r < 0 ? r : finish(plan);
}
