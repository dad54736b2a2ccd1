/*
 * HOME's view serves every graft, so that they share one daemon and one quota. A writable graft in
 * a dot directory of HOME lies at its own place in that view. Any other lies in KEPT_ELSEWHERE, and
 * is mounted at its target: that can be read-only, and its files never count as the session's work.
 */
#include "lib/alloc.h"
#include "lib/path.h"
#include "run/spec/parts.h"
#include "session/session_dir.h"

#include <string.h>

const struct mount *spec_home_view(const struct sandbox_spec *spec)
{
    VEC_EACH (const struct mount *, mount, &spec->mounts) {
        if (mount->kind == MOUNT_HOME)
            return mount;
    }
    return NULL;
}

static bool is_in_place(const struct sandbox_spec *spec, const struct mount *graft)
{
    const struct mount *outer = spec_mount_around(spec, graft);

    if (!outer || graft->kind == MOUNT_TOOLS)
        return false;
    if (outer->kind == MOUNT_HOME)
        return is_in_dot_dir(graft->target, outer->target);
    return is_graft(outer) && outer->kind != MOUNT_TOOLS;
}

char *spec_graft_path(const struct sandbox_spec *spec, const struct mount *graft)
{
    const struct mount *top = graft;

    while (top->kind != MOUNT_HOME && is_in_place(spec, top))
        top = spec_mount_around(spec, top);
    if (top->kind == MOUNT_HOME)
        return xstrdup(path_relative(graft->target, top->target));
    return xasprintf(KEPT_ELSEWHERE "%s", graft->target);
}

char *spec_point_path(const struct sandbox_spec *spec, const struct mount *mount,
                      const struct mount *kept)
{
    const struct mount *outer = spec_mount_around(spec, mount);

    if (outer == kept)
        return xstrdup(path_relative(mount->target, kept->target));
    if (!outer || !is_graft(outer) || kept->kind != MOUNT_HOME)
        return NULL;
    AUTO_FREE char *dir = spec_graft_path(spec, outer);
    return path_join(dir, path_relative(mount->target, outer->target));
}

bool spec_is_mounted(const struct sandbox_spec *spec, const struct mount *mount)
{
    if (is_graft(mount))
        return !is_in_place(spec, mount);
    return mount->kind != MOUNT_SYMLINK && mount->kind != MOUNT_COPY;
}

void spec_add_empty_graft(struct sandbox_spec *spec, const char *path)
{
    AUTO_FREE char *real = NULL;

    if (!spec->caps.has_view || path_resolve(path, &real) < 0 ||
        path_is_within(real, spec->project) || path_is_within(spec->project, real) ||
        path_is_within(spec->home, real))
        return;
    const struct mount *holder = spec_mount_holding(spec, real);
    if (holder && (!starts_empty(holder) || strcmp(holder->target, real) == 0))
        return;
    spec_copy_symlinks(spec, path);
    /* A dot directory of HOME is kept as it is, and is no work either. */
    if (!holder || holder->kind != MOUNT_HOME || !is_in_dot_dir(real, spec->home))
        spec_mount(spec, MOUNT_GRAFT, NULL, real);
}

static void remove_mount(struct sandbox_spec *spec, struct mount *mount)
{
    AUTO_MOUNTS struct mount_vec removed = {0};

    vec_remove(&spec->mounts, mount);
    vec_push(&removed, mount);
}

static bool is_served_by_home(const struct mount *mount)
{
    return mount->kind == MOUNT_HOME || mount->kind == MOUNT_COPY || is_graft(mount);
}

/* What is not mounted can neither cover a mount at its target, nor be covered. */
static void remove_covered(struct sandbox_spec *spec)
{
    for (size_t i = spec->mounts.count; i-- > 1;) {
        struct mount *under = spec->mounts.items[i - 1];
        const struct mount *over = spec->mounts.items[i];
        if (strcmp(under->target, over->target) == 0 && over->kind != MOUNT_SYMLINK &&
            (is_served_by_home(under) || is_served_by_home(over)))
            remove_mount(spec, under);
    }
}

void spec_settle_home_view(struct sandbox_spec *spec)
{
    remove_covered(spec);
    if (!spec_home_view(spec))
        spec_mount(spec, MOUNT_HOME, NULL, SANDBOX_GYM_DIR "/home");
    VEC_EACH (struct mount *, mount, &spec->mounts) {
        if (mount->kind != MOUNT_COPY)
            continue;
        const struct mount *outer = spec_mount_around(spec, mount);
        if (!outer || !is_served_by_home(outer))
            mount->kind = MOUNT_DATA_RO;
    }
}
