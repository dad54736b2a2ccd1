/* What a sandbox of Daytona may reach, and how its ports are reached. */
#include "lib/alloc.h"
#include "run/net/endpoint.h"
#include "run/remote/clouds/cloud_text.h"
#include "run/remote/clouds/creation.h"
#include "run/remote/clouds/daytona.h"
#include "run/remote/clouds/preview_proxy.h"

#define BLOCK_ALL "networkBlockAll"
#define NAME_LIST "domainAllowList"
#define ADDRESS_LIST "networkAllowList"

static void add_list(json_t *body, const char *field, const struct strvec *hosts, bool of_addresses)
{
    AUTO_BUF struct buf list = {0};

    VEC_EACH (const char *, host, hosts) {
        if (host_is_address(host) == of_addresses)
            buf_printf(&list, "%s%s%s", list.length > 0 ? "," : "", host,
                       of_addresses ? "/32" : "");
    }
    if (list.length > 0)
        json_object_set_new(body, field, json_string(list.data));
}

/* Empty lists mean no limit. */
void daytona_add_network(json_t *body, const struct cloud_network *network)
{
    if (network->is_open)
        return;
    add_list(body, NAME_LIST, &network->hosts, false);
    add_list(body, ADDRESS_LIST, &network->hosts, true);
    if (!json_object_get(body, NAME_LIST) && !json_object_get(body, ADDRESS_LIST))
        json_object_set_new(body, BLOCK_ALL, json_true());
}

bool daytona_refuses_network(const struct api_call *call)
{
    return call->status == STATUS_BAD_REQUEST &&
           (strcasestr(call->message, "network") || strcasestr(call->message, "domain"));
}

/* A server that does not know a field drops it in silence, and would leave the network open. */
static bool has_taken_network(const struct api_call *call)
{
    JSON_EACH_KEY (field, call->json) {
        const json_t *asked = json_object_get(call->json, field);
        const json_t *taken = json_object_get(call->answer, field);
        if ((json_is_true(asked) && !json_is_true(taken)) ||
            (json_string_length(asked) > 0 && json_string_length(taken) == 0))
            return false;
    }
    return true;
}

int daytona_set_network(struct cloud_sandbox *sandbox, const struct cloud_network *network)
{
    struct daytona *daytona = sandbox->state;
    AUTO_FREE char *path = xasprintf("/sandbox/%s/network-settings", sandbox->id);
    AUTO_API_CALL struct api_call call = {"set the remote sandbox's network", "POST", path,
                                          json_object(), .is_repeatable = true};

    daytona_add_network(call.json, network);
    /* An update keeps what it leaves out. */
    json_object_update_missing_new(
        call.json, json_pack("{sb ss ss}", BLOCK_ALL, false, NAME_LIST, "", ADDRESS_LIST, ""));
    if (api_try(&daytona->control, &call) == 0)
        return has_taken_network(&call) ? 0 : fail_network_limit(sandbox, "it ignored the policy");
    if (!daytona_refuses_network(&call))
        return daytona_fail(sandbox, &call);
    /* An account that can set no policy is as open as it will get. */
    return network->is_open ? 0 : fail_network_limit(sandbox, call.message);
}

int daytona_serve_port(struct cloud_sandbox *sandbox, uint16_t port, int client)
{
    struct daytona *daytona = sandbox->state;
    AUTO_FREE char *path = xasprintf("/sandbox/%s/ports/%u/preview-url", sandbox->id, port);
    AUTO_API_CALL struct api_call call = {"reach a remote port", "GET", path,
                                          .is_repeatable = true};

    if (api_try(&daytona->control, &call) < 0)
        return daytona_fail(sandbox, &call);
    const char *url = json_string_at(call.answer, "url");
    const char *token = json_string_at(call.answer, "token");

    if (!is_safe_referral(url, daytona->url) || !is_plain_token(token))
        return api_fail_answer(&daytona->control, &call, "url or token");
    /* Daytona's own CORS headers would let any web page read the port. */
    AUTO_FREE char *headers = xasprintf("X-Daytona-Preview-Token: %s\n"
                                        "X-Daytona-Skip-Preview-Warning: true\n"
                                        "X-Daytona-Disable-CORS: true\n",
                                        token);
    AUTO_API struct api preview;

    api_init(&preview, daytona->control.title, daytona->control.key_variable);
    api_set_server(&preview, url, headers, token);
    return preview_proxy_serve(&preview, client);
}
