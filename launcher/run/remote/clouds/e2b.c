#include "run/remote/clouds/e2b.h"

#include "lib/alloc.h"
#include "lib/clock.h"
#include "lib/hash.h"
#include "lib/log.h"
#include "run/remote/clouds/cloud_text.h"
#include "run/remote/clouds/creation.h"
#include "run/remote/clouds/preview_proxy.h"

#include <inttypes.h>

#define DEFAULT_DOMAIN "e2b.app"
#define KEY_VARIABLE "E2B_API_KEY"
/* The key of the metadata that holds the sandbox's name. */
#define NAME_KEY "gym"

enum {
    ENVD_PORT = 49983,
    HEALTH_TIMEOUT_S = 10,
};

static int e2b_init(struct cloud_sandbox *sandbox)
{
    AUTO_FREE char *domain = variable_read("E2B_DOMAIN") ?: xstrdup(DEFAULT_DOMAIN);
    AUTO_FREE char *usual_url = xasprintf("https://api.%s", domain);
    AUTO_FREE char *key = NULL;
    AUTO_FREE char *url = NULL;
    char *sandbox_url = NULL;

    if (!is_plain_domain(domain))
        return fail(-EINVAL,
                    "E2B_DOMAIN is not a name such as " DEFAULT_DOMAIN "; mend or unset it");
    int r = variable_read_key(KEY_VARIABLE, "https://e2b.dev/dashboard", &key)
                ?: variable_read_url("E2B_API_URL", usual_url, &url)
                       ?: variable_read_url("E2B_SANDBOX_URL", NULL, &sandbox_url);
    if (r < 0)
        return r;
    AUTO_FREE char *headers = xasprintf("X-API-Key: %s\n", key);
    struct e2b *e2b = sandbox->state =
        NEW(struct e2b, .domain = TAKE_PTR(domain), .sandbox_url = sandbox_url,
            .lock = PTHREAD_MUTEX_INITIALIZER);

    sandbox->key_hash = hash_string(key) ^ hash_string(url);
    api_init(&e2b->control, E2B_CLOUD.title, KEY_VARIABLE);
    api_init(&e2b->envd, E2B_CLOUD.title, KEY_VARIABLE);
    api_set_server(&e2b->control, url, headers, key);
    return 0;
}

static void e2b_release(struct cloud_sandbox *sandbox)
{
    AUTO_FREE struct e2b *e2b = TAKE_PTR(sandbox->state);

    if (!e2b)
        return;
    api_clear(&e2b->control);
    api_clear(&e2b->envd);
    free(e2b->domain);
    free(e2b->sandbox_url);
    free(e2b->sandbox_domain);
    free(e2b->traffic_token);
}

/* The caller holds the lock. E2B_SANDBOX_URL serves every port, and goes by the headers. */
static char *port_url(const struct cloud_sandbox *sandbox, unsigned port)
{
    const struct e2b *e2b = sandbox->state;

    if (e2b->sandbox_url)
        return xstrdup(e2b->sandbox_url);
    if (port == ENVD_PORT && strcmp(e2b->sandbox_domain, DEFAULT_DOMAIN) == 0)
        return xstrdup("https://sandbox." DEFAULT_DOMAIN);
    return xasprintf("https://%u-%s.%s", port, sandbox->id, e2b->sandbox_domain);
}

/* The caller holds the lock. */
static void set_port(const struct cloud_sandbox *sandbox, struct api *api, unsigned port,
                     const char *token_header, const char *token)
{
    AUTO_FREE char *url = port_url(sandbox, port);
    AUTO_FREE char *headers = xasprintf("E2b-Sandbox-Id: %s\nE2b-Sandbox-Port: %u\n%s: %s\n",
                                        sandbox->id, port, token_header, token);

    api_set_server(api, url, headers, token);
}

/* Takes the answer to a create or a connect. Without the tokens, the sandbox would be public. */
static int take_sandbox(struct cloud_sandbox *sandbox, const struct api_call *call)
{
    struct e2b *e2b = sandbox->state;
    const char *id = json_string_at(call->answer, "sandboxID");
    const char *envd_token = json_string_at(call->answer, "envdAccessToken");
    const char *traffic_token = json_string_at(call->answer, "trafficAccessToken");
    const char *domain = json_string_at(call->answer, "domain");

    domain = domain && *domain ? domain : e2b->domain;
    const char *bad = !is_plain_id(id)                 ? "sandboxID"
                      : !is_plain_token(envd_token)    ? "envdAccessToken"
                      : !is_plain_token(traffic_token) ? "trafficAccessToken"
                      : !is_plain_domain(domain)       ? "domain"
                                                       : NULL;
    if (bad)
        return api_fail_answer(&e2b->control, call, bad);
    pthread_mutex_lock(&e2b->lock);
    sandbox_set_id(sandbox, id);
    free(e2b->sandbox_domain);
    free(e2b->traffic_token);
    e2b->sandbox_domain = xstrdup(domain);
    e2b->traffic_token = xstrdup(traffic_token);
    set_port(sandbox, &e2b->envd, ENVD_PORT, "X-Access-Token", envd_token);
    pthread_mutex_unlock(&e2b->lock);
    return 0;
}

