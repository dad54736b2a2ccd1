#include "run/spec/certificates.h"

#include "lib/alloc.h"
#include "lib/env.h"
#include "lib/file.h"
#include "lib/log.h"
#include "lib/path.h"

#include <dirent.h>
#include <fnmatch.h>
#include <string.h>

#define COPIES "/etc/gym-certificates"

enum {
    LARGEST_BUNDLE = 8 * 1024 * 1024
};

static const char *const VARIABLES[] = {
    "SSL_CERT_FILE",     "SSL_CERT_DIR",      "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE",
    "CURL_CA_BUNDLE",    "GIT_SSL_CAINFO",    "GIT_SSL_CAPATH",      "PIP_CERT",
    "AWS_CA_BUNDLE",     "CARGO_HTTP_CAINFO", "DENO_CERT",           "NIX_SSL_CERT_FILE",
    "npm_config_cafile", "NPM_CONFIG_CAFILE",
};

/* Only PEM will do: in any other form a private key would go unnoticed. */
static const char *find_fault(const char *path, struct buf *text)
{
    int r = read_path(path, LARGEST_BUNDLE, text);

    if (r < 0)
        return strerror(-r);
    if (text->length == 0 || !strstr(text->data, "CERTIFICATE-----"))
        return "it holds no PEM certificate";
    if (strstr(text->data, "PRIVATE KEY"))
        return "it holds a private key; name a file with certificates alone";
    return NULL;
}

/* The sandbox gets the very text that was checked, whatever becomes of the file. */
static bool copy_file(struct plan *plan, const char *variable, const char *path, const char *place)
{
    AUTO_BUF struct buf text = {0};
    const char *fault = find_fault(path, &text);

    if (fault)
        log_warning("%s: %s stays out of the sandbox: %s", variable, path, fault);
    else
        plan_mount(plan, MOUNT_TEXT, text.data, place);
    return !fault;
}

/* OpenSSL looks in a folder for names of the form HASH.N alone. */
static bool copy_folder(struct plan *plan, const char *variable, DIR *dir, const char *path,
                        const char *place)
{
    bool copied = false;

    for (const struct dirent *entry; (entry = readdir(dir));) {
        AUTO_FREE char *from = path_join(path, entry->d_name);
        AUTO_FREE char *to = path_join(place, entry->d_name);
        if (fnmatch("????????.[0-9]", entry->d_name, 0) == 0)
            copied |= copy_file(plan, variable, from, to);
    }
    return copied;
}

static bool copy(struct plan *plan, const char *variable, const char *path, const char *place)
{
    DIR *dir = opendir(path);

    if (!dir)
        return errno != ENOENT && copy_file(plan, variable, path, place);
    bool copied = copy_folder(plan, variable, dir, path, place);
    closedir(dir);
    return copied;
}

static void plan_copies(struct plan *plan, const char *variable, const char *value)
{
    AUTO_FREE char *place = path_join(COPIES, variable);
    AUTO_STRINGS struct vec paths = {0};

    if (strcmp(variable, "SSL_CERT_DIR") == 0)
        search_path_split(value, &paths);
    else
        vec_push(&paths, xstrdup(value));
    VEC_EACH (const char *, path, &paths) {
        if (copy(plan, variable, path, place))
            plan_set_env(plan, variable, place);
    }
}

static void plan_variable(struct plan *plan, const char *variable, const char *value)
{
    AUTO_FREE char *real = realpath(value, NULL);
    const struct mount *mount = real ? plan_mount_holding(plan, real) : NULL;

    /* In the other modes the host's files are within reach where they are. */
    if (!is_walled(plan->mode) || (mount && is_bind(mount)))
        plan_set_env(plan, variable, real ? real : value);
    else
        plan_copies(plan, variable, value);
}

void plan_certificates(struct plan *plan)
{
    for (size_t i = 0; i < LENGTH(VARIABLES); i++) {
        const char *value = env_get(VARIABLES[i]);
        if (value)
            plan_variable(plan, VARIABLES[i], value);
    }
}
