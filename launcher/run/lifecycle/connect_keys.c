/* Gives a finished spec's credentials to the key proxy, and leads the sandbox to that. */
#include "lib/alloc.h"
#include "run/keys/key_proxy.h"
#include "run/lifecycle/steps.h"
#include "run/net/host_proxy.h"
#include "run/spec/parts.h"

#include <string.h>

/* A secret may also be in a variable or an argument that the user has passed on. */
static void mask_all(const struct credential_vec *credentials, struct strvec *texts)
{
    for (size_t i = 0; credentials->count > 0 && i < texts->count; i++) {
        AUTO_FREE char *plain = texts->items[i];
        texts->items[i] = credentials_mask(credentials, plain);
    }
}

/* Returns whether any of the hosts is on the loopback. */
static bool allow_hosts(struct sandbox_spec *spec)
{
    bool has_local_host = false;

    VEC_EACH (const struct credential *, credential, &spec->credentials) {
        VEC_EACH (const struct credential_use *, use, &credential->uses) {
            has_local_host |= host_is_loopback(use->endpoint.host);
            if (!use->needs_allowing && !spec->net.closed)
                net_policy_add_rule(&spec->net,
                                    &(struct net_rule){use->endpoint, .configured = true,
                                                       .needs_credential = true});
        }
    }
    return has_local_host;
}

/* On the host's network no port is forwarded, so even a local server is reached by the proxy. */
static int add_host_proxy(struct sandbox_spec *spec, bool has_local_host)
{
    AUTO_OWNED struct strvec entries = {0};
    int r = host_proxy_open(&spec->net);

    if (r < 0)
        return r;
    net_policy_use_own_proxy(&spec->net);
    net_policy_variables(&spec->net, &entries);
    VEC_EACH (const char *, entry, &entries)
        spec_put_env(spec, entry);
    spec_set_env(spec, "NODE_USE_ENV_PROXY", "1");
    if (has_local_host) {
        spec_set_env(spec, "no_proxy", "");
        spec_set_env(spec, "NO_PROXY", "");
    }
    return 0;
}

int connect_keys(const struct run *run, struct sandbox_spec *spec, int *connection)
{
    AUTO_FREE char *certificate = NULL;

    mask_all(&spec->credentials, &spec->env);
    mask_all(&spec->credentials, &spec->argv);
    /* One that joins must trust the running key proxy, even if it brings no credential. */
    if (spec->credentials.count == 0 && !run->join_group.has_joined)
        return 0;
    *connection = key_proxy_register(run->session, &spec->credentials, &certificate);
    if (*connection < 0)
        return *connection == -ENOENT ? 0 : *connection;
    spec_add_authority(spec, certificate);
    bool has_local_host = allow_hosts(spec);
    return spec->host_network ? add_host_proxy(spec, has_local_host) : 0;
}
