#include "run/remote/transfer_client.h"

#include "lib/alloc.h"

static int call(int connection, const json_t *request, json_t **result)
{
    /* If the peer is gone, the wait for its result says so. */
    remote_msg_send_json(connection, MSG_REQUEST, request);
    return remote_msg_await_result(connection, "gym-transfer", result);
}

int transfer_upload(int connection, const struct upload_request *request, char **sandbox)
{
    AUTO_JSON json_t *result = NULL;
    AUTO_JSON json_t *fields = allocated(
        json_pack("{ss sb sb sb sb sb}", "op", "upload", "verifies", request->verifies,
                  "only_if_made", request->only_if_made, "is_typed", request->is_typed,
                  "shows_progress", request->shows_progress, "redraws", request->redraws));
    int r = call(connection, fields, &result);

    if (r == 0 && sandbox)
        *sandbox = json_get_text(result, "sandbox");
    return r;
}

int transfer_fetch(int connection)
{
    AUTO_JSON json_t *fields = allocated(json_pack("{ss}", "op", "fetch"));

    return call(connection, fields, NULL);
}

void transfer_unattended(int connection)
{
    AUTO_JSON json_t *fields = allocated(
        json_pack("{ss sb sb}", "op", "upload", "only_if_made", true, "keeps_notices", true));

    call(connection, fields, NULL);
    json_set_text(fields, "op", "fetch");
    call(connection, fields, NULL);
}
