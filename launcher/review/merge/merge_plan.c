#include "review/merge/merge_plan.h"

#include "lib/alloc.h"
#include "lib/log.h"

#include <fcntl.h>
#include <string.h>

int merge_plan_init(struct session *session, struct merge_plan *plan)
{
    int fd = checked(open(session->project, O_PATH | O_DIRECTORY | O_CLOEXEC));

    if (fd < 0)
        return fail_errno(fd, "session %s needs its project back at %s", session->name,
                          session->project);
    *plan = (struct merge_plan){.session = session, .project_fd = fd, .merge_dir_fd = -1};
    plan->bar = xzalloc(sizeof *plan->bar);
    clock_gettime(CLOCK_REALTIME, &plan->time);
    return 0;
}

static void steps_free(struct step_vec *steps)
{
    VEC_EACH (struct step *, step, steps) {
        free(step->path);
        free(step->temp_path);
    }
    vec_free_items(steps);
}

void merge_plan_clear(struct merge_plan *plan)
{
    if (!plan->session)
        return;
    VEC_EACH (struct merged_change *, merged, &plan->merged_changes) {
        free(merged->path);
        free(merged->from);
        free(merged->version_file);
        free(merged->base_file);
    }
    steps_free(&plan->steps);
    steps_free(&plan->carried);
    vec_free_items(&plan->merged_changes);
    vec_clear(&plan->unmerges);
    vec_free_items(&plan->unedited_dirs);
    free(plan->bar);
    close_fd(&plan->project_fd);
    close_fd(&plan->merge_dir_fd);
    *plan = (struct merge_plan){0};
}

struct step *merge_plan_add(struct merge_plan *plan, enum action action, const char *path,
                            mode_t mode)
{
    struct step *step = NEW(struct step, action, xstrdup(path),
                            .number = plan->steps.count + plan->carried.count, .mode = mode);

    vec_push(&plan->steps, step);
    return step;
}

struct step *merge_plan_add_carried(struct merge_plan *plan, enum action action, const char *path,
                                    mode_t mode)
{
    struct step *step = merge_plan_add(plan, action, path, mode);

    step->is_carried = true;
    vec_push(&plan->carried, vec_pop(&plan->steps));
    return step;
}

/* A directory is emptied before it is removed, and created before it is filled. */
static int compare_to_step(enum action action, const char *path, const struct step *step)
{
    if (action != step->action)
        return action < step->action ? -1 : 1;
    return action == ACTION_REMOVE ? strcmp(step->path, path) : strcmp(path, step->path);
}

static int compare_steps(const void *a, const void *b)
{
    const struct step *left = *(struct step *const *)a;

    return compare_to_step(left->action, left->path, *(struct step *const *)b);
}

void merge_plan_sort(struct merge_plan *plan)
{
    vec_sort(&plan->steps, compare_steps);
    vec_sort(&plan->carried, compare_steps);
}

struct step *step_find(const struct step_vec *steps, enum action action, const char *path)
{
    for (size_t low = 0, high = steps->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        int order = compare_to_step(action, path, steps->items[middle]);
        if (order == 0)
            return steps->items[middle];
        if (order > 0)
            low = middle + 1;
        else
            high = middle;
    }
    return NULL;
}

bool step_path_is_freed(const struct merge_plan *plan, const struct step *step)
{
    return step->in_new_parent ||
           (step->action == ACTION_CREATE && step_find(&plan->steps, ACTION_REMOVE, step->path));
}

const char *merge_plan_name(const struct merge_plan *plan)
{
    return plan->is_undo ? "undo" : "merge";
}
