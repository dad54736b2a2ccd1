#include "run/lifecycle/build_spec.h"

#include "lib/alloc.h"
#include "lib/log.h"
#include "lib/path.h"
#include "run/lifecycle/interactive_shell.h"
#include "run/spec/parts.h"

/* The user's own spelling of the way to the project, symlinks and all, works inside too. */
static void spec_spelling(struct sandbox_spec *spec, const char *dir)
{
    const char *here = getenv("PWD");
    AUTO_FREE char *spelled = *dir == '/' || !here ? xstrdup(dir) : path_join(here, dir);

    if (*spelled == '/')
        spec_copy_symlinks(spec, spelled);
}

static void spec_files(const struct run *run, struct sandbox_spec *spec)
{
    spec_add_system(spec);
    spec_add_user(spec);
    spec_add_git_config(spec);
    spec_add_certificates(spec);
    if (run->settings.allow_outside_sandbox && spec->caps.own_root && !spec->caps.has_image)
        spec_add_host_root(spec);
    if (run->settings.allow_outside_sandbox && spec->caps.has_image)
        log_warning("allow_outside_sandbox has no effect in a container; --bind-ro lets more in");
    if (!spec->caps.has_image)
        spec_add_toolchains(spec, &run->settings);
    spec_add_view(spec);
    spec_spelling(spec, run->options.dir);
}

/* With --no-network the hosts are only checked: it closes those of the settings too. */
static int spec_network(const struct run *run, struct sandbox_spec *spec)
{
    AUTO_NET_POLICY struct net_policy unused = {0};
    struct net_policy *hosts = spec->net.closed ? &unused : &spec->net;
    int r = 0;

    VEC_EACH (const struct setting *, host, &run->settings.allow_hosts) {
        if (r == 0)
            r = net_policy_allow(hosts, host->origin, host->value);
    }
    VEC_EACH (const char *, ports, &run->options.published) {
        if (r == 0)
            r = net_policy_publish(&spec->net, ports);
    }
    return r;
}

static int spec_command(const struct run *run, struct opencode_run *opencode,
                        struct sandbox *sandbox)
{
    struct sandbox_spec *spec = &sandbox->spec;

    if (run->opencode)
        return opencode_spec(opencode, spec);
    VEC_EACH (const char *, word, &run->options.command)
        vec_push(&spec->argv, xstrdup(word));
    if (run->shell)
        spec_add_interactive_shell(run, sandbox);
    return 0;
}

/* The default for the project's files is too small for the caches in HOME. */
static uint64_t kept_size(const struct settings *settings, const struct session *session)
{
    const struct setting *limit = settings_latest(settings, "limits", limit_key(LIMIT_DISK));
    bool is_set = session->limits.chosen & 1U << LIMIT_DISK || (limit && !limit->built_in);

    return is_set ? session->limits.max[LIMIT_DISK] : settings->tmp_size;
}

int build_spec(const struct run *run, struct opencode_run *opencode, struct sandbox *sandbox)
{
    struct sandbox_spec *spec = &sandbox->spec;
    const struct session *session = sandbox->session;
    const struct settings *settings = &run->settings;

    *spec = (struct sandbox_spec){
        .session_dir = session->dir,
        .project = run->project,
        .start_dir = run->start_dir,
        .host_network =
            settings->network == NETWORK_OPEN || !backend_of(settings)->caps.own_network,
        .read_only = !settings->write_enabled,
        .net.closed = settings->network == NETWORK_CLOSED,
        .timeout_ms = settings->timeout_ms,
        .tmpfs_size = settings->tmp_size,
        .kept_size = kept_size(settings, session),
    };
    if (sandbox_prepare(sandbox, settings) < 0)
        return -ENOENT;
    spec_files(run, spec);
    int r = spec_network(run, spec);
    if (r == 0)
        r = spec_command(run, opencode, sandbox);
    if (r == 0)
        r = spec_add_user_env(spec, settings);
    if (r == 0 && run->opencode)
        r = opencode_begin(opencode, spec);
    if (r == 0 && !spec->host_network)
        net_policy_use_own_proxy(&spec->net);
    return r < 0 ? r : spec_add_binds(spec, &settings->binds);
}
