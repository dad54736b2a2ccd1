/* The process backend: new namespaces, with a root of their own (isolation.h). */
#include "lib/path.h"
#include "run/backend/internal.h"
#include "run/sandbox/channel.h"
#include "run/sandbox/isolation.h"
#include "run/sandbox/join/join_sandbox.h"
#include "run/sandbox/mountpoints.h"
#include "run/sandbox/streams.h"
#include "run/spec/spec.h"

#include <sys/prctl.h>
#include <sys/stat.h>

static const struct init_options INIT = {
    .has_pid_namespace = true,
    .has_user_namespace = true,
    .not_found_hint =
        " in the sandbox, which shows only the project, the system's programs and your "
        "toolchains; --bind-ro DIR lets more in",
};

/* The sandbox's first process. Returns the status to exit with. */
static int run_init(const struct sandbox_spec *spec, int channel, const sigset_t *mask)
{
    /* If gym has died already, the channel tells. */
    prctl(PR_SET_PDEATHSIG, (unsigned long)SIGKILL);
    if (init_begin(channel, -1) < 0 || namespaces_setup(spec) < 0)
        return STATUS_FAILED;
    AUTO_CLOSE int input = stdin_protect();
    if (rootfs_enter(spec, channel) < 0 || !channel_ask(channel, MESSAGE_ROOTFS_READY) ||
        drop_privileges() < 0)
        return STATUS_FAILED;
    int status = init_run(spec, &INIT, channel, mask);
    stdin_catch_up(input);
    return status;
}

/* The kernel reports init's exit only after that of every other process in the sandbox. */
static void start_and_watch(struct monitor *monitor, const sigset_t *mask)
{
    const struct sandbox_spec *spec = monitor->spec;
    pid_t init = spec->joins_sandbox ? join_sandbox_fork(monitor->join_group, spec,
                                                         &monitor->cgroup, monitor->channel)
                                     : namespaces_fork(spec, &monitor->cgroup);

    if (init == 0) {
        int status = run_init(spec, monitor->inits_channel, mask);
        close(monitor->inits_channel);
        _exit(status);
    }
    if (init > 0)
        monitor_watch(monitor, init);
}

/* The first command notes the mount points that it makes in the view, and the last drops them. */
static json_t *share_mountpoint_notes(struct sandbox *sandbox)
{
    json_t *shared_config = sandbox->join_group->shared_config;

    if (joins_sandbox(sandbox->join_group))
        return json_incref(json_object_get(shared_config, "placeholders"));
    json_t *notes = mountpoints_note(&sandbox->spec, sandbox->session);
    json_object_set(shared_config, "placeholders", notes);
    return notes;
}

/* Run directories hold other sessions' views. Only a directory that exists can be hidden. */
static void hide_rundirs(struct sandbox_spec *spec)
{
    AUTO_FREE char *rundir = rundir_locate(spec);
    AUTO_FREE char *parent = path_dirname(rundir);
    size_t count = spec->mounts.count;

    spec_hide(spec, parent);
    if (spec->mounts.count > count)
        mkdir(parent, 0700);
}

struct run_result run_in_namespaces(struct sandbox *sandbox, const struct companion *companion,
                                    const sigset_t *mask)
{
    struct sandbox_spec *spec = &sandbox->spec;
    struct monitor monitor = monitor_for(sandbox);

    spec->advice = " --mode directory needs no namespaces, but leaves the rest of the machine and "
                   "the network reachable.";
    if (complete_own_root(spec) < 0)
        return RUN_FAILED;
    AUTO_JSON json_t *mountpoints = share_mountpoint_notes(sandbox);
    hide_rundirs(spec);
    if (join_sandbox_prepare(sandbox->join_group, spec) < 0)
        return RUN_FAILED;
    monitor.view_path = spec->project;
    monitor.companion = companion;
    if (monitor_begin(&monitor) == 0)
        start_and_watch(&monitor, mask);
    struct run_result result = monitor_end(&monitor);
    if (!sandbox->join_group->others_remain)
        mountpoints_drop(sandbox->session, mountpoints);
    return result;
}

static struct run_result run(struct sandbox *sandbox, const sigset_t *mask)
{
    return run_in_namespaces(sandbox, NULL, mask);
}

const struct backend PROCESS_BACKEND = {
    .name = "process",
    .caps = {.has_view = true,
             .own_root = true,
             .own_network = true,
             .joinable = true,
             .can_join = true},
    .run = run,
    .needs_namespaces = true,
};
