#include "run/spec/kept_dirs.h"

#include "lib/path.h"

#include <string.h>

bool is_in_dot_folder(const char *path, const char *home)
{
    const char *rest = path_beneath(path, home);

    return rest && *rest == '.';
}

/* An image has files of its own anywhere on its root, and /etc steers every program. */
static bool can_lie_on_root(const struct plan *plan, const char *dir)
{
    return plan->mode == MODE_PROCESS && !path_is_within("/etc", dir);
}

/* In a dot-folder of HOME it is kept apart, so that what is written there is named. */
static bool needs_keeping(const struct plan *plan, const char *parent)
{
    const struct mount *holder = plan_mount_holding(plan, parent);

    if (holder && holder->kind == MOUNT_HOME)
        return is_in_dot_folder(parent, plan->home);
    if (holder && holder->kind == MOUNT_SCRATCH)
        return strcmp(holder->target, parent) != 0;
    /* On a stage, all that leads to the view is a plain folder. */
    if (plan->mode == MODE_DIRECTORY)
        return !holder || !is_served(holder);
    return !holder && can_lie_on_root(plan, parent);
}

char *kept_parent(const struct plan *plan)
{
    AUTO_FREE char *parent = path_parent(plan->project);

    return needs_keeping(plan, parent) ? TAKE_PTR(parent) : NULL;
}

void plan_kept(struct plan *plan)
{
    AUTO_FREE char *parent = kept_parent(plan);

    if (parent)
        plan_mount(plan, MOUNT_PARENT, NULL, parent);
    /* Under a bind that takes its place, there is nothing to keep. */
    VEC_EACH (struct mount *, mount, &plan->mounts) {
        if (is_kept(mount) && plan_mount_holding(plan, mount->target) != mount)
            mount->kind = MOUNT_SCRATCH;
    }
}
