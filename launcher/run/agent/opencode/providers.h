/*
 * The model providers that the user has set up, and the hosts that they need. Only what is the
 * user's own is read: their global config, the variables that they forward, their logins and
 * opencode's cached list of models. A project's config never is.
 */
#pragma once

#include "lib/json.h"
#include "run/net/net_policy.h"

/* What opencode will find in the sandbox. */
struct provider_inputs {
    const struct strvec *env; /* NAME=VALUE: the plan's, with all that the user forwards */
    const json_t *logins; /* auth.json as the sandbox gets it, gym's own logins included; or NULL */
    const char *model;    /* PROVIDER/MODEL from the command line, or NULL */
};

/*
 * Allows the providers' hosts, and forwards their local servers. With no provider at all, that is
 * opencode's own. Warns of a config that it cannot read, and of a provider with no known host.
 */
void providers_allow(struct net_policy *policy, const struct provider_inputs *inputs);
/*
 * The name of a variable that holds a provider's key on the host and is not forwarded, if opencode
 * will have no other credential; else NULL. The caller frees it.
 */
char *providers_missing_variable(const struct provider_inputs *inputs);
