#include "run/backend/process_backend.h"
#include "lib/path.h"
#include "lib/process.h"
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
static int live_inside(const struct sandbox_spec *spec, int channel, uid_t uid, gid_t gid,
                       const sigset_t *mask)
{
    /* If gym has died already, the channel tells. */
    prctl(PR_SET_PDEATHSIG, (unsigned long)SIGKILL);
    if (init_begin(channel, -1) < 0 || namespaces_setup(spec, uid, gid) < 0)
        return STATUS_FAILED;
    AUTO_CLOSE int input = stdin_protect();
    if (rootfs_enter(spec, channel) < 0 || !channel_ask(channel, MESSAGE_ROOTFS_READY) ||
        drop_privileges() < 0)
        return STATUS_FAILED;
    int status = init_run(spec, channel, mask);
    stdin_catch_up(input);
    return status;
}

static pid_t start_init(struct monitor *monitor, const sigset_t *mask)
{
    const struct sandbox_spec *spec = monitor->spec;
    int channel = monitor->inits_channel;
    uid_t uid = geteuid();
    gid_t gid = getegid();
    pid_t init = spec->joins ? join_sandbox_fork(spec, monitor->channel) : namespaces_fork(spec);

    if (init != 0)
        return init;
    int status = live_inside(spec, channel, uid, gid, mask);
    close(channel);
    _exit(status);
}

/* The first command notes them for whichever is the last. */
static json_t *share_placeholders(const struct sandbox_spec *spec, struct session *session)
{
    json_t *shared_config = spec->join_group ? spec->join_group->shared_config : NULL;

    if (spec->joins)
        return json_incref(json_object_get(shared_config, "placeholders"));
    json_t *notes = mountpoints_note(spec, session);
    json_object_set(shared_config, "placeholders", notes);
    return notes;
}

/* They hold the views of runs in other modes. The cover needs a folder, even if none has begun. */
static void hide_stages(struct sandbox_spec *spec, const struct session *session)
{
    AUTO_FREE char *rundir = rundir_locate(session);
    AUTO_FREE char *stages = path_dirname(rundir);
    size_t count = spec->mounts.count;

    spec_hide(spec, stages);
    if (spec->mounts.count > count)
        mkdir(stages, 0700);
}

/* The kernel reports init's exit only after that of every other process in the sandbox. */
struct run_result process_run(struct sandbox_spec *spec, const struct session *session,
                              const sigset_t *mask)
{
    struct monitor monitor;
    struct session amendable = *session;
    AUTO_JSON json_t *placeholders = share_placeholders(spec, &amendable);

    spec->advice = " --mode directory needs no namespaces, but leaves the rest of the machine and "
                   "the network reachable.";
    hide_stages(spec, session);
    if (!spec->host_network)
        spec_add_proxy(spec);
    if (spec->joins && join_sandbox_mark_shared(spec) < 0)
        return (struct run_result){.status = STATUS_FAILED};
    int r = monitor_begin(&monitor, spec, session);
    if (r == 0)
        r = join_group_watch(spec->join_group, &monitor.views);
    pid_t init = r < 0 ? r : start_init(&monitor, mask);
    if (init > 0)
        monitor_watch(&monitor, init);
    struct run_result result = monitor_end(&monitor);
    amendable.lock_fd = session->lock_fd;
    if (!join_group_leave(spec->join_group))
        mountpoints_drop(&amendable, placeholders);
    return result;
}
