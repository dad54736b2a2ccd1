#include "run/remote/server/remote_hosts.h"

#include "lib/alloc.h"
#include "lib/log.h"
#include "run/net/net_policy.h"
#include "session/remembered.h"

static void add_entry(const char *entry, const struct preset_vec *presets,
                      struct net_policy *policy)
{
    const struct preset *preset = presets_find(presets, entry);

    if (!preset) {
        net_policy_allow(policy, "--allow-host", entry);
        return;
    }
    VEC_EACH (const char *, host, &preset->hosts)
        net_policy_allow(policy, entry, host);
    VEC_EACH (const char *, host, &preset->always)
        net_policy_allow(policy, entry, host);
}

void remote_hosts_list(const json_t *entries, const struct session *session, struct strvec *hosts)
{
    AUTO_REMEMBERED struct remembered_vec options = {0};
    AUTO_NET_POLICY struct net_policy policy = {0};
    AUTO_PRESETS struct preset_vec presets = {0};

    presets_load(&(struct strvec){0}, &presets);
    remembered_read(session, &options);
    JSON_EACH (entry, entries)
        add_entry(json_string_value(entry) ?: "", &presets, &policy);
    VEC_EACH (const struct remembered *, option, &options) {
        if (remembered_is(option, "--allow-host"))
            add_entry(option->value, &presets, &policy);
    }
    VEC_EACH (const struct net_rule *, rule, &policy.allowed) {
        const char *host = rule->endpoint.host;
        if (host_is_loopback(host))
            log_warning("%s is this machine, which commands in a cloud cannot reach",
                        endpoint_format(&rule->endpoint).text);
        else
            vec_push(hosts, xasprintf("%s%s", rule->subdomains ? "*." : "", host));
    }
    strvec_sort_unique(hosts);
}
