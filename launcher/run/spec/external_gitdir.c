#include "run/spec/external_gitdir.h"
#include "git/alternates.h"
#include "git/gitfile.h"
#include "git/repository.h"
#include "lib/alloc.h"
#include "lib/host_mounts.h"
#include "lib/log.h"
#include "lib/path.h"
#include "lib/process.h"
#include "lib/quote.h"
#include <string.h>

static const char SIDE_PLACE[] = "/run/git-dir";

/* git itself checks the file's form, that a repository is there, and who owns it. */
static char *ask_git(const char *project, const char *question)
{
    return repository_ask_path(project, WORDS("rev-parse", question));
}

/* A .git file can come with an archive or a copy, and must not open another project's history. */
static bool belongs_to_another(const struct sandbox_spec *spec)
{
    AUTO_FREE char *back = gitfile_read(spec->git_dir, "gitdir", "");

    if (!back)
        return strcmp(path_basename(spec->git_dir), ".git") == 0;
    AUTO_FREE char *spelled = path_from(spec->git_dir, back);
    AUTO_FREE char *parent = path_dirname(spelled);
    AUTO_FREE char *work_tree = realpath(parent, NULL);
    return work_tree && strcmp(work_tree, spec->project) != 0 && access(spelled, F_OK) == 0;
}

/* Why the project's .git is not followed, or NULL if it is. */
static const char *find_git_dirs(struct sandbox_spec *spec)
{
    spec->git_dir = ask_git(spec->project, "--git-dir");
    spec->common_dir = spec->git_dir ? ask_git(spec->project, "--git-common-dir") : NULL;
    if (!spec->common_dir)
        return "git does not accept it (`git status` says why)";
    if (path_is_within(spec->common_dir, spec->project))
        return NULL;
    if (path_is_within(spec->home, spec->common_dir))
        return "it leads to a folder that holds your home directory";
    if (!path_is_within(spec->git_dir, spec->common_dir) || belongs_to_another(spec))
        return "it leads to the git directory of another work tree (`git worktree add` makes one "
               "of its own)";
    return NULL;
}

/* Without a root of its own, the command's git would follow what gym did not. */
static int leave_out(struct sandbox_spec *spec, const char *reason)
{
    bool git_follows = spec->common_dir;

    free(TAKE_PTR(spec->git_dir));
    free(TAKE_PTR(spec->common_dir));
    if (git_follows && spec->mode == MODE_DIRECTORY)
        return fail(-EPERM, "directory mode cannot protect what %s/.git names: %s", spec->project,
                    reason);
    log_warning("%s/.git is not followed, so git will not work: %s", spec->project, reason);
    return 0;
}

/* As for the project: a read-only bind from above is covered, and a writable one cannot be. */
static int check_binds(const struct sandbox_spec *spec, const char *real)
{
    VEC_EACH (const struct mount *, mount, &spec->mounts) {
        bool writable = mount->kind == MOUNT_BIND_RW;
        if (!writable && mount->kind != MOUNT_BIND_RO)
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

static int guard_real_one(struct sandbox_spec *spec)
{
    AUTO_HOST_MOUNTS struct host_mount_vec host_mounts = {0};
    AUTO_OWNED struct strvec places = {0};

    host_mounts_read(&host_mounts);
    vec_push(&places, xstrdup(spec->common_dir));
    host_mounts_aliases(&host_mounts, spec->common_dir, &places);
    VEC_EACH (const char *, place, &places) {
        int r = check_binds(spec, place);
        if (r < 0)
            return r;
        spec_hide(spec, place);
    }
    return 0;
}

/*
 * A bare repository can hold the project, and fusermount3 cannot mount one view in another. So in
 * directory mode that repository stands aside, where process mode has a link to it.
 */
static int spec_git_view(struct sandbox_spec *spec)
{
    bool holds_project = path_is_within(spec->project, spec->common_dir);
    bool stands_aside = holds_project && spec->mode == MODE_DIRECTORY;

    spec_mount(spec, MOUNT_GIT_VIEW, spec->common_dir,
               stands_aside ? SIDE_PLACE : spec->common_dir);
    int r = guard_real_one(spec);
    if (stands_aside) {
        AUTO_FREE char *git_dir = spec->git_dir;
        AUTO_FREE char *common_dir = spec->common_dir;
        spec->git_dir = path_rebase(git_dir, common_dir, SIDE_PLACE);
        spec->common_dir = xstrdup(SIDE_PLACE);
    } else if (holds_project) {
        spec_link(spec, spec->common_dir, SIDE_PLACE);
    }
    return r;
}

/* Nothing can be changed in a read-only view, its .git file included. */
static void name_in_variables(struct sandbox_spec *spec)
{
    spec_set_env(spec, "GIT_DIR", spec->git_dir);
    spec_set_env(spec, "GIT_COMMON_DIR", spec->common_dir);
    spec_set_env(spec, "GIT_WORK_TREE", spec->project);
}

int spec_add_external_gitdir(struct sandbox_spec *spec)
{
    AUTO_FREE char *pointer = gitfile_read(spec->project, ".git", GITDIR_PREFIX);

    if (!pointer)
        return 0;
    const char *reason = find_git_dirs(spec);
    if (reason)
        return leave_out(spec, reason);
    AUTO_FREE char *spelled = path_from(spec->project, pointer);
    spec_copy_symlinks(spec, spelled);
    int r = path_is_within(spec->common_dir, spec->project) ? 0 : spec_git_view(spec);
    if (spec->read_only && spec->mode == MODE_DIRECTORY)
        name_in_variables(spec);
    return r;
}

static bool is_out_of_sight(const struct sandbox_spec *spec, const char *store)
{
    AUTO_FREE char *real = realpath(store, NULL);
    const struct mount *mount = real ? spec_mount_holding(spec, real) : NULL;

    return real && (!mount || starts_empty(mount));
}

void spec_check_alternates(const struct sandbox_spec *spec)
{
    AUTO_FREE char *own = path_join(spec->project, ".git");
    AUTO_FREE char *objects = path_join(spec->common_dir ?: own, "objects");
    AUTO_OWNED struct strvec stores = {0};

    alternates_list(objects, &stores);
    VEC_EACH (const char *, store, &stores) {
        if (store_at == 0 || !is_out_of_sight(spec, store))
            continue;
        AUTO_FREE char *word = quote_shell(store);
        log_warning("this repository borrows objects that the sandbox does not show; git needs "
                    "--bind-ro %s",
                    word);
    }
}
