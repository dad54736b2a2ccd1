#include "run/keys/proxy/server_connection.h"

#include "lib/alloc.h"
#include "lib/env.h"
#include "run/net/upstream.h"

#include <openssl/ssl.h>
#include <pthread.h>

enum {
    CONNECT_TIMEOUT_S = 30,
    MAX_IDLE_HANDLES = 16,
};

/* Beside OpenSSL's own variables, these name the authorities that the sandbox's clients would
 * trust. */
static const char *const BUNDLE_VARIABLES[] = {
    "NODE_EXTRA_CA_CERTS", "CODEX_CA_CERTIFICATE", "CURL_CA_BUNDLE",
    "REQUESTS_CA_BUNDLE",  "GIT_SSL_CAINFO",       "AWS_CA_BUNDLE",
    "NIX_SSL_CERT_FILE",   "npm_config_cafile",    "NPM_CONFIG_CAFILE",
};

static struct {
    struct net_policy policy; /* only for its upstream */
    pthread_once_t once;
    X509_STORE *authorities;
    pthread_mutex_t lock;
    CURL *idle[MAX_IDLE_HANDLES];
    size_t idle_count;
} connections = {.once = PTHREAD_ONCE_INIT, .lock = PTHREAD_MUTEX_INITIALIZER};

void server_connections_init(void)
{
    curl_global_init(CURL_GLOBAL_DEFAULT);
    net_policy_use_own_proxy(&connections.policy);
}

static void load_authorities(void)
{
    connections.authorities = allocated(X509_STORE_new());
    X509_STORE_set_default_paths(connections.authorities);
    for (size_t i = 0; i < LENGTH(BUNDLE_VARIABLES); i++) {
        const char *path = env_get(BUNDLE_VARIABLES[i]);
        if (path)
            X509_STORE_load_file(connections.authorities, path);
    }
}

/* libcurl would parse the system's bundle anew for each connection, and takes only one bundle. */
static CURLcode use_authorities(UNUSED CURL *handle, void *context, UNUSED void *unused)
{
    pthread_once(&connections.once, load_authorities);
    SSL_CTX_set1_cert_store(context, connections.authorities);
    return CURLE_OK;
}

CURL *server_connection_take(const char *url, const struct endpoint *target, bool is_secure)
{
    pthread_mutex_lock(&connections.lock);
    CURL *handle = connections.idle_count > 0 ? connections.idle[--connections.idle_count] : NULL;
    pthread_mutex_unlock(&connections.lock);

    handle = handle ?: allocated(curl_easy_init());
    curl_easy_setopt(handle, CURLOPT_URL, url);
    curl_easy_setopt(handle, CURLOPT_PATH_AS_IS, 1L);
    curl_easy_setopt(handle, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    curl_easy_setopt(handle, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(handle, CURLOPT_TCP_KEEPALIVE, 1L);
    curl_easy_setopt(handle, CURLOPT_CONNECTTIMEOUT, (long)CONNECT_TIMEOUT_S);
    curl_easy_setopt(handle, CURLOPT_PROXY,
                     upstream_choose(&connections.policy.upstream, target, is_secure) ?: "");
    curl_easy_setopt(handle, CURLOPT_NOPROXY, "");
    curl_easy_setopt(handle, CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
    curl_easy_setopt(handle, CURLOPT_CAINFO, NULL);
    curl_easy_setopt(handle, CURLOPT_CAPATH, NULL);
    curl_easy_setopt(handle, CURLOPT_SSL_CTX_FUNCTION, use_authorities);
    return handle;
}

void server_connection_release(CURL **handle)
{
    curl_easy_reset(*handle);
    pthread_mutex_lock(&connections.lock);
    if (connections.idle_count < MAX_IDLE_HANDLES)
        connections.idle[connections.idle_count++] = TAKE_PTR(*handle);
    pthread_mutex_unlock(&connections.lock);
    curl_easy_cleanup(TAKE_PTR(*handle));
}
