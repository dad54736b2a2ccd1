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
    const struct strvec *env; /* NAME=VALUE: the spec's, with all that the user forwards */
    json_t *logins;    /* auth.json as the sandbox gets it, gym's own logins included; or NULL */
    const char *model; /* PROVIDER/MODEL from the command line, or NULL */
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

/* provider_catalog.c */

/*
 * A catalog is an object with an entry for each provider's ID:
 *
 *   "env"    the variables that switch the provider on
 *   "urls"   where its API is. ${A|B=C} stands for the first of the options or variables A and B
 *            that is set, or else for C.
 *   "oauth"  the URLs that a login by OAuth needs as well
 */

/* The well-known providers, for the caller to release. */
json_t *catalog_built_in(void);
/* Adds the others from opencode's cached list of models, which takes a while to parse. */
void catalog_add_cached(json_t *catalog);
/* Whether people set this variable for other tools, with no model in mind. */
bool catalog_is_common_variable(const char *name);

/* provider_config.c */

/*
 * The user's own config, merged in opencode's order, for the caller to release. {env:NAME} is
 * filled in from `env`, but stays as it is where the host alone has the variable. With `warn`, logs
 * a file that cannot be read.
 */
json_t *provider_config_load(const struct strvec *env, bool warn);
/* The NAME of the first {env:NAME} that is left in `text`, for the caller to free; or NULL. */
char *provider_config_unforwarded(const char *text);
/* The value of `name` among NAME=VALUE entries; NULL if it is unset or empty. */
const char *env_value(const struct strvec *env, const char *name);
