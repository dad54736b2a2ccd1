/* What a cloud has answered, and what the user is told of a failure. */
#include "lib/alloc.h"
#include "lib/log.h"
#include "lib/quote.h"
#include "run/remote/clouds/api.h"

enum {
    MAX_MESSAGE_LENGTH = 300,
};

/* The clouds put their message in one of these places. A page of HTML would only be noise. */
static const char *find_message(const json_t *answer, const char *body)
{
    const json_t *message = json_object_get(answer, "message");

    return json_string_value(message)
               ?: json_string_value(json_array_get(message, 0))
                      ?: json_string_at(answer, "error") ?: *body == '<' ? "" : body;
}

/* One short line without the secret, which a server may quote back. */
static char *clean_message(const char *text, const char *secret)
{
    AUTO_BUF struct buf line = {0};

    buf_add_string(&line, "");
    while (*text && line.length <= MAX_MESSAGE_LENGTH) {
        size_t blanks = strspn(text, " \t\r\n");
        if (blanks > 0) {
            text += blanks;
            buf_add_string(&line, *text && line.length > 0 ? " " : "");
        } else if (*secret && strncmp(text, secret, strlen(secret)) == 0) {
            text += strlen(secret);
            buf_add_string(&line, "***");
        } else {
            buf_add_char(&line, *text++);
        }
    }
    return xstrndup(line.data, utf8_prefix(line.data, MAX_MESSAGE_LENGTH));
}

void api_take_answer(struct api *api, struct api_call *call, const char *head,
                     const struct buf *body)
{
    call->status = http_head_status(head);
    buf_add_string(&call->head, head);
    call->answer = json_loadb(body->data ?: "", body->length, 0, NULL);
    pthread_mutex_lock(&api->lock);
    call->message = clean_message(find_message(call->answer, body->data ?: ""), api->secret);
    pthread_mutex_unlock(&api->lock);
}

void api_take_error(struct api_call *call, int error, const char *message)
{
    call->error = error;
    call->message = xstrdup(message);
}

static const char *advice_for(int status)
{
    if (status == STATUS_TOO_MANY_REQUESTS)
        return "; wait a little, or delete sandboxes that the account no longer needs";
    if (status >= STATUS_SERVER_ERROR)
        return "; try again later";
    if (status < STATUS_BAD_REQUEST || status == STATUS_NOT_FOUND)
        return "; if a variable sets its address, check that";
    return "";
}

int api_fail(const struct api *api, const struct api_call *call)
{
    if (call->error == -ECANCELED)
        return -ECANCELED;
    if (call->error < 0)
        return fail(call->error, "cannot %s: the request to %s failed (%s); check the network",
                    call->action, api->title, call->message);
    AUTO_FREE char *what =
        xasprintf("cannot %s: %s answered %d%s%s%s", call->action, api->title, call->status,
                  *call->message ? " (" : "", call->message, *call->message ? ")" : "");

    if (call->status == STATUS_UNAUTHORIZED)
        return fail(-EKEYREJECTED, "%s; put a valid key in %s", what, api->key_variable);
    if (call->status == STATUS_FORBIDDEN)
        return fail(-EKEYREJECTED, "%s; check what the key in %s and its account may do", what,
                    api->key_variable);
    return fail(-EIO, "%s%s", what, advice_for(call->status));
}

int api_fail_answer(const struct api *api, const struct api_call *call, const char *field)
{
    return fail(-EPROTO,
                "cannot %s: the answer of %s has no usable %s; if a variable sets its address, "
                "check that",
                call->action, api->title, field);
}
