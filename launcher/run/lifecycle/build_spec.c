/* Puts a run's spec together from its parts. */
#include "config/settings.h"
#include "lib/alloc.h"
#include "lib/log.h"
#include "lib/path.h"
#include "run/lifecycle/steps.h"
#include "run/net/net_policy.h"
#include "run/spec/parts.h"
#include "session/attempt.h"

/* The user's own spelling of the start directory, symlinks and all, works inside too. */
static void add_spelling(struct sandbox_spec *spec, const char *dir)
{
    const char *here = getenv("PWD");
    AUTO_FREE char *spelled = *dir == '/' || !here ? xstrdup(dir) : path_join(here, dir);

    if (*spelled == '/')
        spec_copy_symlinks(spec, spelled);
}

/* A command that is tried several times can tell by this which attempt it is. */
static void add_attempt_number(const struct session *session, struct sandbox_spec *spec)
{
    unsigned number = attempt_number(session);
    AUTO_FREE char *text = xasprintf("%u", number);

    if (number > 0)
        spec_set_env(spec, "GYM_ATTEMPT", text);
}

static void add_files(const struct run *run, struct sandbox_spec *spec)
{
    bool shows_host = run->settings.allow_outside_sandbox;

    spec_add_system(spec);
    spec_add_home(spec);
    spec_add_environment(spec);
    spec_add_git_config(spec);
    spec_add_certificates(spec);
    if (shows_host && spec->caps.has_image)
        log_warning("allow_outside_sandbox has no effect in a container; --bind-ro lets more in");
    else if (shows_host && spec->caps.own_root)
        spec_add_host_root(spec);
    spec_add_tools(spec, &run->settings, run->agent_program ?: vec_at(&run->options.command, 0));
    spec_add_view(spec);
    add_spelling(spec, run->options.dir);
}

/* A mirror that the sandbox could have named must not become an allowed host. */
static void load_presets(struct sandbox_spec *spec)
{
    AUTO_OWNED struct strvec writable = {0};

    vec_push(&writable, xstrdup(spec->project));
    VEC_EACH (const struct mount *, mount, &spec->mounts) {
        if (mount->kind == MOUNT_BIND_RW)
            vec_push(&writable, xstrdup(mount->source));
    }
    presets_load(&writable, &spec->net.presets);
    spec_add_npm_tokens(spec, &writable);
}

/*
 * --no-network overrules the hosts of the settings too, so then they are only checked. The gateway
 * adds those that the session was given after that option.
 */
static int add_hosts(const struct run *run, struct net_policy *net)
{
    AUTO_NET_POLICY struct net_policy unused = {0};

    VEC_EACH (const struct setting *, host, &run->settings.allow_hosts) {
        int r = net_policy_allow(net->closed ? &unused : net, host->origin, host->value);
        if (r < 0)
            return r;
    }
    return 0;
}

/* The first command of a running session has published the ports that the session remembers. */
static int add_published(const struct run *run, struct net_policy *net)
{
    int r = 0;

    VEC_EACH (const char *, ports, &run->options.published)
        r = r ?: net_policy_publish(net, ports, false);
    VEC_EACH (const struct remembered *, option, &run->recalled) {
        if (remembered_is(option, "--publish") && !run->join_group.has_joined)
            r = r ?: net_policy_publish(net, option->value, true);
    }
    return r;
}

static int add_command(const struct run *run, struct sandbox *sandbox, struct agent_run *agent)
{
    if (run->agent_program)
        return agent_run_prepare(agent);
    strvec_push_copies(&sandbox->spec.argv, &run->options.command);
    /* In a cloud, gymsh opens a shell where it is given no command. */
    if (run->shell && !sandbox->spec.caps.is_remote)
        add_interactive_shell(run, sandbox);
    return 0;
}

/* The default limit for the project's files is too small for the caches in HOME. */
static uint64_t kept_size(const struct session *session)
{
    return session->limits.has_allowance ? limits_allowance(session->dir_fd, 0)
                                         : session->limits.max[LIMIT_DISK];
}

/* Nothing frees a file when its writer is killed, so one directory must not take all the memory. */
static uint64_t tmpfs_size(const struct settings *settings)
{
    uint64_t half = settings->max_memory / 2;

    return half > 0 && (settings->tmp_size == 0 || half < settings->tmp_size) ? half
                                                                              : settings->tmp_size;
}

int build_spec(const struct run *run, struct sandbox *sandbox, struct agent_run *agent)
{
    const struct settings *settings = &run->settings;
    struct sandbox_spec *spec = &sandbox->spec;

    *spec = (struct sandbox_spec){
        .project = run->project,
        .start_dir = run->start_dir,
        .session_dir = run->session->dir,
        .host_network =
            settings->network == NETWORK_OPEN || !backend_of(settings)->caps.own_network,
        .read_only = !settings->write_enabled,
        .net.closed = settings->network == NETWORK_CLOSED,
        .timeout_ms = settings->timeout_ms,
        .resources = {settings->max_memory, settings->max_processes},
        .tmpfs_size = tmpfs_size(settings),
        .kept_size = kept_size(run->session),
        .quiet = run->options.quiet,
    };
    int r = sandbox_prepare(sandbox, settings);
    if (r < 0)
        return r;
    add_files(run, spec);
    add_attempt_number(run->session, spec);
    if (add_published(run, &spec->net) < 0 || add_command(run, sandbox, agent) < 0 ||
        spec_add_user_env(spec, settings) < 0 || spec_add_secret_variables(spec, settings) < 0)
        return -EINVAL;
    if (spec->caps.is_remote)
        choose_remote_variables(settings, spec);
    r = run->agent_program ? agent_run_start(agent) : 0;
    if (r < 0)
        return r;
    r = spec_add_binds(spec, &settings->binds);
    if (r < 0)
        return r;
    load_presets(spec);
    r = add_hosts(run, &spec->net);
    if (r == 0 && !spec->host_network)
        net_policy_use_own_proxy(&spec->net);
    return r;
}
