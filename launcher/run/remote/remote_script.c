#include "run/remote/remote_script.h"

#include "lib/alloc.h"
#include "lib/log.h"
#include "lib/socket.h"

#include <sys/param.h>

enum {
    MAX_ERRORS = 4096,
    /* Output piles up only while the caller still writes input. */
    MAX_UNREAD_OUTPUT = 256 << 20,
};

static int end(struct remote_script *script, int result)
{
    script->has_ended = true;
    script->result = result;
    return result;
}

int script_take_result(struct remote_script *script, const struct remote_msg *msg)
{
    AUTO_JSON json_t *result = remote_msg_json(msg);
    int error = (int)json_get_count(result, "errno");

    script->note = json_get_text(result, "note");
    return end(script, error ? -error : (int)json_get_count(result, "status"));
}

static void receive(struct remote_script *script)
{
    AUTO_REMOTE_MSG struct remote_msg msg = {0};
    const struct buf *body = &msg.body;

    if (remote_msg_receive(script->fd, &msg) < 0)
        end(script, fail(-EIO, "gym-remote has stopped; start gym again, and it goes on from the "
                               "session"));
    else if (msg.kind == MSG_RESULT)
        script_take_result(script, &msg);
    else if (msg.kind == MSG_NOTICE)
        log_forward(body->data);
    else if (msg.kind == MSG_STARTED)
        script->sandbox = xstrdup(body->data);
    else if (msg.kind == MSG_TAKEN)
        script->awaits_taken = false;
    else if (msg.kind == MSG_STDERR)
        buf_add(&script->errors, body->data, MIN(body->length, MAX_ERRORS - script->errors.length));
    else if (script->output.length > MAX_UNREAD_OUTPUT)
        end(script, fail(-EPROTO, "the remote sandbox sends more than it was asked for"));
    else
        buf_add(&script->output, body->data, body->length);
}

int script_start(int dir_fd, const struct script_request *request, struct remote_script *script)
{
    AUTO_JSON json_t *fields =
        allocated(json_pack("{ss ss* sb sb}", "op", "run", "sandbox", request->sandbox, "has_input",
                            request->has_input, "is_repeatable", request->is_repeatable));

    json_set_text(fields, "text", request->text);
    if (request->terminal) {
        json_set_count(fields, "rows", request->terminal->ws_row ?: 24);
        json_set_count(fields, "columns", request->terminal->ws_col ?: 80);
    }
    script->fd = socket_connect_in(dir_fd, SCRIPTS_SOCKET, SOCK_STREAM);
    int r = script->fd < 0 ? script->fd : remote_msg_send_json(script->fd, MSG_REQUEST, fields);
    if (r < 0)
        return end(script, fail_errno(r, "cannot hand the command to gym-remote"));
    while (!script->sandbox && !script->has_ended)
        receive(script);
    return script->sandbox ? 0 : script->result;
}

static int send_input(struct remote_script *script, enum remote_msg_kind kind, const void *bytes,
                      size_t length)
{
    while (script->awaits_taken && !script->has_ended)
        receive(script);
    if (script->has_ended)
        return -EPIPE;
    script->awaits_taken = kind == MSG_INPUT;
    return remote_msg_send(script->fd, kind, bytes, length);
}

int script_write(struct remote_script *script, const void *bytes, size_t length)
{
    int r = 0;

    for (size_t at = 0; r == 0 && at < length; at += MAX_INPUT_LENGTH)
        r = send_input(script, MSG_INPUT, (const char *)bytes + at,
                       MIN(length - at, MAX_INPUT_LENGTH));
    return r;
}

int script_end_input(struct remote_script *script)
{
    return send_input(script, MSG_END_INPUT, NULL, 0);
}

ssize_t script_read(struct remote_script *script, const void **bytes)
{
    if (script->is_output_read)
        script->output.length = 0;
    while (script->output.length == 0 && !script->has_ended)
        receive(script);
    script->is_output_read = true;
    *bytes = script->output.data;
    return script->output.length > 0 ? (ssize_t)script->output.length : MIN(script->result, 0);
}

int script_wait(struct remote_script *script)
{
    const void *bytes;

    while (script_read(script, &bytes) > 0)
        continue;
    return script->result;
}

void script_clear(struct remote_script *script)
{
    close_fd(&script->fd);
    free(script->sandbox);
    free(script->note);
    buf_clear(&script->errors);
    buf_clear(&script->output);
    *script = (struct remote_script)SCRIPT_INIT;
}
