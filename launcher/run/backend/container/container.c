#include "run/backend/container/container.h"
#include "lib/alloc.h"
#include "lib/env.h"
#include "lib/file.h"
#include "lib/log.h"
#include "lib/path.h"
#include "lib/process.h"
#include "run/backend/container/bootstrap.h"
#include "run/backend/container/container_init.h"
#include "run/backend/container/container_monitor.h"
#include "run/backend/container/engine.h"
#include "run/backend/container/engine_args.h"
#include "run/backend/container/volumes.h"
#include "run/sandbox/channel.h"
#include "run/sandbox/init.h"
#include "run/sandbox/monitor.h"
#include "run/sandbox/mountpoints.h"
#include "run/sandbox/stdin_ro.h"
#include <string.h>
#include <sys/prctl.h>

#define FUSE_CONF "/etc/fuse.conf"
#define ALLOW_OTHER "user_allow_other"

/* As fusermount3 reads it. Where only root may read the file, the mount will tell. */
static bool may_allow_others(void)
{
    AUTO_BUF struct buf text = {0};
    int r = read_path(FUSE_CONF, SIZE_MAX, &text);

    if (r < 0)
        return r != -ENOENT;
    for (char *rest = text.data, *line; (line = strsep(&rest, "\n")) && rest;) {
        char *word = strtok_r(strsep(&line, "#"), " \t\r", &line);
        if (word && strcmp(word, ALLOW_OTHER) == 0)
            return true;
    }
    return false;
}

static int check_engine(const struct engine *engine)
{
    if (!engine_is_rootful(engine) || may_allow_others())
        return 0;
    return fail(-EPERM, "Docker's engine runs as root, and may enter your view only with "
                        "`" ALLOW_OTHER "` in " FUSE_CONF ". This adds it:\n"
                        "  echo " ALLOW_OTHER " | sudo tee -a " FUSE_CONF "\n"
                        "Podman and --mode process do without.");
}

/* Adds what gym needs for itself in there, and appends the words that start the first process. */
static int spec_own_parts(struct sandbox_spec *spec, const struct rundir *rundir,
                          struct strvec *entry)
{
    AUTO_FREE char *gym = NULL;
    AUTO_FREE char *stages = path_dirname(rundir->dir);
    AUTO_FREE char *socket = path_join(rundir->dir, CONTAINER_MONITOR_SOCKET);
    AUTO_FREE char *input = stdin_locate();
    int r = program_own(&gym);

    if (r < 0)
        return r;
    spec_hide(spec, stages);
    host_binary_add(spec, gym, CONTAINER_INIT, entry);
    spec_mount(spec, MOUNT_BIND_RO, socket, BOOTSTRAP_SOCKET);
    if (input)
        spec_mount(spec, MOUNT_BIND_RO, input, BOOTSTRAP_INPUT);
    return 0;
}

static int prepare(struct sandbox_spec *spec, const struct rundir *rundir, const char *name,
                   struct strvec *args)
{
    AUTO_OWNED struct strvec entry = {0};
    AUTO_VOLUMES struct volume_vec volumes = {0};
    int r = spec_own_parts(spec, rundir, &entry);

    if (r == 0)
        r = volumes_make(spec, rundir, &volumes);
    return r < 0 ? r : engine_run_args(spec, name, &volumes, &entry, args);
}

static pid_t start_container_monitor(const struct container_monitor_args *monitor_args,
                                     struct rundir *rundir, int channel)
{
    pid_t container_monitor = checked(fork());

    if (container_monitor != 0)
        return container_monitor < 0 ? fail_errno(container_monitor, "cannot start the container")
                                     : container_monitor;
    /* From the start, so that a kill of gym's process group leaves someone to clear up. */
    setpgid(0, 0);
    if (init_begin(channel, rundir->fd) < 0)
        _exit(STATUS_FAILED);
    prctl(PR_SET_NAME, "gym-steward");
    int status = container_monitor_run(monitor_args, channel);
    if (channel_is_closed(channel))
        rundir_remove(rundir);
    _exit(status);
}

static void run_on_rundir(struct sandbox_spec *spec, struct monitor *monitor, struct rundir *rundir,
                          const sigset_t *mask)
{
    AUTO_FREE char *name = xasprintf("gym-%s-%d", path_basename(rundir->dir), getpid());
    AUTO_OWNED struct strvec args = {0};
    const struct container_monitor_args monitor_args = {spec, monitor->session, rundir, name, &args,
                                                        mask};
    int r = prepare(spec, rundir, name, &args);
    pid_t container_monitor =
        r < 0 ? r : start_container_monitor(&monitor_args, rundir, monitor->inits_channel);

    if (container_monitor > 0 && !monitor_watch(monitor, container_monitor))
        rundir_end_processes(rundir);
    volumes_unmount_views(spec, rundir);
}

struct run_result container_run(struct sandbox_spec *spec, const struct session *session,
                                const sigset_t *mask)
{
    struct monitor monitor;
    struct rundir rundir = {.fd = -1};
    struct session amendable = *session;

    if (check_engine(&spec->engine) < 0)
        return (struct run_result){.status = STATUS_FAILED};
    if (!spec->host_network)
        spec_add_proxy(spec);
    AUTO_JSON json_t *placeholders = mountpoints_note(spec, &amendable);
    if (monitor_begin(&monitor, spec, session) == 0 && rundir_create(session, &rundir) == 0)
        run_on_rundir(spec, &monitor, &rundir, mask);
    struct run_result result = monitor_end(&monitor);
    mountpoints_drop(&amendable, placeholders);
    rundir_remove(&rundir);
    return result;
}
