/*
 * The engine's command line. Any user of the machine can read it, so it holds paths and no more:
 * the command and its environment go through bootstrap.c.
 */
#include "lib/alloc.h"
#include "lib/buf.h"
#include "lib/log.h"
#include "lib/process.h"
#include "lib/quote.h"
#include "run/backend/container/container.h"
#include "run/sandbox/cgroup.h"
#include "run/spec/spec.h"

#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

enum {
    OWN_TASKS = 3,                /* gym's, in the container */
    MIN_ENGINE_MEMORY = 32 << 20, /* the runtime needs it to start */
    MAX_ENGINE_TASKS = 4 << 20,
};

static const char *const FOR_BOTH[] = {
    "run",
    "--rm",
    "--pull=never",
    "--read-only",
    "--cap-drop=ALL",
    /* SELinux would deny the view, and relabelling is no way out: it changes the user's files. */
    "--security-opt=label=disable",
    "--ipc=private",
    "--init=false",
    "--no-healthcheck",
    "--log-driver=none",
    "--workdir=/",
    NULL,
};

static const char *const FOR_PODMAN[] = {
    "--pid=private",
    "--uts=private",
    "--http-proxy=false",
    "--image-volume=ignore",
    /* Else, under a systemd service, the container gets a way to that service's manager. */
    "--sdnotify=ignore",
    NULL,
};

/* Else the client copies the proxies of ~/.docker/config.json, with their passwords, into these. */
static const char *const FOR_DOCKER[] = {
    "--env=HTTP_PROXY=",
    "--env=HTTPS_PROXY=",
    "--env=FTP_PROXY=",
    "--env=ALL_PROXY=",
    "--env=NO_PROXY=",
    "--env=http_proxy=",
    "--env=https_proxy=",
    "--env=ftp_proxy=",
    "--env=all_proxy=",
    "--env=no_proxy=",
    NULL,
};

/* Both engines read the value of --mount as a line of CSV. */
static char *csv_field(const char *key, const char *value)
{
    AUTO_BUF struct buf text = {0};

    buf_printf(&text, "\"%s=", key);
    for (; *value; value++) {
        if (*value == '"')
            buf_add_char(&text, '"');
        buf_add_char(&text, *value);
    }
    buf_add_char(&text, '"');
    return buf_take(&text);
}

/* Docker has no option against devices, and leaves them to its cgroup. */
static void push_bind(const struct engine *engine, const struct mount *volume, struct strvec *args)
{
    AUTO_FREE char *source = csv_field("source", volume->source);
    AUTO_FREE char *target = csv_field("target", volume->target);

    vec_push(args, xasprintf("--mount=type=bind,%s,%s%s%s", source, target,
                             volume->kind == MOUNT_BIND_RO ? ",readonly" : "",
                             engine->kind == ENGINE_PODMAN ? ",nosuid,nodev" : ""));
}

/* Docker's --mount can give a tmpfs no owner, and its --tmpfs ends the path at a colon. */
static void push_tmpfs(const struct engine *engine, const struct sandbox_spec *spec,
                       const char *path, struct strvec *args)
{
    AUTO_FREE char *target = csv_field("target", path);

    if (engine->kind == ENGINE_DOCKER && !strchr(path, ':'))
        vec_push(args, xasprintf("--tmpfs=%s:exec,mode=700,uid=%u,gid=%u,size=%" PRIu64, path,
                                 spec->uid, spec->gid, spec->tmpfs_size));
    else
        vec_push(args,
                 xasprintf("--mount=type=tmpfs,%s,tmpfs-size=%" PRIu64 ",%s", target,
                           spec->tmpfs_size,
                           engine->kind == ENGINE_DOCKER ? "tmpfs-mode=1777"
                                                         : "tmpfs-mode=700,U=true,notmpcopyup"));
}

/* An engine keeps paths in JSON, and its reader of CSV drops a return before a newline. */
static int check_path(const char *path)
{
    const char *rest = path;

    for (size_t length; *rest && (length = utf8_length(rest, strlen(rest))) > 0;)
        rest += length;
    if (!*rest && !strstr(path, "\r\n"))
        return 0;
    AUTO_FREE char *name = quote_name(path);
    return fail(-EILSEQ,
                "a container cannot mount %s, whose name is not plain UTF-8; rename it, "
                "or use --mode process",
                name);
}

/* An engine that cannot set a limit may refuse to start. init checks the limits in any case. */
static void push_limits(const struct engine *engine, struct resource_limits limits,
                        struct strvec *args)
{
    uint64_t memory = MAX(limits.memory, MIN_ENGINE_MEMORY);

    if (!cgroup_serves_engine(engine->rootless))
        return;
    if (limits.memory) {
        vec_push(args, xasprintf("--memory=%" PRIu64, memory));
        vec_push(args, xasprintf("--memory-swap=%" PRIu64, memory));
    }
    if (limits.processes && limits.processes < MAX_ENGINE_TASKS - OWN_TASKS)
        vec_push(args, xasprintf("--pids-limit=%" PRIu64, limits.processes + OWN_TASKS));
    else
        vec_push(args, xstrdup("--pids-limit=-1"));
}

int engine_args_make(struct container *container, const struct mount_vec *volumes,
                     const struct strvec *entrypoint)
{
    const struct sandbox_spec *spec = container->spec;
    const struct engine *engine = container->engine;
    struct strvec *args = &container->args;

    argv_add(args, FOR_BOTH);
    argv_add(args, engine->kind == ENGINE_PODMAN ? FOR_PODMAN : FOR_DOCKER);
    /*
     * With this, AppArmor lets the snap start nothing. init sets the same flag before the command.
     */
    if (!engine->is_snap)
        vec_push(args, xstrdup("--security-opt=no-new-privileges"));
    vec_push(args, xasprintf("--name=%s", container->name));
    vec_push(args, xstrdup("--hostname=" SANDBOX_HOSTNAME));
    vec_push(args, xasprintf("--network=%s", spec->host_network ? "host" : "none"));
    /* In a daemon's remapped namespace, the user's number would be someone else's. */
    vec_push(args, xasprintf("--userns=%s", engine_has_own_mounts(engine) ? "keep-id" : "host"));
    vec_push(args, xasprintf("--user=%u:%u", spec->uid, spec->gid));
    push_limits(engine, spec->resources, args);
    VEC_EACH (const struct mount *, volume, volumes) {
        if (check_path(volume->target) < 0 || (volume->source && check_path(volume->source) < 0))
            return -EILSEQ;
        if (volume->source)
            push_bind(engine, volume, args);
        else
            push_tmpfs(engine, spec, volume->target, args);
    }
    vec_push(args, xasprintf("--entrypoint=%s", entrypoint->items[0]));
    vec_push(args, xstrdup(engine->image));
    argv_add(args, WORDS_OF(entrypoint) + 1);
    return 0;
}
