/*
 * Model providers, for all agents: what conf/providers.ini says of them, and how a key or a login
 * becomes a credential that counts only for a model's requests.
 */
#pragma once

#include "run/spec/spec.h"

/* A provider as the user has set it up. All but `id` may be NULL. */
struct provider {
    const char *id;         /* its section; one that the file lacks gets the usual requests */
    const char *url;        /* the user's own base URL, in place of the file's */
    const char *header;     /* in place of the file's */
    const json_t *settings; /* the agent's values for the blanks in URLs */
    const json_t *entry;    /* in place of its section, and of the same form */
};

/* An object with each section of conf/providers.ini, in which each key has an array of words. */
json_t *providers_known(void);
/* The array of words that the provider has for `key`, or NULL. */
const json_t *provider_words(const struct provider *provider, const char *key);
/* Appends its base URLs, with the blanks filled in from `env` and its settings. */
void provider_urls(const struct provider *provider, const struct strvec *env, struct strvec *urls);
/* Passes on the user's variables that say where it is, such as OPENAI_BASE_URL. */
void provider_forward_settings(struct sandbox_spec *spec, const struct provider *provider);

/*
 * Lets the credential count for a model's requests to the provider, whose variables it takes from
 * the spec. Returns false if the provider has no valid URL.
 */
bool provider_add_uses(const struct sandbox_spec *spec, const struct provider *provider,
                       struct credential *credential);
/* Gives the provider this key. Returns the placeholder, which the spec owns. */
const char *provider_add_key(struct sandbox_spec *spec, const struct provider *provider,
                             const char *key);
/* Adds how the provider renews tokens to the description of a login (login_file.h). */
void provider_describe_renewal(const struct sandbox_spec *spec, const struct provider *provider,
                               json_t *login);
/* Allows the provider's hosts without a credential. Returns false if it has no valid URL. */
bool provider_allow(struct sandbox_spec *spec, const struct provider *provider);
/* Names those of its `general` variables and `files` that the user has, for the caller to free. */
char *provider_list_lent(const struct provider *provider);
/* For --lend-logins: passes on its `variables`, `general` and `files` as they are, and allows it.
 */
void provider_lend(struct sandbox_spec *spec, const struct provider *provider);
