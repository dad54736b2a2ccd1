/* Which of the project's repositories a session has worked in. */
#include "git/repository.h"
#include "lib/alloc.h"
#include "lib/path.h"
#include "review/changes/content.h"
#include "review/changes/vcs/unsaved_work.h"
#include "review/export/repo_export.h"

#include <string.h>

static void add_if_repository(const struct review *review, const char *dir,
                              struct strvec *repo_paths)
{
    AUTO_FREE char *dot_git = path_join(dir, ".git");

    if (!side_mode(review->changeset, SIDE_PROJECT, dot_git))
        return;
    AUTO_FREE char *full = path_join(review->session->project, dir);
    AUTO_FREE char *top = work_tree_around(full);
    if (!top || strcmp(top, full) != 0)
        return;
    /* Two work trees of one repository would both get gym/NAME, and one would replace the other. */
    AUTO_FREE char *inner = repository_ask_path(top, WORDS("rev-parse", "--git-common-dir"));
    AUTO_FREE char *outer =
        repository_ask_path(review->session->project, WORDS("rev-parse", "--git-common-dir"));
    if (!inner || !outer || strcmp(inner, outer) != 0)
        vec_push(repo_paths, xstrdup(dir));
}

/* Adds the repositories above `path`, but for those that are above `previous` too. */
static void add_repos_above(const struct review *review, const char *path, const char *previous,
                            struct strvec *repo_paths)
{
    for (const char *slash = strchr(path, '/'); slash; slash = strchr(slash + 1, '/')) {
        AUTO_FREE char *dir = xstrndup(path, (size_t)(slash - path));
        if (!path_is_within(previous, dir) || strcmp(previous, dir) == 0)
            add_if_repository(review, dir, repo_paths);
    }
}

/* Adds the repositories to which the session has written objects. `changeset` is of `root`. */
static void add_repos_with_objects(const struct review *review, const char *root,
                                   const struct changeset *changeset, struct strvec *repo_paths)
{
    bool root_is_git_dir = changeset != review->changeset;
    AUTO_OWNED struct strvec git_dirs = {0};

    VEC_EACH (const struct touched_path *, touched, &changeset->touched_paths) {
        const char *inside = root_is_git_dir ? touched->path : after_dot_git(touched->path);
        const char *objects = inside ? strstr(inside, "/objects/") : NULL;
        if (objects && S_ISREG(touched->now.st_mode))
            vec_push(&git_dirs, xstrndup(touched->path, (size_t)(objects - touched->path)));
    }
    strvec_sort_unique(&git_dirs);
    VEC_EACH (const char *, inside, &git_dirs) {
        struct stat st;
        /* Only a git directory of the project's own is asked where its work tree is. */
        if (project_stat(changeset->project_fd, inside, &st) < 0 || !S_ISDIR(st.st_mode))
            continue;
        AUTO_FREE char *git_dir = path_join(root, inside);
        AUTO_FREE char *top = work_tree_of(git_dir);
        const char *repo_path = top ? path_beneath(top, review->session->project) : NULL;
        if (repo_path && *repo_path)
            add_if_repository(review, repo_path, repo_paths);
    }
}

void find_repos(const struct review *review, const struct session *gitdir_session,
                const struct changeset *gitdir_changeset, struct strvec *repo_paths)
{
    const char *previous = "";

    vec_push(repo_paths, xstrdup(""));
    VEC_EACH (const struct change *, change, &review->changes) {
        add_repos_above(review, change->path, previous, repo_paths);
        previous = change->path;
    }
    add_repos_with_objects(review, review->session->project, review->changeset, repo_paths);
    if (gitdir_changeset)
        add_repos_with_objects(review, gitdir_session->project, gitdir_changeset, repo_paths);
    strvec_sort_unique(repo_paths);
    /* A submodule's new commit is a change to each repository around it. */
    for (size_t i = 0, count = repo_paths->count; i < count; i++)
        add_repos_above(review, repo_paths->items[i], "", repo_paths);
    strvec_sort_unique(repo_paths);
}
