#include "run/spec/external_gitdir.h"

#include "git/gitfile.h"
#include "git/repository.h"
#include "lib/alloc.h"
#include "lib/host_mounts.h"
#include "lib/log.h"
#include "lib/path.h"
#include "lib/process.h"

#include <string.h>

static const char SIDE_PLACE[] = "/run/git-dir";

/* git itself checks the file's form, that a repository is there, and who owns it. */
static char *ask_git(const char *project, const char *question)
{
    return repository_ask_path(project, WORDS("rev-parse", question));
}

/* A .git file can come with an archive or a copy, and must not open another project's history. */
static bool belongs_to_another(const struct plan *plan)
{
    AUTO_FREE char *back = git_pointer_read(plan->git_dir, "gitdir", "");

    if (!back)
        return strcmp(path_name(plan->git_dir), ".git") == 0;
    AUTO_FREE char *spelled = path_from(plan->git_dir, back);
    AUTO_FREE char *parent = path_parent(spelled);
    AUTO_FREE char *work_tree = realpath(parent, NULL);
    return work_tree && strcmp(work_tree, plan->project) != 0 && access(spelled, F_OK) == 0;
}

/* Why the project's .git is not followed, or NULL if it is. */
static const char *find_git_dirs(struct plan *plan)
{
    plan->git_dir = ask_git(plan->project, "--git-dir");
    plan->common_dir = plan->git_dir ? ask_git(plan->project, "--git-common-dir") : NULL;
    if (!plan->common_dir)
        return "git does not accept it (`git status` says why)";
    if (path_is_within(plan->common_dir, plan->project))
        return NULL;
    if (path_is_within(plan->home, plan->common_dir))
        return "it leads to a folder that holds your home directory";
    if (!path_is_within(plan->git_dir, plan->common_dir) || belongs_to_another(plan))
        return "it leads to the git directory of another work tree (`git worktree add` makes one "
               "of its own)";
    return NULL;
}

/* Without a root of its own, the command's git would follow what gym did not. */
static int leave_out(struct plan *plan, const char *reason)
{
    bool git_follows = plan->common_dir;

    free(TAKE_PTR(plan->git_dir));
    free(TAKE_PTR(plan->common_dir));
    if (git_follows && plan->mode == MODE_DIRECTORY)
        return fail(-EPERM, "directory mode cannot protect what %s/.git names: %s", plan->project,
                    reason);
    log_warning("%s/.git is not followed, so git will not work: %s", plan->project, reason);
    return 0;
}

/* As for the project: a read-only bind from above is covered, and a writable one cannot be. */
static int check_binds(const struct plan *plan, const char *real)
{
    VEC_EACH (const struct mount *, mount, &plan->mounts) {
        bool writable = mount->kind == MOUNT_READ_WRITE;
        if (!writable && mount->kind != MOUNT_READ_ONLY)
            continue;
        if (path_is_within(mount->source, real) ||
            (writable && path_is_within(real, mount->source)))
            return fail(-EPERM,
                        "a bind of %s would expose the real git directory, %s; bind a folder "
                        "beside it",
                        mount->source, real);
    }
    return 0;
}

static int guard_real_one(struct plan *plan)
{
    AUTO_HOST_MOUNTS struct vec host_mounts = {0};
    AUTO_STRINGS struct vec places = {0};

    host_mounts_read(&host_mounts);
    vec_push(&places, xstrdup(plan->common_dir));
    host_mounts_aliases(&host_mounts, plan->common_dir, &places);
    VEC_EACH (const char *, place, &places) {
        int r = check_binds(plan, place);
        if (r < 0)
            return r;
        plan_hide(plan, place);
    }
    return 0;
}

/*
 * A bare repository can hold the project, and fusermount3 cannot mount one view in another. So in
 * directory mode that repository stands aside, where process mode has a link to it.
 */
static int plan_git_view(struct plan *plan)
{
    bool holds_project = path_is_within(plan->project, plan->common_dir);
    bool stands_aside = holds_project && plan->mode == MODE_DIRECTORY;

    plan_mount(plan, MOUNT_GIT_VIEW, plan->common_dir,
               stands_aside ? SIDE_PLACE : plan->common_dir);
    int r = guard_real_one(plan);
    if (stands_aside) {
        AUTO_FREE char *git_dir = plan->git_dir;
        AUTO_FREE char *common_dir = plan->common_dir;
        plan->git_dir = path_rebase(git_dir, common_dir, SIDE_PLACE);
        plan->common_dir = xstrdup(SIDE_PLACE);
    } else if (holds_project) {
        plan_link(plan, plan->common_dir, SIDE_PLACE);
    }
    return r;
}

/* Nothing can be changed in a read-only view, its .git file included. */
static void name_in_variables(struct plan *plan)
{
    plan_set_env(plan, "GIT_DIR", plan->git_dir);
    plan_set_env(plan, "GIT_COMMON_DIR", plan->common_dir);
    plan_set_env(plan, "GIT_WORK_TREE", plan->project);
}

int outer_git_plan(struct plan *plan)
{
    AUTO_FREE char *pointer = git_pointer_read(plan->project, ".git", GITDIR_PREFIX);

    if (!pointer)
        return 0;
    const char *reason = find_git_dirs(plan);
    if (reason)
        return leave_out(plan, reason);
    AUTO_FREE char *spelled = path_from(plan->project, pointer);
    plan_mirror_links(plan, spelled);
    int r = path_is_within(plan->common_dir, plan->project) ? 0 : plan_git_view(plan);
    if (plan->read_only && plan->mode == MODE_DIRECTORY)
        name_in_variables(plan);
    return r;
}
