/* gym allow: lets a session reach more hosts, or lists those that it was refused. */
#include "cmd/commands.h"
#include "cmd/review_command.h"
#include "lib/alloc.h"
#include "lib/json.h"
#include "lib/log.h"
#include "lib/quote.h"
#include "run/net/gateway_control.h"
#include "run/net/host_log.h"
#include "session/remembered.h"

#include <string.h>

static int list_refusals(const struct session *session)
{
    AUTO_JSON json_t *events = allocated(json_array());

    host_log_open_refusals(session, events);
    if (json_array_size(events) == 0)
        printf("Session %s was refused no host that it still lacks.\n", session->name);
    JSON_EACH (event, events) {
        struct refusal refusal = refusal_of_event(event);
        AUTO_FREE char *explanation = refusal_explain(&refusal, session);
        AUTO_FREE char *line = xasprintf("Refused %s.\n", explanation);
        print_escaped(stdout, line, strlen(line));
    }
    return 0;
}

/* A preset goes by its own spelling, so that it is stored once. */
static int check_hosts(const struct strvec *typed, struct remembered_vec *hosts)
{
    AUTO_NET_POLICY struct net_policy policy = {0};
    AUTO_OWNED struct strvec untrusted = {0};

    presets_load(&untrusted, &policy.presets);
    VEC_EACH (const char *, text, typed) {
        const struct preset *preset = presets_find(&policy.presets, text);
        if (!preset && net_policy_allow(&policy, "gym allow", text) < 0)
            return -EINVAL;
        remembered_push(hosts, "--allow-host", preset ? preset->name : text);
    }
    return 0;
}

/* A host that the running session cannot take is not remembered either. */
static int allow_host(const struct session *session, struct remembered *host)
{
    AUTO_VEC struct remembered_vec later = {0};
    AUTO_REMEMBERED struct remembered_vec earlier = {0};

    vec_push(&later, host);
    int r = remembered_add(session, &later, &earlier);
    if (r < 0)
        return r;
    r = gateways_reload(session);
    if (r < 0) {
        remembered_write(session, &earlier);
        return r;
    }
    printf("Session %s may reach %s%s.\n", session->name, host->value,
           r > 0 ? " now, and in its later runs" : " in its later runs");
    return 0;
}

static int allow(const struct review_args *args)
{
    AUTO_REMEMBERED struct remembered_vec hosts = {0};
    int r = check_hosts(&args->paths, &hosts);

    if (args->paths.count == 0)
        return list_refusals(args->session);
    VEC_EACH (struct remembered *, host, &hosts)
        r = r ?: allow_host(args->session, host);
    return r;
}

const struct command ALLOW_COMMAND = {
    .name = "allow",
    .summary = "let a session reach a host, or list what it was refused",
    .usage = "Usage: gym allow [-n NAME] [HOST...]\n"
             "\n"
             "Lets a session reach these hosts: at once if it is running, and in its later runs.\n"
             "A HOST is NAME[:PORT], *.DOMAIN, localhost:PORT, or one of the presets npm, pypi,\n"
             "cargo, go, maven, rubygems and github. Without any, lists what was refused.\n",
    .options = CURRENT_SESSION_OPTIONS,
    .examples = "  gym allow\n"
                "  gym allow npm\n"
                "  gym allow -n fix-login localhost:5432 docs.example.org\n",
    .run = review_command_run,
    .data = &(const struct review_action){.run = allow,
                                          .takes_paths = true,
                                          .locate = session_locate_current},
};
