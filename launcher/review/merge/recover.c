/* Ends a merge or an undo that was killed, by finding out from the project how far it came. */
#include "lib/log.h"
#include "lib/signals.h"
#include "review/changes/content.h"
#include "review/merge/apply.h"
#include "review/merge/merge_log.h"
#include "review/merge/step.h"
#include "review/merge/undo_files.h"

/* Gives a mode of 0 if nothing is there, also where a parent is no directory. */
static int stat_if_there(const struct merge_plan *plan, const char *path, struct stat *st)
{
    int r = project_stat(plan->project_fd, path, st);

    return r == -ENOTDIR ? 0 : r;
}

static bool is_same_inode(const struct stat_data *entry, const struct stat *st)
{
    return same_type(entry->mode, st->st_mode) && entry->ino == st->st_ino;
}

/*
 * Each step is one system call, so the entries at its path and its temporary name tell whether it
 * was taken. Any temporary name may be gone, as after `git clean`.
 */
static bool shows_as_taken(const struct merge_plan *plan, const struct step *step,
                           const struct stat *at_path, const struct stat *at_temp)
{
    const struct step *removal = step_find(&plan->steps, ACTION_REMOVE, step->path);

    /* The user may have made the other name again, as `git checkout` does. */
    if (step->moves_dir)
        return step_installs(step) ? is_same_inode(&step->after, at_path)
                                   : is_same_inode(&step->before, at_temp);
    switch (step->action) {
    case ACTION_MAKE_WRITABLE:
        return is_same_inode(&step->before, at_path) &&
               at_path->st_mode == (step->before.mode | S_IRWXU);
    case ACTION_CHMOD:
        return is_same_inode(&step->before, at_path) && at_path->st_mode == step->mode;
    case ACTION_CREATE:
        /* Any entry but the old one counts, since many editors save a file by replacing it. */
        return !at_temp->st_mode && at_path->st_mode &&
               !(removal && is_same_inode(&removal->before, at_path));
    case ACTION_REPLACE:
        return at_temp->st_mode ? !is_same_inode(&step->after, at_temp)
                                : is_same_entry(&step->after, at_path);
    default:
        return at_temp->st_mode || !at_path->st_mode;
    }
}

/* Sets `step->taken` from what the project shows. */
static int probe_step(const struct merge_plan *plan, struct step *step)
{
    struct stat at_path = {0};
    struct stat at_temp = {0};

    if (plan->state == PLAN_WRITING_TEMP && step->action != ACTION_MAKE_WRITABLE)
        return 0;
    /* Each directory was made writable before publishing began, and may have been moved since. */
    if (plan->state == PLAN_PUBLISHING && step->action == ACTION_MAKE_WRITABLE) {
        step->taken = step->was_taken = true;
        return 0;
    }
    /*
     * The entries come back to the two names. The swap is first, as it may need the temporary one.
     */
    int r = step->action == ACTION_REPLACE
                ? at_path_finish_swap(plan->project_fd, step->temp_path, step->path)
                : 0;
    if (r < 0)
        return r;
    r = undo_return_displaced(plan, step);
    if (is_absence(r))
        step->taken = true; /* and its directory is gone since, as the roll-back will report */
    else if (r < 0)
        return r;
    r = stat_if_there(plan, step->path, &at_path);
    if (r < 0)
        return r;
    r = step->temp_path ? stat_if_there(plan, step->temp_path, &at_temp) : 0;
    if (r < 0)
        return r;
    step->was_taken = true; /* it may have been taken, and taken back */
    step->taken |= shows_as_taken(plan, step, &at_path, &at_temp);
    if (step->taken && !step->temp_path)
        step->after = stat_data_of(&at_path);
    return 0;
}

/* Works out the fields of a step that the stored plan lacks. */
static int restore_step(const struct merge_plan *plan, struct step *step)
{
    int r = 0;

    if (plan->state == PLAN_APPLIED)
        step->taken = true;
    else if (plan->session_update_pending)
        step->was_taken = plan->state == PLAN_PUBLISHING;
    else
        r = probe_step(plan, step);
    if (r < 0 || !step->taken || !step_installs(step))
        return r;
    return step_refresh_after(plan->project_fd, step);
}

static bool has_entry(const struct merge_plan *plan, const char *path,
                      const struct stat_data *entry)
{
    struct stat st;

    return stat_if_there(plan, path, &st) == 0 && is_same_entry(entry, &st);
}

/* What the user has done to an entry that was already merged counts as an edit after the merge. */
static bool can_finish_step(const struct merge_plan *plan, const struct step *step)
{
    if (step->taken)
        return !step_displaces(step) || step_check_displaced(plan->project_fd, step) == 0;
    /* What the directory holds by now has not been checked. */
    if (step->moves_dir)
        return false;
    if (step_installs(step) && !has_entry(plan, step->temp_path, &step->after))
        return false;
    return step_path_is_freed(plan, step) || has_entry(plan, step->path, &step->before);
}

static int end_pending_plan(struct session *session, struct merge_plan *plan, const char **outcome)
{
    int r = merge_log_load_pending(session, plan);
    if (r < 0)
        return r;
    VEC_EACH (struct step *, step, &plan->steps) {
        r = restore_step(plan, step);
        if (r < 0)
            return fail_errno(r, "cannot tell what became of %s", step->path);
    }
    if (plan->session_update_pending) {
        *outcome = plan->state == PLAN_APPLIED ? "finished" : "taken back";
        return apply_update_session(plan);
    }
    /* Only a roll-back removes merges/N, and without that directory there would be no undo. */
    bool can_finish = plan->state == PLAN_PUBLISHING && plan->merge_dir_fd >= 0;
    VEC_EACH (const struct step *, step, &plan->steps)
        can_finish = can_finish && can_finish_step(plan, step);
    if (plan->state == PLAN_APPLIED || can_finish) {
        *outcome = "finished";
        r = apply_resume(plan);
        if (plan->state == PLAN_APPLIED)
            return r;
    }
    bool is_complete = true;
    r = apply_roll_back(plan, &is_complete);
    *outcome = is_complete ? "taken back" : "taken back, except as said above";
    return r;
}

int merge_recover(struct session *session)
{
    AUTO_MERGE_PLAN struct merge_plan plan = {0};
    const char *outcome = NULL;

    if (!merge_log_is_pending(session->dir))
        return 0;

    AUTO_SIGNALS sigset_t signals = signals_defer();
    int r = end_pending_plan(session, &plan, &outcome);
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
