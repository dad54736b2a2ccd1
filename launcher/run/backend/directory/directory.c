#include "run/backend/directory/directory.h"

#include "lib/alloc.h"
#include "lib/buf.h"
#include "lib/dir.h"
#include "lib/file.h"
#include "lib/log.h"
#include "lib/path.h"
#include "lib/str.h"
#include "run/backend/internal.h"
#include "run/sandbox/gymfs_mounts.h"
#include "run/sandbox/join/join_group.h"
#include "run/spec/parts.h"

#include <string.h>

enum {
    MAX_COPY_SIZE = 1 << 20,
    LINK_DEPTH = 2, /* as in skills/NAME */
};

static int check_binds(const struct sandbox_spec *spec)
{
    VEC_EACH (const struct mount *, mount, &spec->mounts) {
        if (is_bind(mount) && strcmp(mount->source, mount->target) != 0 &&
            !fake_root_moves(spec, mount))
            return fail(-EINVAL,
                        "directory mode cannot show %s at %s, because it has no root of its own; "
                        "use the first path as it is, or --mode process",
                        mount->source, mount->target);
    }
    return 0;
}

/* Any other path in /tmp or HOME is one that the user gave, and means the host's. */
static bool leads_to_fake_root(const struct sandbox_spec *spec, const char *name, const char *path)
{
    const struct mount *mount = *path == '/' ? spec_mount_holding(spec, path) : NULL;

    return mount &&
           (!starts_empty(mount) || strcmp(path, mount->target) == 0 || starts_with(name, "XDG_"));
}

static void redirect_variable(struct sandbox_spec *spec, const char *entry)
{
    AUTO_FREE char *name = xstrdup(entry);
    AUTO_BUF struct buf value = {0};
    char *rest = name;

    strsep(&rest, "=");
    const char *separators = strcmp(name, "PATH") == 0 ? ":" : "";
    for (const char *part; (part = strsep(&rest, separators));) {
        AUTO_FREE char *moved =
            leads_to_fake_root(spec, name, part) ? fake_root_path(spec, part) : xstrdup(part);
        buf_printf(&value, "%s%s", moved, rest ? ":" : "");
    }
    spec_set_env(spec, name, value.data);
}

static int add_gitdir(struct sandbox_spec *spec)
{
    struct gitdir_lookup lookup = spec_find_gitdir(spec);

    if (lookup.git_follows)
        return fail(-EPERM, "directory mode cannot protect what %s/.git names: %s", spec->project,
                    lookup.refusal);
    int r = spec_add_gitdir(spec, lookup);
    if (r < 0)
        return r;
    /* The .git file of a read-only view cannot be rewritten. */
    if (spec->git_dir && spec->read_only) {
        spec_set_env(spec, "GIT_DIR", spec->git_dir);
        spec_set_env(spec, "GIT_COMMON_DIR", spec->common_dir);
        spec_set_env(spec, "GIT_WORK_TREE", spec->project);
    }
    return 0;
}

/* Dotfile managers fill a config directory with symlinks, which would lead to the host's files. */
static void redirect_link(struct sandbox_spec *spec, const char *link)
{
    AUTO_FREE char *real = realpath(link, NULL);
    const struct mount *holder = real ? spec_mount_holding(spec, real) : NULL;
    AUTO_BUF struct buf text = {0};

    if (!real || !is_graft(spec_mount_holding(spec, link)))
        return;
    if (!(holder && (is_graft(holder) || is_view(holder))) && access(real, X_OK) < 0 &&
        read_path(real, MAX_COPY_SIZE, &text) == 0 && !looks_binary(text.data ?: "", text.length))
        spec_mount(spec, MOUNT_DATA_RW, text.data ?: "", link);
    else
        spec_link(spec, real, link);
}

static void redirect_links(struct sandbox_spec *spec)
{
    AUTO_OWNED struct strvec links = {0};

    VEC_EACH (const struct mount *, mount, &spec->mounts) {
        AUTO_OWNED struct strvec names = {0};
        if (mount->kind == MOUNT_GRAFT && mount->source)
            find_files(mount->source, LINK_DEPTH, wants_symlinks, &names);
        VEC_EACH (const char *, name, &names)
            vec_push(&links, path_join(mount->source, name));
    }
    VEC_EACH (const char *, link, &links)
        redirect_link(spec, link);
}

/* A command that joins takes its copy of a view from the host. */
static void publish_view(const struct sandbox *sandbox, const struct mount *view)
{
    AUTO_FREE char *path = fake_root_path(&sandbox->spec, view->target);

    json_set_text(sandbox->join_group->shared_config,
                  view->kind == MOUNT_VIEW ? SHARED_HOST_VIEW : SHARED_HOST_GIT_VIEW, path);
}

static int enter(const struct sandbox *sandbox, const struct rundir *rundir, int channel)
{
    AUTO_FREE char *start_dir = fake_root_path(&sandbox->spec, sandbox->spec.start_dir);
    int r = fake_root_make(sandbox, rundir, channel);

    if (r < 0)
        return r;
    r = enter_start_dir(start_dir);
    if (r < 0)
        return r;
    return rewrite_gitfiles(&sandbox->spec);
}

static struct run_result run(struct sandbox *sandbox, const sigset_t *mask)
{
    static const struct no_namespaces_steps steps = {
        /* init itself must stay able to run fusermount3, which is set-uid. */
        .init.drops_privileges = true,
        .fill = parent_copy_fill,
        .enter = enter,
        .tidy = fake_root_unlink_from_session,
    };
    struct sandbox_spec *spec = &sandbox->spec;

    if (add_gitdir(spec) < 0 || check_binds(spec) < 0)
        return RUN_FAILED;
    spec_add_kept_parent(spec);
    redirect_links(spec);
    AUTO_FREE char *view = fake_root_path(spec, spec->project);
    AUTO_FREE char *ignore_file = fake_root_path(spec, GIT_IGNORE_PATH);
    spec_move_git_ignore(spec, ignore_file);
    VEC_EACH (const char *, entry, &spec->env)
        redirect_variable(spec, entry);
    VEC_EACH (const struct mount *, mount, &spec->mounts) {
        if (is_view(mount))
            publish_view(sandbox, mount);
    }
    fake_root_link_points(spec);
    log_warning("directory mode: the rest of the machine, the real project included, and the "
                "network stay reachable. Of the project, only the view goes to the session: %s",
                view);
    return run_without_namespaces(sandbox, &steps, mask);
}

const struct backend DIRECTORY_BACKEND = {
    .name = "directory",
    .caps = {.has_view = true, .joinable = true},
    .locate = fake_root_path,
    .run = run,
    .save_leftovers = parent_copy_save,
    .needs_fusermount = true,
};
