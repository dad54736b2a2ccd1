/*
 * A shell of Sprites is one WebSocket. Without a terminal, the first byte of each binary message
 * names its stream. Messages of text are JSON, about the shell.
 */
#include "lib/alloc.h"
#include "lib/clock.h"
#include "lib/log.h"
#include "run/remote/clouds/cloud_text.h"
#include "run/remote/clouds/sprites.h"
#include "run/remote/clouds/websocket.h"

#include <sys/param.h>

enum {
    STREAM_STDIN,
    STREAM_STDOUT,
    STREAM_STDERR,
    STREAM_EXIT,
    STREAM_STDIN_END,
};

enum {
    /* What the Go SDK sends at a time. */
    MAX_WRITE_SIZE = 32 * 1024,
    ATTACH_TIMEOUT_MS = 30 * 1000,
    CLOSE_NORMAL = 1000,
};

struct sprites_shell {
    struct cloud_shell base;
    struct websocket *websocket;
    bool is_terminal;
    atomic_bool has_ended;
    char *session; /* NULL until the server has said it; for the thread that reads */
};

static struct sprites_shell *shell_of(struct cloud_shell *base)
{
    return CONTAINER_OF(base, struct sprites_shell, base);
}

/* "env" is left out: it would replace all the usual variables. */
static char *exec_path(const struct cloud_sandbox *sandbox, const char *command,
                       const struct terminal_size *terminal)
{
    AUTO_BUF struct buf path = {0};

    buf_printf(&path, "/v1/sprites/%s/exec?path=%%2Fbin%%2Fsh&cmd=%%2Fbin%%2Fsh&cmd=-c&cmd=",
               sandbox->name);
    buf_add_percent_encoded(&path, command);
    /* A shell that a killed gym has left would keep the sprite awake, and billed, for ever. */
    buf_printf(&path, "&stdin=true&max_run_after_disconnect=%ds", CLOUD_TIME_TO_LIVE_S);
    if (terminal)
        buf_printf(&path, "&tty=true&rows=%u&cols=%u", terminal->rows, terminal->columns);
    return buf_take(&path);
}

int sprites_open(struct cloud_sandbox *sandbox, const char *command,
                 const struct terminal_size *terminal, struct cloud_shell **opened)
{
    AUTO_FREE char *path = exec_path(sandbox, command, terminal);
    AUTO_API_CALL struct api_call call = {"start a remote shell", "GET", .path = path};
    struct websocket *websocket;
    int r = websocket_new(&websocket);

    if (r < 0)
        return r;
    r = websocket_connect(websocket, sandbox->state, &call);
    if (r < 0) {
        websocket_free(websocket);
        return r == -ENOENT ? r : api_fail(sandbox->state, &call);
    }
    *opened =
        &NEW(struct sprites_shell, {sandbox}, websocket, .is_terminal = terminal != NULL)->base;
    return 0;
}

/* The reference gives the id as a number, and the SDKs take it as a string. */
static void take_session(struct sprites_shell *shell, const json_t *id)
{
    if (shell->session)
        return;
    if (json_is_integer(id))
        shell->session = xasprintf("%" JSON_INTEGER_FORMAT, json_integer_value(id));
    else if (is_plain_id(json_string_value(id)))
        shell->session = xstrdup(json_string_value(id));
}

/* Notes what the message says of the shell. Returns whether it has output, which `event` gets. */
static bool take_message(struct sprites_shell *shell, const struct websocket_message *message,
                         struct shell_event *event)
{
    AUTO_JSON json_t *news = websocket_json(message);
    const struct buf *bytes = &message->bytes;

    if (json_has_text(news, "type", "session_info"))
        take_session(shell, json_object_get(news, "session_id"));
    if (json_has_text(news, "type", "exit") ||
        (shell->is_terminal && message->close_code == CLOSE_NORMAL))
        shell->has_ended = true;
    if (message->kind != WEBSOCKET_BINARY || bytes->length == 0)
        return false;
    if (shell->is_terminal) {
        *event = (struct shell_event){SHELL_STDOUT, bytes->data, bytes->length};
        return true;
    }
    char stream = *bytes->data;
    if (stream == STREAM_EXIT)
        shell->has_ended = true;
    *event = (struct shell_event){stream == STREAM_STDERR ? SHELL_STDERR : SHELL_STDOUT,
                                  bytes->data + 1, bytes->length - 1};
    return event->length > 0 && (stream == STREAM_STDOUT || stream == STREAM_STDERR);
}

