#include "run/backend/no_namespaces.h"
#include "lib/log.h"
#include "lib/process.h"
#include "run/backend/directory/fake_root.h"
#include "run/backend/directory/kept_rundir.h"
#include "run/backend/directory/rewrite_gitfiles.h"
#include "run/sandbox/channel.h"
#include "run/sandbox/init.h"
#include "run/sandbox/join_group.h"
#include "run/sandbox/monitor.h"
#include "run/sandbox/proc_tree.h"

static int run_on_rundir(const struct monitor *monitor, const struct rundir *rundir,
                         const sigset_t *mask)
{
    const struct sandbox_spec *spec = monitor->spec;
    int channel = monitor->inits_channel;
    AUTO_FREE char *start_dir = fake_root_path(spec, monitor->session, spec->start_dir);

    if (init_begin(channel, rundir->fd) < 0 || become_subreaper() < 0 ||
        fake_root_make(spec, monitor->session, rundir, channel) < 0 ||
        enter_start_dir(start_dir) < 0 || rewrite_gitfiles(spec, monitor->session) < 0 ||
        !channel_ask(channel, MESSAGE_ROOTFS_READY))
        return STATUS_FAILED;
    return init_run(spec, channel, mask);
}

static pid_t start_init(const struct monitor *monitor, struct rundir *rundir, const sigset_t *mask)
{
    pid_t init = checked(fork());

    if (init != 0)
        return init < 0 ? fail_errno(init, "cannot start the command") : init;
    /* From the start, so that a kill of gym's process group leaves someone to clear up. */
    setpgid(0, 0);
    int status = run_on_rundir(monitor, rundir, mask);
    proc_tree_kill();
    if (channel_is_closed(monitor->inits_channel))
        rundir_remove(rundir);
    _exit(status);
}

struct run_result run_without_namespaces(struct sandbox_spec *spec, const struct session *session,
                                         const sigset_t *mask)
{
    struct monitor monitor;
    struct rundir rundir = {.fd = -1};
    int r = monitor_begin(&monitor, spec, session);

    spec->host_network = true;
    if (r == 0)
        r = rundir_create(session, &rundir);
    if (r == 0 && spec->mode == MODE_DIRECTORY)
        r = kept_rundir_fill(spec, session, &rundir);
    if (r == 0)
        spec_set_env(spec, RUNDIR_VARIABLE, rundir.dir);
    pid_t init = r < 0 ? r : start_init(&monitor, &rundir, mask);
    if (init > 0 && !monitor_watch(&monitor, init))
        rundir_end_processes(&rundir);
    rundir_unmount(&rundir);
    struct run_result result = monitor_end(&monitor);
    /* A command that has joined may have its logins mounted on those links. */
    if (!join_group_leave(spec->join_group))
        fake_root_withdraw(spec, session);
    /* The session must stay for the next gym command to save the run directory to. */
    result.view_failed |= !rundir_remove(&rundir);
    return result;
}
