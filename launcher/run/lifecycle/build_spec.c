#include "run/lifecycle/build_spec.h"

#include "lib/alloc.h"
#include "lib/log.h"
#include "lib/path.h"
#include "run/backend/container/engine.h"
#include "run/lifecycle/interactive_shell.h"
#include "run/spec/binds.h"
#include "run/spec/certificates.h"
#include "run/spec/host_root.h"
#include "run/spec/system.h"
#include "run/spec/toolchains.h"
#include "run/spec/user.h"
#include "run/spec/user_env.h"

/* The user's own spelling of the way to the project, symlinks and all, works inside too. */
static void plan_spelling(struct plan *plan, const char *dir)
{
    const char *here = getenv("PWD");
    AUTO_FREE char *spelled = *dir == '/' || !here ? xstrdup(dir) : path_join(here, dir);

    if (*spelled == '/')
        plan_mirror_links(plan, spelled);
}

static void plan_files(const struct run *run, struct plan *plan)
{
    plan_system(plan);
    plan_user(plan);
    plan_certificates(plan);
    if (run->settings.allow_outside_sandbox && plan->mode == MODE_PROCESS)
        plan_outside(plan);
    if (run->settings.allow_outside_sandbox && plan->mode == MODE_DOCKER)
        log_warning("allow_outside_sandbox has no effect in a container; --bind-ro lets more in");
    if (plan->mode != MODE_DOCKER)
        plan_toolchains(plan, &run->settings);
    plan_view(plan);
    plan_spelling(plan, run->options.dir);
}

/* With --no-network the hosts are only checked: it closes those of the settings too. */
static int plan_network(const struct run *run, struct plan *plan)
{
    AUTO_NET_PLAN struct net_plan unused = {0};
    struct net_plan *hosts = plan->net.closed ? &unused : &plan->net;
    int r = 0;

    VEC_EACH (const struct setting *, host, &run->settings.allow_hosts) {
        if (r == 0)
            r = net_plan_allow(hosts, host->origin, host->value);
    }
    VEC_EACH (const char *, ports, &run->options.published) {
        if (r == 0)
            r = net_plan_publish(&plan->net, ports);
    }
    return r;
}

static int plan_command(const struct run *run, const struct session *session,
                        struct opencode_run *opencode, struct plan *plan)
{
    if (run->opencode)
        return opencode_plan(opencode, plan);
    VEC_EACH (const char *, word, &run->options.command)
        vec_push(&plan->argv, xstrdup(word));
    if (run->shell)
        run_shell_plan(run, session, plan);
    return 0;
}

/* The default for the project's files is too small for the caches in HOME. */
static uint64_t kept_size(const struct settings *settings, const struct session *session)
{
    const struct setting *limit = settings_latest(settings, "limits", limit_key(LIMIT_DISK));
    bool is_set = session->limits.chosen & 1U << LIMIT_DISK || (limit && !limit->built_in);

    return is_set ? session->limits.max[LIMIT_DISK] : settings->tmp_size;
}

int run_plan(const struct run *run, const struct session *session, struct opencode_run *opencode,
             struct plan *plan)
{
    const struct settings *settings = &run->settings;

    *plan = (struct plan){
        .mode = settings->mode,
        .project = run->project,
        .start_dir = run->start_dir,
        .host_network = settings->network == NETWORK_OPEN || !is_walled(settings->mode),
        .read_only = !settings->write_enabled,
        .net.closed = settings->network == NETWORK_CLOSED,
        .timeout_ms = settings->timeout_ms,
        .scratch_size = settings->tmp_size,
        .kept_size = kept_size(settings, session),
    };
    if (plan->mode == MODE_DOCKER && engine_plan(plan, settings->image) < 0)
        return -ENOENT;
    plan_files(run, plan);
    int r = plan_network(run, plan);
    if (r == 0)
        r = plan_command(run, session, opencode, plan);
    if (r == 0)
        r = plan_grants(plan, settings);
    if (r == 0 && run->opencode)
        r = opencode_begin(opencode, plan);
    if (r == 0 && !plan->host_network)
        net_plan_use_own_proxy(&plan->net);
    return r < 0 ? r : plan_binds(plan, &settings->binds, session->dir);
}
