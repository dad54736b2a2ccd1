#include "run/backend/none.h"

#include "lib/log.h"
#include "lib/str.h"
#include "run/backend/no_namespaces.h"

#include <string.h>

/* HOME, TMPDIR and the like: what the plan sets to lead into folders that this mode lacks. */
static bool names_scratch(const struct plan *plan, const char *entry)
{
    const char *value = strchr(entry, '=') + 1;
    const struct mount *mount = *value == '/' ? plan_mount_holding(plan, value) : NULL;

    return mount && starts_empty(mount) &&
           (strcmp(value, mount->target) == 0 || starts_with(entry, "XDG_"));
}

static void restore_environment(struct plan *plan)
{
    AUTO_STRINGS struct vec planned = plan->env;

    plan->env = (struct vec){0};
    plan_forward_env(plan, "*");
    plan_set_env(plan, "PWD", plan->start_dir);
    VEC_EACH (const char *, entry, &planned) {
        if (!names_scratch(plan, entry))
            plan_put_env(plan, entry);
    }
}

struct outcome none_run(struct plan *plan, const struct session *session, const sigset_t *mask)
{
    restore_environment(plan);
    log_warning("mode none: there is no view and no isolation. The command changes the real "
                "project, and reaches all that you can.");
    return staged_run(plan, session, mask);
}