int e2b_fail_envd(struct cloud_sandbox *sandbox, const struct api_call *call)
{
    struct e2b *e2b = sandbox->state;
    AUTO_FREE char *path = xasprintf("/sandboxes/%s", sandbox->id);
    AUTO_API_CALL struct api_call ask = {
        .method = "GET", .path = path, .is_repeatable = true, .cancellation = call->cancellation};

    /* The proxy before envd answers 502 both for a sandbox that is gone and for its own faults. */
    int r = call->status == STATUS_BAD_GATEWAY ? api_try(&e2b->control, &ask) : 0;
    return r == -ENOENT || r == -ECANCELED ? r : api_fail(&e2b->envd, call);
}

/* This also leaves a warm connection, so that the next write takes one round trip. */
static int check_health(struct cloud_sandbox *sandbox)
{
    struct e2b *e2b = sandbox->state;
    AUTO_API_CALL struct api_call call = {"reach the remote sandbox", "GET", "/health",
                                          .is_repeatable = true, .timeout_s = HEALTH_TIMEOUT_S};

    return api_try(&e2b->envd, &call) == 0 ? 0 : e2b_fail_envd(sandbox, &call);
}

/* What is allowed wins over what is denied. An update clears what it leaves out. */
static json_t *egress_rules(const struct cloud_network *network)
{
    if (network->is_open)
        return json_object();
    json_t *rules = json_pack("{s[s]}", "denyOut", "0.0.0.0/0");

    if (network->hosts.count > 0)
        json_object_set_new(rules, "allowOut", json_array());
    VEC_EACH (const char *, host, &network->hosts)
        json_array_append_new(json_object_get(rules, "allowOut"), json_string(host));
    return rules;
}

static int e2b_create(struct cloud_sandbox *sandbox, const char *image,
                      const struct cloud_network *network)
{
    struct e2b *e2b = sandbox->state;
    /* Not the name alone: a sandbox that is made again must not get the answer for the first. */
    AUTO_FREE char *header =
        xasprintf("Idempotency-Key: %s-%" PRId64, sandbox->name, monotonic_ms());
    AUTO_API_CALL struct api_call call = {"make a remote sandbox", "POST", "/v2/sandboxes",
                                          .header = header, .timeout_s = CREATE_TIMEOUT_S};
    json_t *rules = egress_rules(network);

    json_object_set_new(rules, "allowPublicTraffic", json_false());
    /* Development servers refuse a Host that they do not know. E2B fills the port in. */
    json_object_set_new(rules, "maskRequestHost", json_string("localhost:${PORT}"));
    call.json =
        json_pack("{ss si s{ss} so}", "templateID", image ?: "base", "timeout",
                  CLOUD_TIME_TO_LIVE_S, "metadata", NAME_KEY, sandbox->name, "network", rules);
    if (!call.json)
        return fail(-ENOPKG, "the name that --image gives is not UTF-8");
    int r = creation_try(sandbox, &e2b->control, &call);

    if (r == FOUND_BY_NAME)
        return 0;
    if (r == 0)
        return take_sandbox(sandbox, &call) ?: check_health(sandbox);
    if (call.status >= STATUS_BAD_REQUEST && call.status <= STATUS_NOT_FOUND &&
        call.status != STATUS_UNAUTHORIZED && strcasestr(call.message, "template"))
        return fail_no_image(&e2b->control, &call, "template", image ?: "base");
    return api_fail(&e2b->control, &call);
}

/* Appends the ids of the running and paused sandboxes that have this one's name. */
static int list_ids(struct cloud_sandbox *sandbox, struct strvec *ids)
{
    struct e2b *e2b = sandbox->state;
    AUTO_FREE char *path = xasprintf("/v2/sandboxes?metadata=" NAME_KEY "%%3D%s", sandbox->name);
    AUTO_API_CALL struct api_call call = {"look for the remote sandbox", "GET", path,
                                          .is_repeatable = true};

    if (api_try(&e2b->control, &call) < 0)
        return api_fail(&e2b->control, &call);
    if (!json_is_array(call.answer))
        return api_fail_answer(&e2b->control, &call, "list");
    JSON_EACH (item, call.answer) {
        const char *id = json_string_at(item, "sandboxID");
        /* A server that ignored the filter must not make gym delete the user's other sandboxes. */
        if (!json_has_text(json_object_get(item, "metadata"), NAME_KEY, sandbox->name))
            continue;
        if (!is_plain_id(id))
            return api_fail_answer(&e2b->control, &call, "sandboxID");
        vec_push(ids, xstrdup(id));
    }
    return 0;
}

