/*
 * A run without namespaces, for the directory and none backends. Here init does what the kernel
 * does for a PID namespace: it ends what the command has left. If gym is killed, init also removes
 * the run directory.
 */
#include "lib/log.h"
#include "run/backend/internal.h"
#include "run/sandbox/channel.h"
#include "run/sandbox/proc_tree.h"
#include "run/spec/spec.h"

static void start_and_watch(const struct sandbox *sandbox, const struct no_namespaces_steps *steps,
                            struct monitor *monitor, struct rundir *rundir, const sigset_t *mask)
{
    int channel = monitor->inits_channel;
    pid_t init = cgroup_fork(&monitor->cgroup, 0);

    if (init == 0) {
        /* init leaves gym's process group at once, so that it survives a kill of that. */
        setpgid(0, 0);
        bool is_ready = init_begin(channel, rundir->fd) == 0 && become_subreaper() == 0 &&
                        steps->enter(sandbox, rundir, channel) == 0 &&
                        channel_ask(channel, MESSAGE_ROOTFS_READY);
        int status =
            is_ready ? init_run(&sandbox->spec, &steps->init, channel, mask) : STATUS_FAILED;
        proc_tree_kill();
        if (channel_is_closed(channel))
            rundir_remove(rundir);
        _exit(status);
    }
    if (init < 0)
        log_with_cause(init, "cannot start the command");
    else if (!monitor_watch(monitor, init))
        rundir_end_processes(rundir);
}

struct run_result run_without_namespaces(struct sandbox *sandbox,
                                         const struct no_namespaces_steps *steps,
                                         const sigset_t *mask)
{
    struct sandbox_spec *spec = &sandbox->spec;
    AUTO_FREE char *dir = rundir_locate(spec);
    AUTO_FREE char *view = sandbox_path(sandbox, spec->project);
    struct monitor monitor = monitor_for(sandbox);
    struct rundir rundir = {.fd = -1};

    monitor.view_path = view;
    spec_set_env(spec, RUNDIR_VARIABLE, dir);
    if (monitor_begin(&monitor) == 0 && rundir_create(spec, &rundir) == 0 &&
        (!steps->fill || steps->fill(sandbox, &rundir) == 0))
        start_and_watch(sandbox, steps, &monitor, &rundir, mask);
    rundir_unmount(&rundir);
    struct run_result result = monitor_end(&monitor);
    if (steps->tidy && !sandbox->join_group->others_remain)
        steps->tidy(sandbox);
    /* The session must stay, for the next gym command to save the run directory to. */
    result.view_failed |= !rundir_remove(&rundir);
    return result;
}
