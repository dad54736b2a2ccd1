#include "modes/mode.h"

#include "modes/directory.h"
#include "modes/docker.h"
#include "modes/none.h"
#include "modes/process.h"
#include "plan/alternates.h"
#include "plan/kept.h"
#include "plan/outer_git.h"

struct outcome mode_run(struct plan *plan, const struct session *session, const sigset_t *mask)
{
    const struct outcome failed = {.status = STATUS_FAILED};

    switch (plan->mode) {
    case MODE_PROCESS:
    case MODE_DOCKER:
        if (outer_git_plan(plan) < 0)
            return failed;
        plan_kept(plan);
        alternates_warn(plan);
        return (plan->mode == MODE_DOCKER ? docker_run : process_run)(plan, session, mask);
    case MODE_DIRECTORY:
        return outer_git_plan(plan) < 0 ? failed : directory_run(plan, session, mask);
    case MODE_NONE:
        return none_run(plan, session, mask);
    }
    return failed;
}
