#include "review/export/find_repos.h"

#include "git/repository.h"
#include "lib/alloc.h"
#include "lib/path.h"
#include "review/changes/content.h"
#include "review/changes/vcs/unsaved_work.h"

#include <string.h>

static char *common_dir_of(const char *dir)
{
    return repository_ask_path(dir, (const char *[]){"rev-parse", "--git-common-dir", NULL});
}

/* Its gym/NAME would be the project's, and the one would take the place of the other. */
static bool shares_branches(const char *top, const char *project)
{
    AUTO_FREE char *inner = common_dir_of(top);
    AUTO_FREE char *outer = common_dir_of(project);

    return inner && outer && strcmp(inner, outer) == 0;
}

static void add_if_repository(const struct review *review, const char *dir, struct strvec *places)
{
    AUTO_FREE char *dot_git = path_join(dir, ".git");

    if (!side_mode(review->changeset, SIDE_PROJECT, dot_git))
        return;
    AUTO_FREE char *full = path_join(review->session->project, dir);
    AUTO_FREE char *top = work_tree_around(full);
    if (top && strcmp(top, full) == 0 && !shares_branches(top, review->session->project))
        vec_push(places, xstrdup(dir));
}

static void add_around_changes(const struct review *review, struct strvec *places)
{
    const char *last = "";

    VEC_EACH (const struct change *, change, &review->changes) {
        const char *path = change->path;
        for (const char *slash = strchr(path, '/'); slash; slash = strchr(slash + 1, '/')) {
            AUTO_FREE char *dir = xstrndup(path, (size_t)(slash - path));
            if (!path_is_within(last, dir) || strcmp(last, dir) == 0)
                add_if_repository(review, dir, places);
        }
        last = path;
    }
}

/* The git directories, as paths in the changeset, in which the session has written objects. */
static void list_written(const struct changeset *changeset, bool is_git_dir,
                         struct strvec *git_dirs)
{
    VEC_EACH (const struct touched_path *, touched, &changeset->touched_paths) {
        const char *inside = is_git_dir ? touched->path : after_dot_git(touched->path);
        const char *objects = inside ? strstr(inside, "/objects/") : NULL;
        if (objects && S_ISREG(touched->now.st_mode))
            vec_push(git_dirs, xstrndup(touched->path, (size_t)(objects - touched->path)));
    }
    strvec_sort_unique(git_dirs);
}

/* Only a git directory of the project's own is asked where its work tree is. */
static void add_work_tree(const struct review *review, const char *git_dir, struct strvec *places)
{
    const char *project = review->session->project;
    AUTO_FREE char *top = work_tree_of(git_dir);
    const char *place = top ? path_beneath(top, project) : NULL;

    if (place && *place)
        add_if_repository(review, place, places);
}

static void add_written(const struct review *review, const char *root,
                        const struct changeset *changeset, struct strvec *places)
{
    AUTO_OWNED struct strvec git_dirs = {0};

    list_written(changeset, changeset != review->changeset, &git_dirs);
    VEC_EACH (const char *, inside, &git_dirs) {
        AUTO_FREE char *git_dir = path_join(root, inside);
        struct stat st;
        if (project_stat(changeset->project_fd, inside, &st) == 0 && S_ISDIR(st.st_mode))
            add_work_tree(review, git_dir, places);
    }
}

/* A submodule's new commit is a change to each repository around it. */
static void add_outer_ones(const struct review *review, struct strvec *places)
{
    for (size_t i = 0, count = places->count; i < count; i++) {
        const char *place = places->items[i];
        for (const char *slash = strchr(place, '/'); slash; slash = strchr(slash + 1, '/')) {
            AUTO_FREE char *dir = xstrndup(place, (size_t)(slash - place));
            add_if_repository(review, dir, places);
        }
    }
}

void find_repos(const struct review *review, const struct session *outer_session,
                const struct changeset *outer, struct strvec *places)
{
    vec_push(places, xstrdup(""));
    add_around_changes(review, places);
    add_written(review, review->session->project, review->changeset, places);
    if (outer)
        add_written(review, outer_session->project, outer, places);
    strvec_sort_unique(places);
    add_outer_ones(review, places);
    strvec_sort_unique(places);
}
