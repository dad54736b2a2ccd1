/* Repositories outside the project: its git directory, and the alternates of that. */
#include "git/objects.h"
#include "git/repository.h"
#include "lib/alloc.h"
#include "lib/host_mounts.h"
#include "lib/log.h"
#include "lib/path.h"
#include "lib/process.h"
#include "lib/quote.h"
#include "run/spec/parts.h"

#include <string.h>

static const char SIDE_PATH[] = "/run/git-dir";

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

struct gitdir_lookup spec_find_gitdir(struct sandbox_spec *spec)
{
    AUTO_FREE char *pointer = gitfile_read(spec->project, ".git", GITDIR_PREFIX);

    if (!pointer)
        return (struct gitdir_lookup){0};
    const char *refusal = find_git_dirs(spec);
    if (refusal) {
        bool git_follows = spec->common_dir;
        free(TAKE_PTR(spec->git_dir));
        free(TAKE_PTR(spec->common_dir));
        return (struct gitdir_lookup){refusal, git_follows};
    }
    AUTO_FREE char *spelled = path_from(spec->project, pointer);
    spec_copy_symlinks(spec, spelled);
    return (struct gitdir_lookup){0};
}

/* A read-only bind of a directory above is safe once `real` is hidden. A writable one never is. */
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

static int hide_real_gitdir(struct sandbox_spec *spec)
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
 * A bare repository can hold the project, and only a sandbox with its own root can have one view
 * mounted in another. Any other gets that repository at SIDE_PATH, where the first has a symlink.
 */
int spec_add_gitdir(struct sandbox_spec *spec, struct gitdir_lookup lookup)
{
    if (lookup.refusal)
        log_warning("%s/.git is not followed, so git will not work: %s", spec->project,
                    lookup.refusal);
    if (!spec->common_dir || path_is_within(spec->common_dir, spec->project))
        return 0;
    bool holds_project = path_is_within(spec->project, spec->common_dir);
    bool moves = holds_project && !spec->caps.own_root;
    spec_mount(spec, MOUNT_GIT_VIEW, spec->common_dir, moves ? SIDE_PATH : spec->common_dir);
    int r = hide_real_gitdir(spec);
    if (r < 0)
        return r;
    if (moves) {
        AUTO_FREE char *git_dir = spec->git_dir;
        AUTO_FREE char *common_dir = spec->common_dir;
        spec->git_dir = path_rebase(git_dir, common_dir, SIDE_PATH);
        spec->common_dir = xstrdup(SIDE_PATH);
    } else if (holds_project) {
        spec_link(spec, spec->common_dir, SIDE_PATH);
    }
    return 0;
}

static bool is_unshown(const struct sandbox_spec *spec, const char *store)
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
        if (store_at == 0 || !is_unshown(spec, store))
            continue;
        AUTO_FREE char *word = quote_shell(store);
        log_warning("this repository borrows objects that the sandbox does not show; git needs "
                    "--bind-ro %s",
                    word);
    }
}
