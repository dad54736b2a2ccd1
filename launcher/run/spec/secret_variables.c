/* --secret NAME=HOST: a variable of the user's that the sandbox gets as a placeholder. */
#include "lib/alloc.h"
#include "lib/env.h"
#include "lib/log.h"
#include "lib/str.h"
#include "run/spec/parts.h"

#define NAME_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_"

/* A name without a dot or a port is more likely the secret itself, typed as for --env. */
static bool is_host(const char *host, const char *url_text)
{
    struct url url;

    return url_parse(url_text, &url) && !url.user && (!*url.path || strcmp(url.path, "/") == 0) &&
           strpbrk(host, ".:") && !strchr(host, '*');
}

/* What follows the "=" is never quoted, because it may be the secret, typed as for --env. */
static int refuse_entry(const struct setting *entry)
{
    return fail(-EINVAL,
                "%s takes the name of a variable and one host, as in GITHUB_TOKEN=api.github.com; "
                "repeat it for more hosts. The secret itself comes from that variable",
                entry->origin);
}

static int add_secret(struct sandbox_spec *spec, const struct setting *entry)
{
    size_t length = strspn(entry->value, NAME_CHARACTERS);
    AUTO_FREE char *name = xstrndup(entry->value, length);
    const char *host = entry->value + length + 1;

    if (length == 0 || entry->value[length] != '=')
        return refuse_entry(entry);
    /* A secret never crosses a network in the clear unless the user spells out http://. */
    bool has_scheme = strstr(host, "://");
    AUTO_FREE char *url = xasprintf("%s%s", has_scheme ? "" : "https://", host);
    const char *value = env_get(name) ?: "";
    /* A token that was read from a file often has that file's line end. */
    AUTO_FREE char *secret = xstrndup(value, strcspn(value, "\r\n"));
    if (!is_host(host, url) || strcmp(host, secret) == 0)
        return refuse_entry(entry);
    /* A file may list variables that are only sometimes set; a flag is about this very run. */
    if (!*secret && strcmp(entry->origin, "--secret") == 0)
        return fail(-EINVAL, "--secret: the variable %s is not set; export it first", name);
    if (!*secret)
        return 0;
    struct credential *credential = credentials_add(&spec->credentials, name, secret);
    struct credential_use *use = credential_add_use(credential, url, NULL, NULL);
    if (!has_scheme && host_is_loopback(use->endpoint.host))
        use->scheme = SCHEME_EITHER;
    spec_set_env(spec, name, credential->placeholder);
    return 0;
}

int spec_add_secret_variables(struct sandbox_spec *spec, const struct settings *settings)
{
    if (settings->secrets.count > 0 && !spec->caps.has_view)
        return fail(-EINVAL,
                    "%s: the mode none has no sandbox to keep a secret out of; choose another mode",
                    settings->secrets.items[0]->origin);
    VEC_EACH (const struct setting *, entry, &settings->secrets) {
        int r = add_secret(spec, entry);
        if (r < 0)
            return r;
    }
    return 0;
}
