/* The certificate authorities that the user's variables name. */
#include "run/spec/parts.h"

#include "lib/alloc.h"
#include "lib/dir.h"
#include "lib/env.h"
#include "lib/file.h"
#include "lib/log.h"
#include "lib/path.h"

#include <fnmatch.h>
#include <string.h>

#define COPIES "/etc/gym-certificates"

enum {
    MAX_BUNDLE_SIZE = 8 * 1024 * 1024
};

static const char *const VARIABLES[] = {
    "SSL_CERT_FILE",     "SSL_CERT_DIR",      "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE",
    "CURL_CA_BUNDLE",    "GIT_SSL_CAINFO",    "GIT_SSL_CAPATH",      "PIP_CERT",
    "AWS_CA_BUNDLE",     "CARGO_HTTP_CAINFO", "DENO_CERT",           "NIX_SSL_CERT_FILE",
    "npm_config_cafile", "NPM_CONFIG_CAFILE",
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
