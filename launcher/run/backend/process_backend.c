#include "run/backend/process_backend.h"

#include "lib/path.h"
#include "run/sandbox/channel.h"
#include "run/sandbox/init.h"
#include "run/sandbox/join_group.h"
#include "run/sandbox/join_sandbox.h"
#include "run/sandbox/monitor.h"
#include "run/sandbox/mountpoints.h"
#include "run/sandbox/namespaces.h"
#include "run/sandbox/rootfs.h"
#include "run/sandbox/rundir.h"
#include "run/sandbox/stdin_ro.h"

#include <sys/prctl.h>
#include <sys/stat.h>

/* The whole life of the sandbox's first process. Returns the status to exit with. */
static int live_inside(const struct plan *plan, int channel, uid_t uid, gid_t gid,
                       const sigset_t *mask)
{
    /* If gym has died already, the channel tells. */
    prctl(PR_SET_PDEATHSIG, (unsigned long)SIGKILL);
    if (init_begin(channel, -1) < 0 || confine_furnish(plan, uid, gid) < 0)
        return STATUS_FAILED;
    AUTO_CLOSE int input = input_protect();
    if (root_enter(plan, channel) < 0 || !channel_ask(channel, MESSAGE_FURNISHED) ||
        confine_seal() < 0)
        return STATUS_FAILED;
    int status = init_run(plan, channel, mask);
    input_catch_up(input);
    return status;
}

static pid_t start_init(struct supervisor *supervisor, const sigset_t *mask)
{
    const struct plan *plan = supervisor->plan;
    int channel = supervisor->inits_channel;
    uid_t uid = geteuid();
    gid_t gid = getegid();
    pid_t init = plan->joins ? guest_fork(plan, supervisor->channel) : confine_fork(plan);

    if (init != 0)
        return init;
    int status = live_inside(plan, channel, uid, gid, mask);
    close(channel);
    _exit(status);
}

/* The first command notes them for whichever is the last. */
static json_t *share_placeholders(const struct plan *plan, struct session *session)
{
    json_t *terms = plan->company ? plan->company->terms : NULL;

    if (plan->joins)
        return json_incref(json_object_get(terms, "placeholders"));
    json_t *notes = placeholders_note(plan, session);
    json_object_set(terms, "placeholders", notes);
    return notes;
}

/* They hold the views of runs in other modes. The cover needs a folder, even if none has begun. */
static void hide_stages(struct plan *plan, const struct session *session)
{
    AUTO_FREE char *stage = stage_locate(session);
    AUTO_FREE char *stages = path_parent(stage);
    size_t count = plan->mounts.count;

    plan_hide(plan, stages);
    if (plan->mounts.count > count)
        mkdir(stages, 0700);
}

/* The kernel reports init's exit only after that of every other process in the sandbox. */
struct outcome process_run(struct plan *plan, const struct session *session, const sigset_t *mask)
{
    struct supervisor supervisor;
    struct session amendable = *session;
    AUTO_JSON json_t *placeholders = share_placeholders(plan, &amendable);

    plan->advice = " --mode directory needs no namespaces, but leaves the rest of the machine and "
                   "the network reachable.";
    hide_stages(plan, session);
    if (!plan->host_network)
        plan_proxy(plan);
    if (plan->joins && guest_plan(plan) < 0)
        return (struct outcome){.status = STATUS_FAILED};
    int r = supervisor_begin(&supervisor, plan, session);
    if (r == 0)
        r = company_watch(plan->company, &supervisor.views);
    pid_t init = r < 0 ? r : start_init(&supervisor, mask);
    if (init > 0)
        supervisor_watch(&supervisor, init);
    struct outcome outcome = supervisor_end(&supervisor);
    amendable.lock_fd = session->lock_fd;
    if (!company_leave(plan->company))
        placeholders_drop(&amendable, placeholders);
    return outcome;
}
