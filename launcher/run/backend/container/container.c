#include "run/backend/container/container.h"

#include "lib/alloc.h"
#include "lib/env.h"
#include "lib/file.h"
#include "lib/log.h"
#include "lib/path.h"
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
    if (!engine_is_stranger(engine) || may_allow_others())
        return 0;
    return fail(-EPERM, "Docker's engine runs as root, and may enter your view only with "
                        "`" ALLOW_OTHER "` in " FUSE_CONF ". This adds it:\n"
                        "  echo " ALLOW_OTHER " | sudo tee -a " FUSE_CONF "\n"
                        "Podman and --mode process do without.");
}

/* Adds what gym needs for itself in there, and appends the words that start the first process. */
static int plan_own_parts(struct plan *plan, const struct stage *stage, struct vec *entry)
{
    AUTO_FREE char *gym = NULL;
    AUTO_FREE char *stages = path_parent(stage->dir);
    AUTO_FREE char *socket = path_join(stage->dir, STEWARD_SOCKET);
    AUTO_FREE char *input = input_locate();
    int r = program_own(&gym);

    if (r < 0)
        return r;
    plan_hide(plan, stages);
    portable_plan(plan, gym, CONTAINER_INIT, entry);
    plan_mount(plan, MOUNT_READ_ONLY, socket, HANDOVER_SOCKET);
    if (input)
        plan_mount(plan, MOUNT_READ_ONLY, input, HANDOVER_INPUT);
    return 0;
}

static int prepare(struct plan *plan, const struct stage *stage, const char *name, struct vec *args)
{
    AUTO_STRINGS struct vec entry = {0};
    AUTO_VOLUMES struct vec volumes = {0};
    int r = plan_own_parts(plan, stage, &entry);

    if (r == 0)
        r = volumes_make(plan, stage, &volumes);
    return r < 0 ? r : container_command(plan, name, &volumes, &entry, args);
}

static pid_t start_steward(const struct commission *commission, struct stage *stage, int channel)
{
    pid_t steward = checked(fork());

    if (steward != 0)
        return steward < 0 ? fail_errno(steward, "cannot start the container") : steward;
    /* From the start, so that a kill of gym's process group leaves someone to clear up. */
    setpgid(0, 0);
    if (init_begin(channel, stage->fd) < 0)
        _exit(STATUS_FAILED);
    prctl(PR_SET_NAME, "gym-steward");
    int status = steward_run(commission, channel);
    if (channel_is_closed(channel))
        stage_remove(stage);
    _exit(status);
}

static void run_on_stage(struct plan *plan, struct supervisor *supervisor, struct stage *stage,
                         const sigset_t *mask)
{
    AUTO_FREE char *name = xasprintf("gym-%s-%d", path_name(stage->dir), getpid());
    AUTO_STRINGS struct vec args = {0};
    const struct commission commission = {plan, supervisor->session, stage, name, &args, mask};
    int r = prepare(plan, stage, name, &args);
    pid_t steward = r < 0 ? r : start_steward(&commission, stage, supervisor->inits_channel);

    if (steward > 0 && !supervisor_watch(supervisor, steward))
        stage_end_processes(stage);
    volumes_unmount_views(plan, stage);
}

struct outcome docker_run(struct plan *plan, const struct session *session, const sigset_t *mask)
{
    struct supervisor supervisor;
    struct stage stage = {.fd = -1};
    struct session amendable = *session;

    if (check_engine(&plan->engine) < 0)
        return (struct outcome){.status = STATUS_FAILED};
    if (!plan->host_network)
        plan_proxy(plan);
    AUTO_JSON json_t *placeholders = placeholders_note(plan, &amendable);
    if (supervisor_begin(&supervisor, plan, session) == 0 && stage_create(session, &stage) == 0)
        run_on_stage(plan, &supervisor, &stage, mask);
    struct outcome outcome = supervisor_end(&supervisor);
    placeholders_drop(&amendable, placeholders);
    stage_remove(&stage);
    return outcome;
}
