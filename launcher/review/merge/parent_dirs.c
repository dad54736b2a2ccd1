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

/* A directory in which steps are taken. */
struct dir_name {
    struct table_link link;
    char *path;
    const char *anchor; /* the nearest directory, this one included, that outlasts the merge */
};

DEFINE_VEC(dir_name_vec, struct dir_name);

struct planner {
    struct merge_plan *plan;
    struct step_vec given; /* the steps that it came with, sorted */
    struct project_edits history;
    struct table places_by_path;
    struct dir_name_vec places;
    uint32_t salt;
};

static void planner_clear(struct planner *planner)
{
    VEC_EACH (struct dir_name *, place, &planner->places)
        free(place->path);
    vec_free_items(&planner->places);
    vec_clear(&planner->given);
    table_clear(&planner->places_by_path);
    project_edits_clear(&planner->history);
}

static struct dir_name *find_place(const struct planner *planner, const char *path)
{
    TABLE_MATCHES (link, &planner->places_by_path, hash_string(path)) {
        struct dir_name *place = CONTAINER_OF(link, struct dir_name, link);
        if (strcmp(place->path, path) == 0)
            return place;
    }
    return NULL;
}

static struct dir_name *add_place(struct planner *planner, const char *path)
{
    struct dir_name *place = xzalloc(sizeof *place);

    place->path = xstrdup(path);
    table_add(&planner->places_by_path, &place->link, hash_string(path));
    vec_push(&planner->places, place);
    return place;
}

static int check_writable(int project_fd, const char *dir)
{
    AUTO_CLOSE int fd = open_beneath(project_fd, dir, O_PATH | O_DIRECTORY, 0);

    return fd < 0 ? fd : checked(faccessat(fd, ".", W_OK | X_OK, AT_EACCESS));
}

/*
 * The session knew of a directory that has been read-only all along, and had its way in it. One
 * that the user has closed since is meant to stay closed.
 */
static int make_writable(struct planner *planner, const char *dir, const struct stat *st, bool goes)
{
    struct stat_data identity = stat_data_of(st);

    if (step_find(&planner->given, ACTION_MAKE_WRITABLE, dir))
        return 0;
    int r = check_writable(planner->plan->project_fd, dir);
    if (r != -EACCES || st->st_uid != geteuid())
        return r;
    if (!goes && project_edits_include(&planner->history, &identity))
        return r;
    merge_plan_add(planner->plan, ACTION_MAKE_WRITABLE, dir, goes ? 0 : st->st_mode)->before =
        identity;
    return 0;
}

/* The host has removed a directory in which the plan has something to put. */
static void make_again(struct merge_plan *plan, const char *dir)
{
    mode_t mode = plan->review ? side_mode(plan->review->changeset, SIDE_VIEW, dir) : 0;

    merge_plan_add(plan, ACTION_CREATE, dir, S_ISDIR(mode) ? mode : S_IFDIR | 0755);
}

/* Sees to it that the place will exist and be writable, and makes it its own anchor if it lasts. */
static int prepare_place(struct planner *planner, struct dir_name *place)
{
    bool goes = step_find(&planner->given, ACTION_REMOVE, place->path);
    const struct step *creation = step_find(&planner->given, ACTION_CREATE, place->path);
    struct stat st;

    if (creation && S_ISDIR(creation->mode))
        return 0;
    int r = project_stat(planner->plan->project_fd, place->path, &st);
    if (r < 0 && r != -ENOTDIR)
        return r;
    if (!S_ISDIR(st.st_mode)) {
        make_again(planner->plan, place->path);
        return 0;
    }
    struct stat_data identity = stat_data_of(&st);
    if (!project_edits_include(&planner->history, &identity))
        vec_push(&planner->plan->quiet_dirs, xstrdup(place->path));
    if (!goes)
        place->anchor = place->path;
    return make_writable(planner, place->path, &st, goes);
}

/* Prepares `dir` and the directories above it, as far as its anchor. Logs its failures. */
static int find_anchor(struct planner *planner, const char *dir, const char **anchor)
{
    AUTO_FREE char *path = xstrdup(dir);
    size_t first_new = planner->places.count;
    struct dir_name *place;

    while (!(place = find_place(planner, path))) {
        place = add_place(planner, path);
        int r = prepare_place(planner, place);
        if (r < 0)
            return fail_errno(r, "cannot write to the directory %s", *path ? path : ".");
        if (place->anchor)
            break;
        free(path);
        path = path_dirname(place->path);
    }
    for (size_t i = first_new; i < planner->places.count; i++)
        ((struct dir_name *)planner->places.items[i])->anchor = place->anchor;
    *anchor = place->anchor;
    return 0;
}

static int assign_spare(struct planner *planner, struct step *step, size_t number)
{
    AUTO_FREE char *dir = path_dirname(step->path);
    const struct step *linker = step_find(&planner->given, ACTION_CREATE, dir);

    if (linker && step->action == ACTION_CREATE) {
        step->temp_path = path_join(linker->temp_path, path_basename(step->path));
        step->in_new_parent = true;
        return 0;
    }
    AUTO_FREE char *name = temp_name_make(planner->salt, number);
    const char *anchor = NULL;
    int r = find_anchor(planner, dir, &anchor);
    if (r < 0)
        return r;
    step->temp_path = path_join(anchor, name);
    /* Moving a directory to another parent writes its "..". */
    if (step->action == ACTION_REMOVE && S_ISDIR(step->before.mode) && strcmp(anchor, dir) != 0)
        return find_anchor(planner, step->path, &anchor);
    return 0;
}

int parent_dirs_arrange(struct merge_plan *plan)
{
    AUTO(planner_clear)
    struct planner planner = {
        .plan = plan,
        .history.session = plan->session,
        .salt = (uint32_t)(hash_bytes(&plan->time, sizeof plan->time) ^ (uint64_t)getpid()),
    };
    int r = 0;

    merge_plan_sort(plan);
    VEC_EACH (struct step *, step, &plan->steps)
        vec_push(&planner.given, step);
    /* This adds steps as it goes, for the directories that the others need. */
    for (size_t i = 0; r == 0 && i < plan->steps.count; i++) {
        struct step *step = plan->steps.items[i];
        const char *anchor = NULL;
        if (step->action == ACTION_MAKE_WRITABLE)
            r = find_anchor(&planner, step->path, &anchor);
        else if (step->action != ACTION_CHMOD)
            r = assign_spare(&planner, step, i);
    }
    merge_plan_sort(plan);
    return r;
}
