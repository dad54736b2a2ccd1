#include "sandbox/mode.h"

#include "base/alloc.h"
#include "base/log.h"
#include "sandbox/alternates.h"
#include "sandbox/directory.h"
#include "sandbox/layout.h"
#include "sandbox/none.h"
#include "sandbox/outer_git.h"
#include "sandbox/process.h"

void mode_tidy(void)
{
    stage_sweep();
}

struct outcome mode_run(struct plan *plan, const struct session *session, const sigset_t *mask)
{
    const struct outcome failed = {.status = STATUS_FAILED};

    switch (plan->mode) {
    case MODE_PROCESS:
        if (outer_git_plan(plan) < 0)
            return failed;
        alternates_warn(plan);
        return process_run(plan, session, mask);
    case MODE_DIRECTORY:
        return outer_git_plan(plan) < 0 ? failed : directory_run(plan, session, mask);
    case MODE_NONE:
        return none_run(plan, session, mask);
    case MODE_DOCKER:
        break;
    }
    log_error("this gym has no %s mode; choose --mode process or --mode directory",
              mode_name(plan->mode));
    return failed;
}

char *mode_path(const struct plan *plan, const struct session *session, const char *path)
{
    const struct mount *mount = plan_mount_holding(plan, path);

    if (plan->mode == MODE_PROCESS || !mount || !layout_moves(plan, mount))
        return xstrdup(path);
    AUTO_FREE char *stage = stage_locate(session);
    return xasprintf("%s/" LAYOUT_ROOT "%s", stage, path);
}
