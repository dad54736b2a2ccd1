#include "run/remote/clouds/sprites.h"

#include "lib/alloc.h"
#include "lib/hash.h"
#include "lib/log.h"
#include "run/net/endpoint.h"
#include "run/remote/clouds/cloud_text.h"
#include "run/remote/clouds/creation.h"

static int sprites_init(struct cloud_sandbox *sandbox)
{
    const char *variable = variable_choose("SPRITES_TOKEN", "SPRITE_TOKEN");
    AUTO_FREE char *key = NULL;
    AUTO_FREE char *url = NULL;
    int r = variable_read_key(variable, "https://sprites.dev/account", &key)
                ?: variable_read_url("SPRITES_API_URL", "https://api.sprites.dev", &url);

    if (r < 0)
        return r;
    AUTO_FREE char *headers = xasprintf("Authorization: Bearer %s\n", key);

    sandbox->state = xzalloc(sizeof(struct api));
    sandbox->key_hash = hash_string(key) ^ hash_string(url);
    api_init(sandbox->state, SPRITES_CLOUD.title, variable);
    api_set_server(sandbox->state, url, headers, key);
    return 0;
}

static void sprites_release(struct cloud_sandbox *sandbox)
{
    if (sandbox->state)
        api_clear(sandbox->state);
    free(TAKE_PTR(sandbox->state));
}

/* A sprite never expires, sleeps when it is idle, and wakes for any shell. */
static int sprites_find(struct cloud_sandbox *sandbox)
{
    AUTO_FREE char *path = xasprintf("/v1/sprites/%s", sandbox->name);
    AUTO_API_CALL struct api_call call = {"look for the remote sandbox", "GET", path,
                                          .is_repeatable = true};
    int r = api_run(sandbox->state, &call);

    if (r == 0 && !json_has_text(call.answer, "name", sandbox->name))
        return api_fail_answer(sandbox->state, &call, "name");
    if (r == 0)
        sandbox_set_id(sandbox, sandbox->name);
    return r;
}

static int check_network(const struct cloud_sandbox *sandbox, const struct cloud_network *network)
{
    VEC_EACH (const char *, host, &network->hosts) {
        if (!network->is_open && host_is_address(host)) {
            AUTO_FREE char *why = xasprintf("it allows only names, and %s is an address", host);
            return fail_network_limit(sandbox, why);
        }
    }
    return 0;
}

/* The most specific rule wins. No rule at all means no limit. */
static json_t *network_policy(const struct cloud_network *network)
{
    json_t *rules = json_array();

    if (!network->is_open) {
        VEC_EACH (const char *, host, &network->hosts)
            json_array_append_new(rules, json_pack("{ss ss}", "domain", host, "action", "allow"));
        json_array_append_new(rules, json_pack("{ss ss}", "domain", "*", "action", "deny"));
    }
    return json_pack("{so}", "rules", rules);
}

static int sprites_set_network(struct cloud_sandbox *sandbox, const struct cloud_network *network)
{
    AUTO_FREE char *path = xasprintf("/v1/sprites/%s/policy/network", sandbox->name);
    AUTO_API_CALL struct api_call call = {"set the remote sandbox's network", "POST", path,
                                          network_policy(network), .is_repeatable = true};
    int r = check_network(sandbox, network);

    if (r < 0 || (r = api_try(sandbox->state, &call)) == 0 || r == -ENOENT)
        return r;
    if (call.status == STATUS_BAD_REQUEST && !network->is_open)
        return fail_network_limit(sandbox, call.message);
    return api_fail(sandbox->state, &call);
}

static int sprites_create(struct cloud_sandbox *sandbox, const char *image,
                          const struct cloud_network *network)
{
    AUTO_API_CALL struct api_call call = {
        "make a remote sandbox", "POST", "/v1/sprites",
        json_pack("{ss s{ss}}", "name", sandbox->name, "url_settings", "auth", "sprite"),
        .timeout_s = CREATE_TIMEOUT_S};

    if (image)
        return fail(-ENOPKG, "Sprites has no images to choose from; leave out --image");
    int r = check_network(sandbox, network);
    if (r < 0)
        return r;
    if (creation_try(sandbox, sandbox->state, &call) < 0)
        return api_fail(sandbox->state, &call);
    sandbox_set_id(sandbox, sandbox->name);
    /* A new sprite is open, but nothing runs in it yet. */
    return network->is_open ? 0 : sprites_set_network(sandbox, network);
}

static int sprites_destroy(struct cloud_sandbox *sandbox)
{
    AUTO_FREE char *path = xasprintf("/v1/sprites/%s", sandbox->name);
    AUTO_API_CALL struct api_call call = {"delete the remote sandbox", "DELETE", path,
                                          .is_repeatable = true};
    int r = api_run(sandbox->state, &call);

    return r == -ENOENT ? 0 : r;
}

const struct cloud SPRITES_CLOUD = {
    .name = "sprites",
    .title = "Sprites",
    .init = sprites_init,
    .release = sprites_release,
    .create = sprites_create,
    .find = sprites_find,
    .keep_alive = sprites_find,
    .set_network = sprites_set_network,
    .keep = sprites_find,
    .destroy = sprites_destroy,
    .open = sprites_open,
    .read = sprites_read,
    .reattach = sprites_reattach,
    .write = sprites_write,
    .has_unconfirmed_input = sprites_has_unconfirmed_input,
    .end_input = sprites_end_input,
    .resize = sprites_resize,
    .cancel = sprites_cancel,
    .close = sprites_close,
    .serve_port = sprites_serve_port,
};
