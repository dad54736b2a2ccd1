#include "run/backend/none.h"

#include "lib/log.h"
#include "lib/str.h"
#include "run/backend/no_namespaces.h"

#include <string.h>

/* HOME, TMPDIR and the like: what the spec sets to lead into folders that this mode lacks. */
static bool names_scratch(const struct sandbox_spec *spec, const char *entry)
{
    const char *value = strchr(entry, '=') + 1;
    const struct mount *mount = *value == '/' ? spec_mount_holding(spec, value) : NULL;

    return mount && starts_empty(mount) &&
           (strcmp(value, mount->target) == 0 || starts_with(entry, "XDG_"));
}

static void restore_environment(struct sandbox_spec *spec)
{
    AUTO_OWNED struct strvec planned = spec->env;

    spec->env = (struct strvec){0};
    spec_forward_env(spec, "*");
    spec_set_env(spec, "PWD", spec->start_dir);
    VEC_EACH (const char *, entry, &planned) {
        if (!names_scratch(spec, entry))
            spec_put_env(spec, entry);
    }
}

struct run_result none_run(struct sandbox_spec *spec, const struct session *session,
                           const sigset_t *mask)
{
    restore_environment(spec);
    log_warning("mode none: there is no view and no isolation. The command changes the real "
                "project, and reaches all that you can.");
    return run_without_namespaces(spec, session, mask);
}
