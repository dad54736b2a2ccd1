#include "run/backend/backend.h"

#include "run/backend/container/container.h"
#include "run/backend/directory/directory.h"
#include "run/backend/none.h"
#include "run/backend/process_backend.h"
#include "run/spec/alternates.h"
#include "run/spec/external_gitdir.h"
#include "run/spec/kept_dirs.h"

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
