/* The certificate authorities that the sandbox trusts: the user's own, and the key proxy's. */
#include "run/spec/parts.h"

#include "lib/alloc.h"
#include "lib/dir.h"
#include "lib/env.h"
#include "lib/file.h"
#include "lib/log.h"
#include "lib/path.h"
#include "lib/str.h"

#include <fnmatch.h>
#include <string.h>

#define COPIES "/etc/gym-certificates"
#define EXTRA_BUNDLE COPIES "/extra.pem"
#define WHOLE_BUNDLE COPIES "/all.pem"

enum {
    MAX_BUNDLE_SIZE = 8 * 1024 * 1024
};

static const char *const VARIABLES[] = {
    "SSL_CERT_FILE",      "SSL_CERT_DIR",      "NODE_EXTRA_CA_CERTS",
    "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE",    "GIT_SSL_CAINFO",
    "GIT_SSL_CAPATH",     "PIP_CERT",          "AWS_CA_BUNDLE",
    "CARGO_HTTP_CAINFO",  "DENO_CERT",         "NIX_SSL_CERT_FILE",
    "npm_config_cafile",  "NPM_CONFIG_CAFILE", "CODEX_CA_CERTIFICATE",
};

/* Returns why the file must stay out, or NULL. Outside PEM, a private key would go unnoticed. */
static const char *read_bundle(const char *path, struct buf *text)
{
    int r = read_path(path, MAX_BUNDLE_SIZE, text);

    if (r < 0)
        return strerror(-r);
    if (text->length == 0 || !strstr(text->data, "CERTIFICATE-----"))
        return "it holds no PEM certificate";
    if (strstr(text->data, "PRIVATE KEY"))
        return "it holds a private key; name a file with certificates alone";
    return NULL;
}

/* The sandbox gets the very text that was checked, whatever becomes of the file. */
static bool copy_file(struct sandbox_spec *spec, const char *variable, const char *path,
                      const char *place)
{
    AUTO_BUF struct buf text = {0};
    const char *problem = read_bundle(path, &text);

    if (problem)
        log_warning("%s: %s stays out of the sandbox: %s", variable, path, problem);
    else
        spec_mount(spec, MOUNT_DATA_RO, text.data, place);
    return !problem;
}

/* Returns whether anything was copied. In a directory, OpenSSL reads only names like HASH.N. */
static bool copy_path(struct sandbox_spec *spec, const char *variable, const char *path,
                      const char *place)
{
    AUTO_OWNED struct strvec names = {0};
    bool copied = false;

    int r = list_path(path, &names);
    if (r < 0)
        return r != -ENOENT && copy_file(spec, variable, path, place);
    VEC_EACH (const char *, name, &names) {
        AUTO_FREE char *from = path_join(path, name);
        AUTO_FREE char *to = path_join(place, name);
        if (fnmatch("????????.[0-9]", name, 0) == 0)
            copied |= copy_file(spec, variable, from, to);
    }
    return copied;
}

static void add_copies(struct sandbox_spec *spec, const char *variable, const char *value)
{
    AUTO_FREE char *place = path_join(COPIES, variable);
    AUTO_OWNED struct strvec paths = {0};

    if (strcmp(variable, "SSL_CERT_DIR") == 0)
        search_path_split(value, &paths);
    else
        vec_push(&paths, xstrdup(value));
    VEC_EACH (const char *, path, &paths) {
        if (copy_path(spec, variable, path, place))
            spec_set_env(spec, variable, place);
    }
}

void spec_add_certificates(struct sandbox_spec *spec)
{
    for (size_t i = 0; i < LENGTH(VARIABLES); i++) {
        const char *value = env_get(VARIABLES[i]);
        if (!value)
            continue;
        AUTO_FREE char *real = realpath(value, NULL);
        const struct mount *mount = real ? spec_mount_holding(spec, real) : NULL;
        if (!spec->caps.own_root || (mount && is_bind(mount)))
            spec_set_env(spec, VARIABLES[i], real ?: value);
        else
            add_copies(spec, VARIABLES[i], value);
    }
}

/* Returns the real path of the system's bundle, for the caller to free; or NULL. */
static char *find_system_bundle(void)
{
    static const char *const bundles[] = {
        "/etc/ssl/certs/ca-certificates.crt",
        "/etc/pki/tls/certs/ca-bundle.crt",
        "/etc/ssl/ca-bundle.pem",
        "/etc/ssl/cert.pem",
    };
    char *real = NULL;

    for (size_t i = 0; i < LENGTH(bundles) && !real; i++)
        real = realpath(bundles[i], NULL);
    return real;
}

/* Appends each bundle that a variable of the spec names, but not the one at `system`. */
static void add_named_bundles(const struct sandbox_spec *spec, const char *system, struct buf *all)
{
    for (size_t i = 0; i < LENGTH(VARIABLES); i++) {
        const char *path = env_find(&spec->env, VARIABLES[i]);
        AUTO_BUF struct buf text = {0};
        if (!path || *path != '/' || path_is_within(path, spec->project) ||
            strcmp(path, system ?: "") == 0)
            continue;
        const struct mount *mount = spec_mount_holding(spec, path);
        if (mount && is_text(mount))
            buf_add_string(&text, mount->source);
        else if (read_bundle(path, &text))
            continue;
        if (!strstr(all->data, text.data))
            buf_add_line(all, text.data);
    }
}

/*
 * Most of the variables replace the system's authorities, so their bundle has those too. It also
 * covers the system's own, for the programs that know that file by its path.
 */
void spec_add_authority(struct sandbox_spec *spec, const char *certificate)
{
    static const char *const additive[] = {"NODE_EXTRA_CA_CERTS", "DENO_CERT"};
    static const char *const directories[] = {"SSL_CERT_DIR", "GIT_SSL_CAPATH"};
    AUTO_FREE char *system = find_system_bundle();
    AUTO_BUF struct buf bundle = {0};

    buf_add_line(&bundle, certificate);
    add_named_bundles(spec, system, &bundle);
    spec_mount(spec, MOUNT_DATA_RO, bundle.data, EXTRA_BUNDLE);
    if (system)
        read_path(system, MAX_BUNDLE_SIZE, &bundle);
    spec_mount(spec, MOUNT_DATA_RO, bundle.data, WHOLE_BUNDLE);
    if (system && spec->caps.own_root && !spec->caps.has_image)
        spec_mount(spec, MOUNT_DATA_RO, bundle.data, system);
    for (size_t i = 0; i < LENGTH(VARIABLES); i++) {
        if (!IS_ONE_OF(VARIABLES[i], directories))
            spec_set_env(spec, VARIABLES[i],
                         IS_ONE_OF(VARIABLES[i], additive) ? EXTRA_BUNDLE : WHOLE_BUNDLE);
    }
}
