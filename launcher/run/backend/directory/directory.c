#include "run/backend/directory/directory.h"
#include "lib/alloc.h"
#include "lib/buf.h"
#include "lib/log.h"
#include "lib/process.h"
#include "lib/str.h"
#include "run/backend/directory/fake_root.h"
#include "run/backend/no_namespaces.h"
#include "run/spec/git_config.h"
#include <string.h>

static int check_binds(const struct sandbox_spec *spec)
{
    VEC_EACH (const struct mount *, mount, &spec->mounts) {
        const struct mount *outer = spec_mount_around(spec, mount);
        if (mount->kind == MOUNT_BIND_RW && outer && outer->kind == MOUNT_OVERLAY)
            return fail(-EINVAL,
                        "directory mode would lose what is written to %s; bind all of %s, or use "
                        "--mode process",
                        mount->target, outer->target);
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
static bool leads_to_rundir(const struct sandbox_spec *spec, const char *name, const char *path)
{
    const struct mount *mount = *path == '/' ? spec_mount_holding(spec, path) : NULL;

    return mount &&
           (!starts_empty(mount) || strcmp(path, mount->target) == 0 || starts_with(name, "XDG_"));
}

static void redirect_variable(struct sandbox_spec *spec, const struct session *session,
                              const char *entry)
{
    AUTO_FREE char *name = xstrdup(entry);
    AUTO_BUF struct buf value = {0};
    char *rest = name;

    strsep(&rest, "=");
    const char *separators = strcmp(name, "PATH") == 0 ? ":" : "";
    for (const char *part; (part = strsep(&rest, separators));) {
        AUTO_FREE char *moved =
            leads_to_rundir(spec, name, part) ? fake_root_path(spec, session, part) : xstrdup(part);
        buf_add_string(&value, moved);
        buf_add_string(&value, rest ? ":" : "");
    }
    spec_set_env(spec, name, value.data ?: "");
}

struct run_result directory_run(struct sandbox_spec *spec, const struct session *session,
                                const sigset_t *mask)
{
    AUTO_FREE char *view = fake_root_path(spec, session, spec->project);
    AUTO_FREE char *ignore_file = fake_root_path(spec, session, GIT_IGNORE_PLACE);

    if (check_binds(spec) < 0)
        return (struct run_result){.status = STATUS_FAILED};
    spec_set_env(spec, "GIT_CONFIG_SYSTEM", GIT_CONFIG_PLACE);
    git_config_move_ignore(spec, ignore_file);
    VEC_EACH (const char *, entry, &spec->env)
        redirect_variable(spec, session, entry);
    log_warning("directory mode: the rest of the machine, the real project included, and the "
                "network stay reachable. Of the project, only the view goes to the session: %s",
                view);
    return run_without_namespaces(spec, session, mask);
}
