
#include "lib/log.h"
#include "lib/signals.h"
#include "review/changes/content.h"
#include "review/merge/apply.h"
#include "review/merge/merge_log.h"
#include "review/merge/step.h"
#include "review/merge/undo_files.h"

/* A mode of 0 if nothing is there. */
static int look(const struct merge_plan *plan, const char *path, struct stat *st)
{
    int r = project_stat(plan->project_fd, path, st);

    return r == -ENOTDIR ? 0 : r;
}

static bool is_file(const struct stat_data *identity, const struct stat *st)
{
    return (identity->mode & S_IFMT) == (st->st_mode & S_IFMT) && identity->ino == st->st_ino;
}

/* A new file need not be the one that landed: many editors save by replacing it. */
static bool shows_newcomer(const struct merge_plan *plan, const struct step *step,
                           const struct stat *at_path)
{
    const struct step *removal = step_find(&plan->steps, ACTION_REMOVE, step->path);

    return at_path->st_mode && !(removal && is_file(&removal->before, at_path));
}

/*
 * Each step is one system call, so the project itself tells whether it was taken. Any temporary
 * name may be gone, as after `git clean`.
 */
static bool shows_as_taken(const struct merge_plan *plan, const struct step *step,
                           const struct stat *at_path, const struct stat *at_spare)
{
    switch (step->action) {
    case ACTION_MAKE_WRITABLE:
        return is_file(&step->before, at_path) && at_path->st_mode == (step->before.mode | S_IRWXU);
    case ACTION_CHMOD:
        return is_file(&step->before, at_path) && at_path->st_mode == step->mode;
    case ACTION_CREATE:
        return !at_spare->st_mode && shows_newcomer(plan, step, at_path);
    case ACTION_REPLACE:
        return at_spare->st_mode ? !is_file(&step->after, at_spare)
                                 : is_same_entry(&step->after, at_path);
    default:
        return at_spare->st_mode || !at_path->st_mode;
    }
}

static int gather(const struct merge_plan *plan, struct step *step)
{
    int r = undo_unsave_displaced(plan, step);

    if (is_absence(r)) {
        step->taken = true; /* and its temporary name is gone since, as the roll-back will report */
        return 0;
    }
    return r == 0 && step->action == ACTION_REPLACE
               ? at_path_finish_swap(plan->project_fd, step->temp_path, step->path)
               : r;
}

static int probe(const struct merge_plan *plan, struct step *step)
{
    struct stat at_path = {0};
    struct stat at_spare = {0};

    if (plan->state == PLAN_WRITING_TEMP && step->action != ACTION_MAKE_WRITABLE)
        return 0;
    /* All were opened before publishing began, and one may have been moved away since. */
    if (plan->state == PLAN_PUBLISHING && step->action == ACTION_MAKE_WRITABLE) {
        step->taken = step->was_taken = true;
        return 0;
    }
    int r = gather(plan, step);
    if (r == 0)
        r = look(plan, step->path, &at_path);
    if (r == 0 && step->temp_path)
        r = look(plan, step->temp_path, &at_spare);
    if (r < 0)
        return fail_errno(r, "cannot tell what became of %s", step->path);
    step->was_taken = true; /* perhaps, and taken back */
    step->taken |= shows_as_taken(plan, step, &at_path, &at_spare);
    if (step->taken && !step->temp_path)
        step->after = stat_data_of(&at_path);
    return 0;
}

static bool holds(const struct merge_plan *plan, const char *path, const struct stat_data *identity)
{
    struct stat st;

    return look(plan, path, &st) == 0 && is_same_entry(identity, &st);
}

/* What the host has done since to an entry that had landed is an edit after the merge. */
static bool can_go_on(const struct merge_plan *plan, const struct step *step)
{
    if (step->taken)
        return !step_displaces(step) || step_check_displaced(plan->project_fd, step) == 0;
    if (step_installs(step) && !holds(plan, step->temp_path, &step->after))
        return false;
    return step_has_way_cleared(plan, step) || holds(plan, step->path, &step->before);
}

static bool can_finish(const struct merge_plan *plan)
{
    VEC_EACH (const struct step *, step, &plan->steps) {
        if (!can_go_on(plan, step))
            return false;
    }
    /* Only a roll-back drops the folder, and without that there would be no undo. */
    return plan->state == PLAN_PUBLISHING && plan->merge_dir_fd >= 0;
}

static int probe_all(struct merge_plan *plan)
{
    VEC_EACH (struct step *, step, &plan->steps) {
        int r = plan->state == PLAN_APPLIED || plan->session_update_pending ? 0 : probe(plan, step);
        if (r < 0)
            return r;
        step->taken |= plan->state == PLAN_APPLIED;
        step->was_taken |= plan->session_update_pending && plan->state == PLAN_PUBLISHING;
        r = step->taken && step_installs(step) ? step_refresh_applied(plan->project_fd, step) : 0;
        if (r < 0)
            return fail_errno(r, "cannot tell what became of %s", step->path);
    }
    return 0;
}

static int conclude(struct merge_plan *plan, const char **outcome)
{
    int r = probe_all(plan);

    if (r < 0)
        return r;
    *outcome =
        plan->session_update_pending && plan->state != PLAN_APPLIED ? "taken back" : "finished";
    if (plan->session_update_pending)
        return apply_update_session(plan);
    if (plan->state == PLAN_APPLIED || can_finish(plan)) {
        r = apply_resume(plan);
        if (r == 0 || plan->state == PLAN_APPLIED)
            return r;
    }
    r = apply_roll_back(plan);
    *outcome = r == 0 ? "taken back" : "taken back, except as said above";
    return r;
}

int merge_recover(struct session *session)
{
    AUTO_MERGE_PLAN struct merge_plan plan = {0};
    const char *outcome = NULL;

    if (!merge_log_is_pending(session->dir))
        return 0;

    AUTO_SIGNALS sigset_t signals = signals_defer();
    int r = merge_log_load_pending(session, &plan);
    if (r == 0)
        r = conclude(&plan, &outcome);
    if (r < 0 && !merge_log_blocks_project(session))
        return 0;
    if (r < 0)
        return fail(r,
                    "a merge or undo of session %s is half done in %s; mend the cause, and the "
                    "next gym command ends it",
                    session->name, session->project);
    log_warning("the %s of session %s in %s was cut short, and is now %s", merge_plan_name(&plan),
                session->name, session->project, outcome);
    return 0;
}
