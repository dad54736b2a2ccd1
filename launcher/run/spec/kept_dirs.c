#include "run/spec/kept_dirs.h"
#include "lib/path.h"
#include "session/kept_dirs.h"
#include <string.h>

/* An image has files of its own anywhere on its root, and /etc steers every program. */
static bool can_lie_on_root(const struct sandbox_spec *spec, const char *dir)
{
    return spec->mode == MODE_PROCESS && !path_is_within("/etc", dir);
}

/* In a dot-folder of HOME it is kept apart, so that what is written there is named. */
static bool needs_keeping(const struct sandbox_spec *spec, const char *parent)
{
    const struct mount *holder = spec_mount_holding(spec, parent);

    if (holder && holder->kind == MOUNT_HOME)
        return is_in_dot_dir(parent, spec->home);
    if (holder && holder->kind == MOUNT_TMPFS)
        return strcmp(holder->target, parent) != 0;
    /* On a run directory, all that leads to the view is a plain folder. */
    if (spec->mode == MODE_DIRECTORY)
        return !holder || !needs_gymfs(holder);
    return !holder && can_lie_on_root(spec, parent);
}

char *kept_parent(const struct sandbox_spec *spec)
{
    AUTO_FREE char *parent = path_dirname(spec->project);

    return needs_keeping(spec, parent) ? TAKE_PTR(parent) : NULL;
}

void spec_add_kept_dirs(struct sandbox_spec *spec)
{
    AUTO_FREE char *parent = kept_parent(spec);

    if (parent)
        spec_mount(spec, MOUNT_PARENT, NULL, parent);
    /* Under a bind that takes its place, there is nothing to keep. */
    VEC_EACH (struct mount *, mount, &spec->mounts) {
        if (is_kept(mount) && spec_mount_holding(spec, mount->target) != mount)
            mount->kind = MOUNT_TMPFS;
    }
}