static json_t *time_to_live(void)
{
    return json_pack("{si}", "timeout", CLOUD_TIME_TO_LIVE_S);
}

static int e2b_find(struct cloud_sandbox *sandbox)
{
    struct e2b *e2b = sandbox->state;
    AUTO_OWNED struct strvec ids = {0};
    int r = list_ids(sandbox, &ids);

    if (r < 0 || ids.count == 0)
        return r ?: -ENOENT;
    AUTO_FREE char *path = xasprintf("/v2/sandboxes/%s/connect", ids.items[0]);
    AUTO_API_CALL struct api_call call = {
        "wake the remote sandbox",    "POST", path, time_to_live(), .is_repeatable = true,
        .timeout_s = CREATE_TIMEOUT_S};

    return api_run(&e2b->control, &call) ?: take_sandbox(sandbox, &call) ?: check_health(sandbox);
}

static int e2b_keep_alive(struct cloud_sandbox *sandbox)
{
    struct e2b *e2b = sandbox->state;
    AUTO_FREE char *path = xasprintf("/sandboxes/%s/timeout", sandbox->id);
    AUTO_API_CALL struct api_call call = {"keep the remote sandbox alive", "POST", path,
                                          time_to_live(), .is_repeatable = true};

    return api_run(&e2b->control, &call) ?: check_health(sandbox);
}

static int e2b_set_network(struct cloud_sandbox *sandbox, const struct cloud_network *network)
{
    struct e2b *e2b = sandbox->state;
    AUTO_FREE char *path = xasprintf("/sandboxes/%s/network", sandbox->id);
    AUTO_API_CALL struct api_call call = {"set the remote sandbox's network", "PUT", path,
                                          egress_rules(network), .is_repeatable = true};

    return api_run(&e2b->control, &call);
}

static int e2b_keep(struct cloud_sandbox *sandbox)
{
    struct e2b *e2b = sandbox->state;
    AUTO_FREE char *path = xasprintf("/sandboxes/%s/pause", sandbox->id);
    AUTO_API_CALL struct api_call call = {
        "pause the remote sandbox",   "POST", path, json_object(), .is_repeatable = true,
        .timeout_s = CREATE_TIMEOUT_S};
    int r = api_try(&e2b->control, &call);

    if (call.status == STATUS_CONFLICT && strcasestr(call.message, "already paused"))
        return 0;
    return r == 0 || r == -ENOENT ? r : api_fail(&e2b->control, &call);
}

static int e2b_destroy(struct cloud_sandbox *sandbox)
{
    struct e2b *e2b = sandbox->state;
    AUTO_OWNED struct strvec ids = {0};
    /* Names are not unique at E2B, so a create that failed late may have left another. */
    int r = list_ids(sandbox, &ids);

    if (sandbox->id && !strvec_lists(&ids, sandbox->id))
        vec_push(&ids, xstrdup(sandbox->id));
    VEC_EACH (const char *, id, &ids) {
        AUTO_FREE char *path = xasprintf("/sandboxes/%s", id);
        AUTO_API_CALL struct api_call call = {"delete the remote sandbox", "DELETE", path,
                                              .is_repeatable = true};
        int deleted = api_run(&e2b->control, &call);
        r = r ?: deleted == -ENOENT ? 0 : deleted;
    }
    return r;
}

static int e2b_serve_port(struct cloud_sandbox *sandbox, uint16_t port, int client)
{
    struct e2b *e2b = sandbox->state;
    AUTO_API struct api preview;

    api_init(&preview, E2B_CLOUD.title, KEY_VARIABLE);
    pthread_mutex_lock(&e2b->lock);
    set_port(sandbox, &preview, port, "E2b-Traffic-Access-Token", e2b->traffic_token);
    pthread_mutex_unlock(&e2b->lock);
    return preview_proxy_serve(&preview, client);
}

const struct cloud E2B_CLOUD = {
    .name = "e2b",
    .title = "E2B",
    .has_time_to_live = true,
    .init = e2b_init,
    .release = e2b_release,
    .create = e2b_create,
    .find = e2b_find,
    .keep_alive = e2b_keep_alive,
    .set_network = e2b_set_network,
    .keep = e2b_keep,
    .destroy = e2b_destroy,
    .open = e2b_open,
    .read = e2b_read,
    .reattach = e2b_reattach,
    .write = e2b_write,
    .end_input = e2b_end_input,
    .resize = e2b_resize,
    .cancel = e2b_cancel,
    .close = e2b_close,
    .serve_port = e2b_serve_port,
};
