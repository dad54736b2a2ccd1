/*
 * The credentials of a run, as plain data. The sandbox gets only a *placeholder* for each. The key
 * proxy (key_proxy.h) puts the secret in its place, in the requests that the credential's *uses*
 * describe. A credential with no use is merely kept out.
 */
#pragma once

#include "lib/json.h"
#include "run/net/endpoint.h"

/* Stands in every placeholder that is no JWT. */
#define PLACEHOLDER_MARK "gym0placeholder0"

enum scheme {
    SCHEME_HTTPS,
    SCHEME_HTTP,
    SCHEME_EITHER, /* as the client chooses; only for the loopback, where nobody can listen in */
};

/* Where a placeholder counts. */
struct credential_use {
    struct endpoint endpoint;
    enum scheme scheme;
    char *header; /* NULL for any of the usual headers of credentials */
    /*
     * Each is "METHOD /PATH", as a pattern in which * also matches a slash, and is compared with
     * the decoded path without its query. With none, every request counts.
     */
    struct strvec requests;
    bool needs_allowing; /* the host can be reached only once the user allows it */
};

DEFINE_VEC(credential_use_vec, struct credential_use);

struct credential {
    char *name; /* for messages: a variable, a provider or a server */
    char *secret;
    char *placeholder;
    json_t *login; /* for a token that changes: where it is stored (login_file.h); else NULL */
    struct credential_use_vec uses;
};

DEFINE_VEC(credential_vec, struct credential);

#define AUTO_CREDENTIALS AUTO(credentials_clear)

/*
 * Returns the credential that has this secret, and adds it first if there is none. The secret is
 * the token alone, without a scheme such as "Bearer ". The placeholder is random, but begins like
 * the secret if that has a well-known prefix. For a JWT it is a JWT with the same claims, which
 * expires in ten years.
 */
struct credential *credentials_add(struct credential_vec *credentials, const char *name,
                                   const char *secret);
/*
 * Lets the placeholder count in `header`, which may be NULL, on the host of `url`, in the scheme of
 * that. The URL's path plays no part. `requests` may be NULL. Returns the use, or NULL for a bad
 * URL.
 */
struct credential_use *credential_add_use(struct credential *credential, const char *url,
                                          const char *header, const struct strvec *requests);
/* Like credential_add_use(), for every request under the URL's path. */
struct credential_use *credential_add_use_under(struct credential *credential, const char *url,
                                                const char *header);
void credential_clear_uses(struct credential *credential);
/* Returns `text` with a placeholder for each secret in it, for the caller to free. */
char *credentials_mask(const struct credential_vec *credentials, const char *text);
/*
 * Whether the secret is long enough to be searched for in text. A shorter one, such as "ollama" for
 * a server that takes any key, may be an ordinary word there.
 */
bool secret_is_distinctive(const char *secret);
void credential_free(struct credential *credential);
void credentials_clear(struct credential_vec *credentials);

/* Returns an array, for the caller to release. */
json_t *credentials_to_json(const struct credential_vec *credentials);
/* Appends what credentials_to_json() was given. */
void credentials_from_json(const json_t *array, struct credential_vec *credentials);
