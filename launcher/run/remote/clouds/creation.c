#include "run/remote/clouds/creation.h"

#include "lib/alloc.h"
#include "lib/log.h"
#include "lib/quote.h"

enum {
    MAX_CREATES = 3,
    MAX_LOOKS = 5,
    LOOKS_AFTER_BAD_GATEWAY = 3,
};

/* The failure of the create is the one to report, so that of find() is not logged. */
static int look(struct cloud_sandbox *sandbox, int times)
{
    struct log_capture capture;
    int r = -ENOENT;

    log_capture_begin(&capture);
    for (int count = 0; count < times && r == -ENOENT; count++) {
        cancellation_wait(NULL, backoff_ms(count));
        r = sandbox->cloud->find(sandbox);
    }
    free(log_capture_end(&capture));
    return r;
}

int creation_try(struct cloud_sandbox *sandbox, struct api *api, struct api_call *call)
{
    for (int count = 1;; count++) {
        int r = api_try(api, call);
        /* The cloud may still be at work on a request whose answer was lost. */
        bool is_lost =
            call->was_sent && (call->error < 0 || call->status == STATUS_GATEWAY_TIMEOUT);
        /* An earlier attempt may have taken the name after all. Sprites says that with a 400. */
        bool is_taken =
            count > 1 && (call->status == STATUS_CONFLICT || call->status == STATUS_BAD_REQUEST);
        if (!is_lost && !is_taken && call->status < STATUS_SERVER_ERROR)
            return r;
        int found = look(sandbox, is_lost || is_taken                  ? MAX_LOOKS
                                  : call->status == STATUS_BAD_GATEWAY ? LOOKS_AFTER_BAD_GATEWAY
                                                                       : 1);
        if (found == 0)
            return FOUND_BY_NAME;
        if (found != -ENOENT || is_lost || is_taken || count == MAX_CREATES)
            return r;
    }
}

void sandbox_set_id(struct cloud_sandbox *sandbox, const char *id)
{
    if (sandbox->id && strcmp(sandbox->id, id) == 0)
        return;
    free(sandbox->id);
    sandbox->id = xstrdup(id);
}

int fail_no_image(const struct api *api, const struct api_call *call, const char *kind,
                  const char *image)
{
    AUTO_FREE char *name = quote_name(image);

    return fail(-ENOPKG, "%s cannot use the %s %s (%s); give --image a %s of this account",
                api->title, kind, name, call->message, kind);
}

int fail_network_limit(const struct cloud_sandbox *sandbox, const char *why)
{
    return fail(-EOPNOTSUPP,
                "%s cannot limit the sandbox's network as asked (%s); to go on without a limit, "
                "pass --network",
                sandbox->cloud->title, why);
}
