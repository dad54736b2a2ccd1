/* The tokens in the user's ~/.npmrc, which the sandbox's own gets as placeholders. */
#include "lib/alloc.h"
#include "lib/env.h"
#include "lib/file.h"
#include "lib/path.h"
#include "lib/str.h"
#include "run/spec/parts.h"

#include <ctype.h>

#define NPMRC "~/.npmrc"

enum {
    MAX_FILE_SIZE = 1 << 20
};

/*
 * What installing needs, after the registry's own path. A token that may also publish, or list the
 * user's other tokens, can do neither from the sandbox.
 */
static const struct {
    const char *method;
    const char *path;
} REQUESTS[] = {
    {"GET", "[!-]*"},
    {"HEAD", "[!-]*"},
    {"GET", "-/ping"},
    {"GET", "-/whoami"},
    {"GET", "-/v1/search"},
    {"GET", "-/package/*"},
    {"GET", "-/npm/v1/keys"},
    {"GET", "-/npm/v1/attestations/*"},
    {"POST", "-/npm/v1/security/*"},
};

static char *trimmed(const char *text, size_t length)
{
    while (length > 0 && (isspace((unsigned char)*text) || *text == '"'))
        text++, length--;
    while (length > 0 && (isspace((unsigned char)text[length - 1]) || text[length - 1] == '"'))
        length--;
    return xstrndup(text, length);
}

/* A value is the token, or ${NAME} for a variable that holds it. */
static char *token_in(const char *value)
{
    AUTO_FREE char *text = trimmed(value, strcspn(value, ";#"));

    if (!starts_with(text, "${"))
        return TAKE_PTR(text);
    text[strcspn(text, "?}")] = '\0';
    return xstrdup(env_get(text + strlen("${")) ?: "");
}

/*
 * The line has no scheme, so only a registry that the user spells with http:// gets the token so.
 */
static bool is_plain_registry(const struct preset *npm, const char *plain_url)
{
    struct url wanted;
    struct url registry;

    if (!url_parse(plain_url, &wanted))
        return false;
    VEC_EACH (const struct mirror_setting *, setting, &npm->settings) {
        VEC_EACH (const char *, text, &setting->urls) {
            if (url_parse(text, &registry) && !registry.secure &&
                registry.endpoint.port == wanted.endpoint.port &&
                strcmp(registry.endpoint.host, wanted.endpoint.host) == 0)
                return true;
        }
    }
    return false;
}

/* `registry` is "//HOST/PATH/". */
static bool add_use(struct credential *credential, const struct preset *npm, const char *registry)
{
    AUTO_FREE char *plain = xasprintf("http:%s", registry);
    AUTO_FREE char *secure = xasprintf("https:%s", registry);
    AUTO_OWNED struct strvec requests = {0};
    const char *base = strchrnul(registry + strlen("//"), '/');

    for (size_t i = 0; i < LENGTH(REQUESTS); i++)
        vec_push(&requests, xasprintf("%s %s%s%s", REQUESTS[i].method, base,
                                      ends_with(base, "/") ? "" : "/", REQUESTS[i].path));
    struct credential_use *use = credential_add_use(
        credential, is_plain_registry(npm, plain) ? plain : secure, "Authorization", &requests);
    if (use)
        use->needs_allowing = true;
    return use != NULL;
}

/* With --env the user gives the sandbox the token itself, as for publishing. */
static bool is_passed_on(const struct sandbox_spec *spec, const char *token)
{
    VEC_EACH (const char *, entry, &spec->env) {
        if (strcmp(strchr(entry, '=') + 1, token) == 0 &&
            !vec_scan_by(&spec->credentials, secret, token))
            return true;
    }
    return false;
}

/* A login is "//HOST/PATH/:_authToken=TOKEN", or has _auth and the login as base64. */
static void take_line(struct sandbox_spec *spec, const struct preset *npm, const char *line,
                      struct buf *logins)
{
    const char *equals = strchr(line, '=');
    AUTO_FREE char *key = trimmed(line, equals ? (size_t)(equals - line) : 0);

    if (!equals || !starts_with(key, "//") ||
        (!ends_with(key, ":_authToken") && !ends_with(key, ":_auth")))
        return;
    AUTO_FREE char *registry = xstrndup(key, (size_t)(strrchr(key, ':') - key));
    AUTO_FREE char *token = token_in(equals + 1);
    if (!*token || is_passed_on(spec, token))
        return;
    struct credential *credential = credentials_add(&spec->credentials, registry, token);
    if (add_use(credential, npm, registry))
        buf_printf(logins, "%s=%s\n", key, credential->placeholder);
}

static char *users_file(void)
{
    const char *named = env_get("npm_config_userconfig") ?: env_get("NPM_CONFIG_USERCONFIG");

    return user_expand(named ?: NPMRC);
}

void spec_add_npm_tokens(struct sandbox_spec *spec, const struct strvec *untrusted)
{
    const struct preset *npm = presets_find(&spec->net.presets, "npm");
    AUTO_FREE char *path = users_file();
    AUTO_FREE char *place = preset_path(NPMRC, &spec->env, spec->home);
    const struct mount *holder = spec_mount_holding(spec, place);
    AUTO_BUF struct buf text = {0};
    AUTO_BUF struct buf logins = {0};

    if (!spec->caps.has_view || (holder && is_bind(holder)) ||
        read_path(path, MAX_FILE_SIZE, &text) < 0 || text.length == 0)
        return;
    VEC_EACH (const char *, dir, untrusted) {
        if (path_leads_through(path, dir))
            return;
    }
    for (char *rest = text.data + bom_length(text.data), *line; (line = strsep(&rest, "\n"));)
        take_line(spec, npm, line, &logins);
    if (logins.length == 0)
        return;
    AUTO_FREE char *shown = xasprintf("%s%s", spec_text_at(spec, place), logins.data);
    spec_mount(spec, MOUNT_DATA_RW, shown, place);
}
