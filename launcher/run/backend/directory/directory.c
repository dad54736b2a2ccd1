#include "run/backend/directory/directory.h"

#include "lib/alloc.h"
#include "lib/buf.h"
#include "lib/log.h"
#include "lib/str.h"
#include "run/backend/directory/fake_root.h"
#include "run/backend/no_namespaces.h"
#include "run/spec/git_config.h"

#include <string.h>

static int check_binds(const struct plan *plan)
{
    VEC_EACH (const struct mount *, mount, &plan->mounts) {
        const struct mount *outer = plan_mount_around(plan, mount);
        if (mount->kind == MOUNT_READ_WRITE && outer && outer->kind == MOUNT_OVERLAY)
            return fail(-EINVAL,
                        "directory mode would lose what is written to %s; bind all of %s, or use "
                        "--mode process",
                        mount->target, outer->target);
        if (is_bind(mount) && strcmp(mount->source, mount->target) != 0 &&
            !layout_moves(plan, mount))
            return fail(-EINVAL,
                        "directory mode cannot show %s at %s, because it has no root of its own; "
                        "use the first path as it is, or --mode process",
                        mount->source, mount->target);
    }
    return 0;
}

/* Any other path in /tmp or HOME is one that the user gave, and means the host's. */
static bool leads_to_stage(const struct plan *plan, const char *name, const char *path)
{
    const struct mount *mount = *path == '/' ? plan_mount_holding(plan, path) : NULL;

    return mount &&
           (!starts_empty(mount) || strcmp(path, mount->target) == 0 || starts_with(name, "XDG_"));
}

static void redirect_variable(struct plan *plan, const struct session *session, const char *entry)
{
    AUTO_FREE char *name = xstrdup(entry);
    AUTO_BUF struct buf value = {0};
    char *rest = name;

    strsep(&rest, "=");
    const char *separators = strcmp(name, "PATH") == 0 ? ":" : "";
    for (const char *part; (part = strsep(&rest, separators));) {
        AUTO_FREE char *moved =
            leads_to_stage(plan, name, part) ? layout_path(plan, session, part) : xstrdup(part);
        buf_add_string(&value, moved);
        buf_add_string(&value, rest ? ":" : "");
    }
    plan_set_env(plan, name, value.data ?: "");
}

struct outcome directory_run(struct plan *plan, const struct session *session, const sigset_t *mask)
{
    AUTO_FREE char *view = layout_path(plan, session, plan->project);
    AUTO_FREE char *ignore_file = layout_path(plan, session, GIT_IGNORE_PLACE);

    if (check_binds(plan) < 0)
        return (struct outcome){.status = STATUS_FAILED};
    plan_set_env(plan, "GIT_CONFIG_SYSTEM", GIT_CONFIG_PLACE);
    git_config_move_ignore(plan, ignore_file);
    VEC_EACH (const char *, entry, &plan->env)
        redirect_variable(plan, session, entry);
    log_warning("directory mode: the rest of the machine, the real project included, and the "
                "network stay reachable. Of the project, only the view goes to the session: %s",
                view);
    return staged_run(plan, session, mask);
}