int sprites_read(struct cloud_shell *base, struct shell_event *event)
{
    struct sprites_shell *shell = shell_of(base);

    while (!shell->has_ended) {
        const struct websocket_message *message;
        int r = websocket_receive(shell->websocket, NO_DEADLINE, &message);
        if (r < 0 || take_message(shell, message, event))
            return r;
    }
    *event = (struct shell_event){.kind = SHELL_ENDED};
    return cancellation_wait(websocket_cancellation(shell->websocket), 0);
}

/* The server first repeats the shell's latest output, unmarked. The answer to a ping follows it. */
static int skip_replay(struct sprites_shell *shell)
{
    int64_t deadline = monotonic_ms() + ATTACH_TIMEOUT_MS;
    const struct websocket_message *message;
    int r;

    websocket_ping_soon(shell->websocket);
    while ((r = websocket_receive(shell->websocket, deadline, &message)) == 0) {
        take_message(shell, message, &(struct shell_event){0});
        if (message->close_code == CLOSE_NORMAL)
            shell->has_ended = true;
        if (shell->has_ended || message->kind == WEBSOCKET_PONG)
            return shell->has_ended ? -ESRCH : 0;
    }
    return r == -ECANCELED ? r : fail_errno(r, "cannot reach a remote shell again");
}

int sprites_reattach(struct cloud_shell *base)
{
    struct sprites_shell *shell = shell_of(base);
    struct cloud_sandbox *sandbox = base->sandbox;

    if (is_cancelled(websocket_cancellation(shell->websocket)))
        return -ECANCELED;
    if (!shell->session)
        return SPRITES_CLOUD.find(sandbox)
                   ?: fail(-EPROTO, "cannot reach a remote shell again: Sprites has not named it");
    AUTO_FREE char *path =
        xasprintf("/v1/sprites/%s/exec/%s?stdin=true", sandbox->name, shell->session);
    AUTO_API_CALL struct api_call call = {"reach a remote shell again", "GET", path,
                                          .is_repeatable = true};

    if (websocket_connect(shell->websocket, sandbox->state, &call) == 0)
        return skip_replay(shell);
    if (call.status != STATUS_NOT_FOUND && call.status != STATUS_GONE)
        return api_fail(sandbox->state, &call);
    shell->has_ended = true;
    return SPRITES_CLOUD.find(sandbox) ?: -ESRCH;
}

static int send_input(struct sprites_shell *shell, char stream, const char *bytes, size_t length)
{
    AUTO_BUF struct buf message = {0};

    if (!shell->is_terminal)
        buf_add_char(&message, stream);
    buf_add(&message, bytes, length);
    return send_shell_input(shell->websocket, &message, &shell->has_ended);
}

int sprites_write(struct cloud_shell *base, const void *bytes, size_t length)
{
    int r = 0;

    for (size_t at = 0; at < length && r == 0; at += MAX_WRITE_SIZE)
        r = send_input(shell_of(base), STREAM_STDIN, (const char *)bytes + at,
                       MIN(length - at, MAX_WRITE_SIZE));
    return r;
}

bool sprites_has_unconfirmed_input(struct cloud_shell *base)
{
    return websocket_has_unconfirmed(shell_of(base)->websocket);
}

int sprites_end_input(struct cloud_shell *base)
{
    struct sprites_shell *shell = shell_of(base);

    return send_input(shell, STREAM_STDIN_END, TERMINAL_END_OF_INPUT, shell->is_terminal ? 1 : 0);
}

int sprites_resize(struct cloud_shell *base, struct terminal_size size)
{
    struct sprites_shell *shell = shell_of(base);

    if (!shell->is_terminal || shell->has_ended)
        return shell->has_ended ? -EPIPE : 0;
    return websocket_send_json(shell->websocket, json_pack("{ss si si}", "type", "resize", "cols",
                                                           size.columns, "rows", size.rows));
}

void sprites_cancel(struct cloud_shell *base)
{
    cancellation_request(websocket_cancellation(shell_of(base)->websocket));
}

void sprites_close(struct cloud_shell *base)
{
    struct sprites_shell *shell = shell_of(base);

    websocket_free(shell->websocket);
    free(shell->session);
    free(shell);
}
