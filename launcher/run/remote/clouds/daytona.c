#include "run/remote/clouds/daytona.h"

#include "lib/alloc.h"
#include "lib/clock.h"
#include "lib/hash.h"
#include "lib/log.h"
#include "lib/str.h"
#include "run/remote/clouds/cloud_text.h"
#include "run/remote/clouds/creation.h"

#include <sys/param.h>

#define KEY_VARIABLE "DAYTONA_API_KEY"

enum {
    TIME_TO_LIVE_MINUTES = CLOUD_TIME_TO_LIVE_S / 60,
    KEEP_MINUTES = 7 * 24 * 60,
    /* A runner may first have to pull the snapshot, or to restore an archive. */
    START_TIMEOUT_MS = 5 * 60 * 1000,
    BUSY_TIMEOUT_MS = 60 * 1000,
    MAX_POLL_MS = 1000,
};

static const char *const GONE_STATES[] = {"destroyed", "destroying"};
static const char *const RESTING_STATES[] = {"stopped", "paused", "archived"};
static const char *const FAILED_STATES[] = {"error", "build_failed"};

static void set_server(const struct daytona *daytona, struct api *api, const char *url)
{
    AUTO_FREE char *headers = xasprintf("Authorization: Bearer %s\n", daytona->key);

    api_set_server(api, url, headers, daytona->key);
}

static int daytona_init(struct cloud_sandbox *sandbox)
{
    AUTO_FREE char *target = variable_read("DAYTONA_TARGET");
    AUTO_FREE char *key = NULL;
    char *url = NULL;

    if (target && !is_plain_token(target))
        return fail(-EINVAL, "DAYTONA_TARGET is not a region such as us or eu; mend or unset it");
    int r = variable_read_key(KEY_VARIABLE, "https://app.daytona.io/dashboard/keys", &key)
                ?: variable_read_url(variable_choose("DAYTONA_API_URL", "DAYTONA_SERVER_URL"),
                                     "https://app.daytona.io/api", &url);
    if (r < 0)
        return r;
    struct daytona *daytona = sandbox->state =
        NEW(struct daytona, .url = url, .key = TAKE_PTR(key), .target = TAKE_PTR(target));

    sandbox->key_hash = hash_string(daytona->key) ^ hash_string(url);
    api_init(&daytona->control, DAYTONA_CLOUD.title, KEY_VARIABLE);
    api_init(&daytona->toolbox, DAYTONA_CLOUD.title, KEY_VARIABLE);
    set_server(daytona, &daytona->control, url);
    return 0;
}

static void daytona_release(struct cloud_sandbox *sandbox)
{
    AUTO_FREE struct daytona *daytona = TAKE_PTR(sandbox->state);

    if (!daytona)
        return;
    api_clear(&daytona->control);
    api_clear(&daytona->toolbox);
    free(daytona->url);
    free(daytona->key);
    free(daytona->target);
}

static const char *state_of(const struct api_call *call)
{
    return json_string_at(call->answer, "state") ?: "unknown";
}

/* Makes a call to /sandbox/NAME`suffix`, as api_try() does. Most answers describe the sandbox. */
static int try_on_sandbox(struct cloud_sandbox *sandbox, struct api_call *call, const char *suffix)
{
    struct daytona *daytona = sandbox->state;
    AUTO_FREE char *path = xasprintf("/sandbox/%s%s", sandbox->name, suffix);

    call->path = path;
    call->is_repeatable = true;
    int r = api_try(&daytona->control, call);
    call->path = NULL;
    return r;
}

/* As api_try(). A deleted sandbox is still listed for a while. */
static int describe(struct cloud_sandbox *sandbox, struct api_call *call)
{
    call->action = "look for the remote sandbox";
    call->method = "GET";
    int r = try_on_sandbox(sandbox, call, "");

    return r == 0 && IS_ONE_OF(state_of(call), GONE_STATES) ? -ENOENT : r;
}

int daytona_fail(struct cloud_sandbox *sandbox, const struct api_call *call)
{
    struct daytona *daytona = sandbox->state;
    AUTO_API_CALL struct api_call ask = {.cancellation = call->cancellation};
    int r = call->status >= STATUS_BAD_REQUEST ? describe(sandbox, &ask) : 0;

    return r == -ENOENT || r == -ECANCELED ? r : api_fail(&daytona->control, call);
}

/* Daytona refuses a change of state while another is under way. */
static int try_change(struct cloud_sandbox *sandbox, struct api_call *call, const char *suffix)
{
    int64_t deadline = monotonic_ms() + BUSY_TIMEOUT_MS;

    for (int count = 0;; count++) {
        int r = try_on_sandbox(sandbox, call, suffix);
        bool is_busy = call->status == STATUS_CONFLICT ||
                       (call->status == STATUS_BAD_REQUEST && strstr(call->message, "in progress"));
        AUTO_API_CALL struct api_call ask = {0};
        if (!is_busy || ms_until(deadline) == 0)
            return r;
        if (describe(sandbox, &ask) == -ENOENT)
            return -ENOENT;
        cancellation_wait(NULL, backoff_ms(count));
    }
}

static int set_time_to_live(struct cloud_sandbox *sandbox, int minutes)
{
    AUTO_FREE char *suffix = xasprintf("/ttl/%d", minutes);
    AUTO_API_CALL struct api_call call = {"set the remote sandbox's time to live",
                                          .method = "POST"};

    if (try_on_sandbox(sandbox, &call, suffix) < 0)
        return daytona_fail(sandbox, &call);
    return IS_ONE_OF(state_of(&call), GONE_STATES) ? -ENOENT : 0;
}

static int daytona_keep_alive(struct cloud_sandbox *sandbox)
{
    return set_time_to_live(sandbox, TIME_TO_LIVE_MINUTES);
}

