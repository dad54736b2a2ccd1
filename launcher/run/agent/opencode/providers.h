/*
 * Turns what the user has set up for opencode into credentials and allowed hosts. Only what is the
 * user's own is read: their global config, their variables, their logins and opencode's cached list
 * of models. A project's config never is.
 */
#pragma once

#include "run/agent/config/mask.h"
#include "run/agent/opencode/logins.h"
#include "run/agent/provider.h"

/* What the user has. The caller sets the first three, and providers_add() the rest. */
struct user_setup {
    struct masker masker;
    int major;
    json_t *config; /* from user_config_load() */
    struct login_vec logins;
    json_t *catalog;         /* providers_known(), and more from catalog_add_cached() */
    json_t *given_logins;    /* for the sandbox: an array of {id, value, label, mcp} */
    struct strvec key_files; /* that the config names in place of a secret */
};

#define AUTO_USER_SETUP AUTO(user_setup_clear)

/*
 * providers.c: loads the logins, and gives the spec the keys and hosts of the providers that
 * opencode will use, and of the user's MCP servers. With no provider at all, that is opencode's
 * own. `model` is PROVIDER/MODEL from the command line, or NULL.
 */
void providers_add(struct user_setup *setup, const char *model);
/* Whether the config leaves the provider on. */
bool provider_is_enabled(const struct user_setup *setup, const char *id);
/* For `gym doctor`: appends the providers for which the user has a login or a key. */
void providers_describe(int major, struct strvec *places);
void user_setup_clear(struct user_setup *setup);

/* provider_keys.c */

/* Adds one provider's credentials, or else allows its hosts. Warns if it knows none. */
void provider_add(struct user_setup *setup, const char *id);
/* Whether the text is a token of a Claude subscription, which only Claude Code may use. */
bool is_claude_subscription(const char *secret);

/* given_logins.c */

/*
 * Makes a credential of a key, or of an OAuth login whose renewal `place` describes. Gives the
 * sandbox the login with placeholders, and returns the credential; NULL if the login has no secret.
 */
struct credential *give_masked_login(struct user_setup *setup, const struct login *login,
                                     json_t *place);
/* Gives the sandbox the login as it is. */
void give_login(struct user_setup *setup, const struct login *login);
/* Gives it the logins of MCP servers, and allows the servers that the config names. */
void mcp_servers_add(struct user_setup *setup);
/* `server` is its entry in the config. */
bool mcp_server_is_enabled(const json_t *server);
/* The text of auth.json or mcp-auth.json for opencode 1, for the caller to free. */
char *given_logins_file(const struct user_setup *setup, bool of_mcp_servers);
/* An array of {row, id, label, value} for opencode 2, for the caller to release. */
json_t *given_logins_rows(const struct user_setup *setup);

/* cached_catalog.c */

/*
 * Adds the providers that the catalog lacks from opencode's cached list of models. That takes a
 * while to parse, so it is passed over unless it has one of `names`, which are IDs or variables.
 */
void catalog_add_cached(json_t *catalog, int major, const struct strvec *names);

/* user_config.c */

/*
 * The user's own config, merged in opencode's order and filled in, for the caller to release. What
 * has opencode 2's form is put in opencode 1's.
 */
json_t *user_config_load(const struct strvec *env);
/*
 * Fills in {env:NAME} from `env` or else gym's own variables, and {file:PATH} from `dir` on, as
 * opencode does before it parses a config. With `env` NULL, variables stay. With `dir` NULL, so do
 * relative paths. The result, which the caller frees, is escaped for JSON if `is_json`.
 */
char *config_substitute(const char *text, const struct strvec *env, const char *dir, bool is_json);
/* The string at `key`; NULL if there is none, or it is empty. */
const char *text_at(const json_t *object, const char *key);
/* The variable's value in the sandbox, or else on the host; NULL if it is unset or empty. */
const char *variable_value(const struct strvec *env, const char *name);
