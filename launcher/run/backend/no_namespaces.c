#include "run/backend/no_namespaces.h"

#include "lib/log.h"
#include "run/backend/directory/fake_root.h"
#include "run/backend/directory/kept_rundir.h"
#include "run/backend/directory/rewrite_gitfiles.h"
#include "run/sandbox/channel.h"
#include "run/sandbox/init.h"
#include "run/sandbox/join_group.h"
#include "run/sandbox/monitor.h"
#include "run/sandbox/proc_tree.h"

static int run_on_stage(const struct supervisor *supervisor, const struct stage *stage,
                        const sigset_t *mask)
{
    const struct plan *plan = supervisor->plan;
    int channel = supervisor->inits_channel;
    AUTO_FREE char *start_dir = layout_path(plan, supervisor->session, plan->start_dir);

    if (init_begin(channel, stage->fd) < 0 || kin_adopt() < 0 ||
        layout_make(plan, supervisor->session, stage, channel) < 0 || views_enter(start_dir) < 0 ||
        git_pointers_redirect(plan, supervisor->session) < 0 ||
        !channel_ask(channel, MESSAGE_FURNISHED))
        return STATUS_FAILED;
    return init_run(plan, channel, mask);
}

static pid_t start_init(const struct supervisor *supervisor, struct stage *stage,
                        const sigset_t *mask)
{
    pid_t init = checked(fork());

    if (init != 0)
        return init < 0 ? fail_errno(init, "cannot start the command") : init;
    /* From the start, so that a kill of gym's process group leaves someone to clear up. */
    setpgid(0, 0);
    int status = run_on_stage(supervisor, stage, mask);
    kin_end();
    if (channel_is_closed(supervisor->inits_channel))
        stage_remove(stage);
    _exit(status);
}

struct outcome staged_run(struct plan *plan, const struct session *session, const sigset_t *mask)
{
    struct supervisor supervisor;
    struct stage stage = {.fd = -1};
    int r = supervisor_begin(&supervisor, plan, session);

    plan->host_network = true;
    if (r == 0)
        r = stage_create(session, &stage);
    if (r == 0 && plan->mode == MODE_DIRECTORY)
        r = kept_stage_fill(plan, session, &stage);
    if (r == 0)
        plan_set_env(plan, STAGE_VARIABLE, stage.dir);
    pid_t init = r < 0 ? r : start_init(&supervisor, &stage, mask);
    if (init > 0 && !supervisor_watch(&supervisor, init))
        stage_end_processes(&stage);
    stage_unmount(&stage);
    struct outcome outcome = supervisor_end(&supervisor);
    /* A command that has joined may have its logins mounted on those links. */
    if (!company_leave(plan->company))
        layout_withdraw(plan, session);
    /* The session must stay for the next gym command to save the stage to. */
    outcome.view_failed |= !stage_remove(&stage);
    return outcome;
}