static int take_sandbox(struct cloud_sandbox *sandbox, const struct api_call *call)
{
    struct daytona *daytona = sandbox->state;
    const char *id = json_string_at(call->answer, "id");
    const char *proxy = json_string_at(call->answer, "toolboxProxyUrl");

    if (!is_plain_id(id))
        return api_fail_answer(&daytona->control, call, "id");
    if (!is_safe_referral(proxy, daytona->url))
        return api_fail_answer(&daytona->control, call, "toolboxProxyUrl");
    AUTO_FREE char *url = xasprintf("%s%s%s", proxy, ends_with(proxy, "/") ? "" : "/", id);

    sandbox_set_id(sandbox, id);
    set_server(daytona, &daytona->toolbox, url);
    return 0;
}

static int daytona_find(struct cloud_sandbox *sandbox)
{
    struct daytona *daytona = sandbox->state;
    int64_t deadline = monotonic_ms() + START_TIMEOUT_MS;
    AUTO_API_CALL struct api_call start = {"wake the remote sandbox", .method = "POST"};
    AUTO_API_CALL struct api_call call = {0};

    for (int pause_ms = 100;; pause_ms = MIN(pause_ms * 5 / 4, MAX_POLL_MS)) {
        int r = describe(sandbox, &call);
        if (r < 0)
            return r == -ENOENT ? r : api_fail(&daytona->control, &call);
        if (!json_has_text(call.answer, "name", sandbox->name))
            return api_fail_answer(&daytona->control, &call, "name");
        const char *state = state_of(&call);
        if (strcmp(state, "started") == 0)
            return take_sandbox(sandbox, &call) ?: daytona_keep_alive(sandbox);
        if (IS_ONE_OF(state, FAILED_STATES) || ms_until(deadline) == 0)
            return fail(-EIO,
                        "Daytona has not started the remote sandbox (%.300s); try again later",
                        json_string_at(call.answer, "errorReason") ?: state);
        if (IS_ONE_OF(state, RESTING_STATES) && start.status == 0 &&
            try_change(sandbox, &start, "/start") < 0)
            return daytona_fail(sandbox, &start);
        cancellation_wait(NULL, pause_ms);
    }
}

static int fail_create(struct cloud_sandbox *sandbox, const struct api_call *call,
                       const char *image)
{
    struct daytona *daytona = sandbox->state;

    if (image && (call->status == STATUS_BAD_REQUEST || call->status == STATUS_NOT_FOUND) &&
        strcasestr(call->message, "snapshot"))
        return fail_no_image(&daytona->control, call, "snapshot", image);
    if (daytona_refuses_network(call))
        return fail_network_limit(sandbox, call->message);
    return api_fail(&daytona->control, call);
}

static int daytona_create(struct cloud_sandbox *sandbox, const char *image,
                          const struct cloud_network *network)
{
    struct daytona *daytona = sandbox->state;
    /* A running process does not count as activity, so the sandbox must not stop when idle. */
    AUTO_API_CALL struct api_call call = {
        "make a remote sandbox", "POST", "/sandbox",
        json_pack("{ss ss* sb si si}", "name", sandbox->name, "target", daytona->target, "public",
                  false, "autoStopInterval", 0, "ttlMinutes", TIME_TO_LIVE_MINUTES),
        .timeout_s = CREATE_TIMEOUT_S};

    if (image && json_object_set_new(call.json, "snapshot", json_string(image)) < 0)
        return fail(-ENOPKG, "the name that --image gives is not UTF-8");
    daytona_add_network(call.json, network);
    int r = creation_try(sandbox, &daytona->control, &call);

    if (r < 0)
        return fail_create(sandbox, &call, image);
    if (r != FOUND_BY_NAME && (r = daytona_find(sandbox)) < 0)
        return r;
    /* On the low tiers a create may take a policy without enforcing it. An update says so. */
    return network->is_open ? 0 : daytona_set_network(sandbox, network);
}

static int daytona_keep(struct cloud_sandbox *sandbox)
{
    AUTO_API_CALL struct api_call call = {"stop the remote sandbox", .method = "POST"};
    AUTO_API_CALL struct api_call ask = {0};
    int r = set_time_to_live(sandbox, KEEP_MINUTES);

    if (r < 0 || try_change(sandbox, &call, "/stop") == 0)
        return r;
    if (describe(sandbox, &ask) == 0 && IS_ONE_OF(state_of(&ask), RESTING_STATES))
        return 0;
    return daytona_fail(sandbox, &call);
}

static int daytona_destroy(struct cloud_sandbox *sandbox)
{
    AUTO_API_CALL struct api_call call = {"delete the remote sandbox", .method = "DELETE"};
    int r = try_change(sandbox, &call, "");

    if (r < 0 && r != -ENOENT)
        r = daytona_fail(sandbox, &call);
    return r == -ENOENT ? 0 : r;
}

const struct cloud DAYTONA_CLOUD = {
    .name = "daytona",
    .title = "Daytona",
    .has_time_to_live = true,
    .init = daytona_init,
    .release = daytona_release,
    .create = daytona_create,
    .find = daytona_find,
    .keep_alive = daytona_keep_alive,
    .set_network = daytona_set_network,
    .keep = daytona_keep,
    .destroy = daytona_destroy,
    .open = daytona_open,
    .read = daytona_read,
    .reattach = daytona_reattach,
    .write = daytona_write,
    .has_unconfirmed_input = daytona_has_unconfirmed_input,
    .end_input = daytona_end_input,
    .resize = daytona_resize,
    .cancel = daytona_cancel,
    .close = daytona_close,
    .serve_port = daytona_serve_port,
};
