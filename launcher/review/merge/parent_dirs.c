/* Completes a merge plan with what its steps need of the directories in which they are taken. */
#include "review/merge/merge_plan.h"

#include "lib/alloc.h"
#include "lib/file.h"
#include "lib/hash.h"
#include "lib/log.h"
#include "lib/path.h"
#include "lib/table.h"
#include "overlay/temp_name.h"
#include "review/changes/content.h"
#include "review/changes/users_work/project_edits.h"

#include <fcntl.h>
#include <string.h>

struct planner {
    struct merge_plan *plan;
    struct step_vec given; /* the steps that the plan came with, sorted */
    struct project_edits edits;
    /* For each directory in which steps are taken: the nearest, itself included, that outlasts
     * them. */
    struct strmap temp_dirs;
    uint32_t salt;
};

static void planner_clear(struct planner *planner)
{
    vec_clear(&planner->given);
    strmap_clear(&planner->temp_dirs);
    project_edits_clear(&planner->edits);
}

/*
 * A directory that has been read-only all along is made writable, since the session knew of that
 * and wrote in it. One that the user has made read-only since is meant to stay so.
 */
static int make_writable(struct planner *planner, const char *dir, const struct stat *st,
                         bool is_removed)
{
    struct stat_data entry = stat_data_of(st);

    if (step_find(&planner->given, ACTION_MAKE_WRITABLE, dir))
        return 0;
    AUTO_CLOSE int fd = open_beneath(planner->plan->project_fd, dir, O_PATH | O_DIRECTORY, 0);
    int r = fd < 0 ? fd : checked(faccessat(fd, ".", W_OK | X_OK, AT_EACCESS));
    if (r != -EACCES || st->st_uid != geteuid())
        return r;
    if (!is_removed && project_edits_include(&planner->edits, &entry))
        return r;
    mode_t final_mode = is_removed ? 0 : st->st_mode;
    merge_plan_add(planner->plan, ACTION_MAKE_WRITABLE, dir, final_mode)->before = entry;
    return 0;
}

static const struct step *find_step(const struct planner *planner, enum action action,
                                    const char *path)
{
    return step_find(&planner->given, action, path)
               ?: step_find(&planner->plan->carried, action, path);
}

/* Adds the steps that make a directory exist and be writable. Sets its `text` if it lasts. */
static int prepare_dir(struct planner *planner, struct strmap_entry *parent)
{
    bool is_removed = find_step(planner, ACTION_REMOVE, parent->key);
    const struct step *creation = find_step(planner, ACTION_CREATE, parent->key);
    struct stat st;

    if (creation && S_ISDIR(creation->mode))
        return 0;
    int r = project_stat(planner->plan->project_fd, parent->key, &st);
    if (r < 0 && r != -ENOTDIR)
        return r;
    if (!S_ISDIR(st.st_mode)) {
        /* The user has removed the directory. */
        const struct review *review = planner->plan->review;
        mode_t mode = review ? side_mode(review->changeset, SIDE_VIEW, parent->key) : 0;
        merge_plan_add(planner->plan, ACTION_CREATE, parent->key,
                       S_ISDIR(mode) ? mode : S_IFDIR | 0755);
        return 0;
    }
    struct stat_data entry = stat_data_of(&st);
    if (!project_edits_include(&planner->edits, &entry))
        vec_push(&planner->plan->unedited_dirs, xstrdup(parent->key));
    if (!is_removed)
        parent->text = parent->key;
    return make_writable(planner, parent->key, &st, is_removed);
}

/*
 * Prepares `dir`, and those above it up to the first that outlasts the merge, which is then
 * `temp_dir`. Logs its failures.
 */
static int find_temp_dir(struct planner *planner, const char *dir, const char **temp_dir)
{
    AUTO_FREE char *path = xstrdup(dir);
    struct strmap *dirs = &planner->temp_dirs;
    size_t first_new = dirs->entries.count;
    struct strmap_entry *parent;

    while (!(parent = strmap_find(dirs, path))) {
        parent = strmap_add(dirs, path);
        int r = prepare_dir(planner, parent);
        if (r < 0)
            return fail_errno(r, "cannot write to the directory %s", *path ? path : ".");
        if (parent->text)
            break;
        path_pop(path);
    }
    for (size_t i = first_new; i < dirs->entries.count; i++)
        dirs->entries.items[i]->text = parent->text;
    *temp_dir = parent->text;
    return 0;
}

static int assign_temp_path(struct planner *planner, struct step *step, size_t number)
{
    AUTO_FREE char *dir = path_dirname(step->path);
    const struct step *new_parent = step_find(&planner->given, ACTION_CREATE, dir);

    if (step->moves_dir) {
        AUTO_FREE char *old_dir = path_dirname(step->temp_path);
        const char *unused = NULL;
        return find_temp_dir(planner, dir, &unused) ?: find_temp_dir(planner, old_dir, &unused);
    }
    if (new_parent && !new_parent->moves_dir && step->action == ACTION_CREATE) {
        step->temp_path = path_join(new_parent->temp_path, path_basename(step->path));
        step->in_new_parent = true;
        return 0;
    }
    AUTO_FREE char *name = temp_name_make(planner->salt, number);
    const char *temp_dir = NULL;
    int r = find_temp_dir(planner, dir, &temp_dir);
    if (r < 0)
        return r;
    step->temp_path = path_join(temp_dir, name);
    /* Moving a directory to another parent writes its "..". */
    if (step->action == ACTION_REMOVE && S_ISDIR(step->before.mode) && strcmp(temp_dir, dir) != 0)
        return find_temp_dir(planner, step->path, &temp_dir);
    return 0;
}

int merge_plan_add_parent_dirs(struct merge_plan *plan)
{
    AUTO(planner_clear)
    struct planner planner = {
        .plan = plan,
        .edits.session = plan->session,
        .salt = (uint32_t)(hash_bytes(&plan->time, sizeof plan->time) ^ (uint64_t)getpid()),
    };

    merge_plan_sort(plan);
    VEC_EACH (struct step *, step, &plan->steps)
        vec_push(&planner.given, step);
    /* The loop also visits the steps that it adds, for the directories that others need. */
    VEC_EACH (struct step *, step, &plan->steps) {
        const char *temp_dir = NULL;
        if (step->action == ACTION_CHMOD)
            continue;
        int r = step->action == ACTION_MAKE_WRITABLE
                    ? find_temp_dir(&planner, step->path, &temp_dir)
                    : assign_temp_path(&planner, step, step_at);
        if (r < 0)
            return r;
    }
    merge_plan_sort(plan);
    return 0;
}
