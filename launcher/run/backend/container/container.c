#include "run/backend/container/container.h"

#include "config/settings.h"
#include "lib/alloc.h"
#include "lib/env.h"
#include "lib/file.h"
#include "lib/log.h"
#include "lib/path.h"
#include "lib/process.h"
#include "lib/quote.h"
#include "run/backend/container/engine.h"
#include "run/backend/internal.h"
#include "run/sandbox/channel.h"
#include "run/sandbox/init.h"
#include "run/sandbox/monitor.h"
#include "run/sandbox/mountpoints.h"
#include "run/sandbox/streams.h"

#include <string.h>
#include <sys/prctl.h>

#define INIT_NAME "gym-container-init"
#define FUSE_CONF "/etc/fuse.conf"
#define ALLOW_OTHER "user_allow_other"

/* Reads FUSE_CONF as fusermount3 does. Where only root may read the file, the mount will tell. */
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

static int prepare(struct sandbox *sandbox, const struct settings *settings)
{
    struct engine *engine = xzalloc(sizeof *engine);

    sandbox->state = engine;
    return engine_choose(settings->image, engine, &sandbox->spec);
}

static void release(struct sandbox *sandbox)
{
    engine_clear(sandbox->state);
    free(sandbox->state);
}

static char *check(const struct settings *settings)
{
    AUTO_SPEC struct sandbox_spec spec = {0};
    AUTO(engine_clear) struct engine engine = {0};
    AUTO_FREE char *image = quote_name(settings->image);

    if (engine_choose(settings->image, &engine, &spec) < 0)
        return NULL;
    return xasprintf("%s%s, with the image %s", engine.rootless ? "rootless " : "",
                     engine_name(&engine), image);
}

static bool has_cgroup(const struct settings *settings)
{
    AUTO_SPEC struct sandbox_spec spec = {0};
    AUTO(engine_clear) struct engine engine = {0};

    return engine_choose(settings->image, &engine, &spec) == 0 &&
           cgroup_serves_engine(engine.rootless);
}

/* Adds to the spec what gym needs for itself in the container, and makes the engine's arguments. */
static int describe_container(struct container *container, struct sandbox_spec *spec)
{
    AUTO_FREE char *gym = NULL;
    AUTO_FREE char *rundirs = path_dirname(container->rundir.dir);
    AUTO_FREE char *socket = path_join(container->rundir.dir, MONITOR_SOCKET);
    AUTO_FREE char *input = stdin_locate();
    AUTO_OWNED struct strvec entrypoint = {0};
    AUTO_MOUNTS struct mount_vec volumes = {0};
    int r = program_own(&gym);

    if (r < 0)
        return r;
    container->name = xasprintf("gym-%s-%d", path_basename(container->rundir.dir), getpid());
    spec_hide(spec, rundirs);
    host_binary_add(spec, gym, INIT_NAME, &entrypoint);
    spec_mount(spec, MOUNT_BIND_RO, socket, BOOTSTRAP_SOCKET);
    if (input)
        spec_mount(spec, MOUNT_BIND_RO, input, BOOTSTRAP_INPUT);
    r = volumes_make(container, &volumes);
    if (r < 0)
        return r;
    return engine_args_make(container, &volumes, &entrypoint);
}

static void start_and_watch(struct container *container, struct monitor *monitor)
{
    int channel = monitor->inits_channel;
    pid_t pid = checked(fork());

    if (pid == 0) {
        /* The container monitor leaves gym's process group at once, to survive a kill of that. */
        setpgid(0, 0);
        if (init_begin(channel, container->rundir.fd) < 0)
            _exit(STATUS_FAILED);
        prctl(PR_SET_NAME, "gym-monitor");
        int status = container_monitor_run(container, channel);
        if (channel_is_closed(channel))
            rundir_remove(&container->rundir);
        _exit(status);
    }
    if (pid < 0)
        log_with_cause(pid, "cannot start the container");
    else if (!monitor_watch(monitor, pid))
        rundir_end_processes(&container->rundir);
}

static struct run_result run(struct sandbox *sandbox, const sigset_t *mask)
{
    struct sandbox_spec *spec = &sandbox->spec;
    struct container container = {
        .sandbox = sandbox, .spec = spec, .engine = sandbox->state, .mask = mask, .rundir.fd = -1};
    struct monitor monitor = monitor_for(sandbox);

    if (complete_own_root(spec) < 0 || check_engine(container.engine) < 0)
        return RUN_FAILED;
    AUTO_JSON json_t *mountpoints = mountpoints_note(spec, sandbox->session);
    /* There is no view_path to warm up, because the views may be in Podman's namespaces. */
    monitor.views.user_is_root = engine_has_own_mounts(container.engine);
    if (monitor_begin(&monitor) == 0 && rundir_create(spec, &container.rundir) == 0) {
        if (describe_container(&container, spec) == 0)
            start_and_watch(&container, &monitor);
        volumes_unmount_views(&container);
    }
    struct run_result result = monitor_end(&monitor);
    mountpoints_drop(sandbox->session, mountpoints);
    rundir_remove(&container.rundir);
    vec_free_items(&container.args);
    free(container.name);
    return result;
}

static void stop_leftovers(const struct rundir *rundir)
{
    engine_remove_saved(rundir->fd);
}

const struct backend CONTAINER_BACKEND = {
    .name = "docker",
    .caps = {.has_view = true, .own_root = true, .own_network = true, .has_image = true},
    .prepare = prepare,
    .add_program = host_binary_add_at,
    .run = run,
    .release = release,
    .stop_leftovers = stop_leftovers,
    .init_name = INIT_NAME,
    .init_main = container_init_main,
    .requirement = "Podman or Docker, with the image",
    .check = check,
    .has_cgroup = has_cgroup,
};
