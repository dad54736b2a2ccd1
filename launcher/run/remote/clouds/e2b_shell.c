/*
 * envd speaks the Connect protocol, with JSON. A shell's output is the answer to one long request,
 * in frames of a flag byte, a length of 32 bits and a message. Each write is a request of its own.
 */
#include "lib/alloc.h"
#include "lib/clock.h"
#include "lib/log.h"
#include "lib/str.h"
#include "run/remote/clouds/cloud_text.h"
#include "run/remote/clouds/e2b.h"

#include <arpa/inet.h>
#include <sys/param.h>

#define PING_HEADER "Keepalive-Ping-Interval: 15"

enum {
    /* Three of the pings that PING_HEADER asks for. */
    MAX_SILENCE_MS = 45 * 1000,
    FRAME_HEAD_SIZE = 5,
    MAX_FRAME_SIZE = 4 << 20,
    MAX_WRITE_SIZE = 2 << 20,
};

struct e2b_shell {
    struct cloud_shell base;
    struct api *envd;
    struct cancellation cancellation;
    bool is_terminal;
    json_int_t pid;

    /* These belong to the thread that reads. */
    struct http_client *stream;
    size_t taken; /* of the stream's body */
    struct buf output;
    bool has_ended;
};

static struct e2b_shell *shell_of(struct cloud_shell *base)
{
    return CONTAINER_OF(base, struct e2b_shell, base);
}

/* Waits until the stream has `size` bytes that are not taken yet. */
static int fill(struct e2b_shell *shell, size_t size)
{
    struct buf *body = &shell->stream->body;

    while (body->length - shell->taken < size) {
        if (shell->stream->is_done)
            return -ECONNRESET;
        buf_drop_front(body, shell->taken);
        shell->taken = 0;
        int r =
            http_client_wait(shell->stream, monotonic_ms() + MAX_SILENCE_MS, &shell->cancellation);
        if (r < 0 && body->length < size)
            return r == -ECANCELED ? r : -ECONNRESET;
    }
    return 0;
}

/* The caller releases `message`. */
static int read_frame(struct e2b_shell *shell, json_t **message)
{
    const struct buf *body = &shell->stream->body;
    uint32_t size;
    int r = fill(shell, FRAME_HEAD_SIZE);

    if (r < 0)
        return r;
    memcpy(&size, body->data + shell->taken + 1, sizeof size);
    size = ntohl(size);
    r = size > MAX_FRAME_SIZE ? -ECONNRESET : fill(shell, FRAME_HEAD_SIZE + size);
    if (r < 0)
        return r;
    *message = json_loadb(body->data + shell->taken + FRAME_HEAD_SIZE, size, 0, NULL);
    shell->taken += FRAME_HEAD_SIZE + size;
    return *message ? 0 : -ECONNRESET;
}

static json_t *event_of(const json_t *message, const char *kind)
{
    return json_object_get(json_object_get(message, "event"), kind);
}

static bool says_not_found(const json_t *error)
{
    return json_has_text(error, "code", "not_found");
}

/* Both Start and Connect begin with the pid, or end at once with an error. */
static int read_pid(struct e2b_shell *shell, const char *action, json_int_t *pid)
{
    AUTO_JSON json_t *message = NULL;
    int r = read_frame(shell, &message);
    const json_t *error = json_object_get(message, "error");

    *pid = json_integer_value(json_object_get(event_of(message, "start"), "pid"));
    if (*pid > 0 || r == -ECANCELED)
        return r;
    if (shell->pid > 0 && says_not_found(error))
        return -ESRCH;
    return fail(r ?: -EIO, "cannot %s: E2B ended the stream (%.300s); try again", action,
                json_string_at(error, "message") ?: "no reason given");
}

/* Sends the call's `json` as a frame. */
static int open_stream(struct e2b_shell *shell, struct api_call *call, json_int_t *pid)
{
    AUTO_JSON json_t *request = TAKE_PTR(call->json);
    AUTO_FREE char *text = allocated(json_dumps(request, JSON_COMPACT));
    AUTO_BUF struct buf frame = {0};
    struct http_client *stream;

    buf_add_char(&frame, 0);
    buf_add(&frame, &(uint32_t){htonl((uint32_t)strlen(text))}, sizeof(uint32_t));
    buf_add_string(&frame, text);
    call->body = &frame;
    call->content_type = "application/connect+json";
    call->header = PING_HEADER;
    call->cancellation = &shell->cancellation;
    int r = api_try_stream(shell->envd, call, &stream);
    call->body = NULL;
    if (r < 0)
        return e2b_fail_envd(shell->base.sandbox, call);
    http_client_free(shell->stream);
    shell->stream = stream;
    shell->taken = 0;
    return read_pid(shell, call->action, pid);
}

static json_t *pty_of(struct terminal_size size)
{
    return json_pack("{s{si si}}", "size", "cols", size.columns, "rows", size.rows);
}

static json_t *selector_of(const struct e2b_shell *shell)
{
    return json_pack("{s{sI}}", "process", "pid", shell->pid);
}

int e2b_open(struct cloud_sandbox *sandbox, const char *command,
             const struct terminal_size *terminal, struct cloud_shell **opened)
{
    struct e2b *e2b = sandbox->state;
    AUTO_API_CALL struct api_call call = {"start a remote shell", "POST", "/process.Process/Start",
                                          .json = json_pack("{s{ss s[ss]} sb}", "process", "cmd",
                                                            "/bin/sh", "args", "-c", command,
                                                            "stdin", !terminal)};

    if (!call.json)
        return fail(-EINVAL, "cannot %s: its command is not UTF-8", call.action);
    if (terminal)
        json_object_set_new(call.json, "pty", pty_of(*terminal));
    struct e2b_shell *shell = NEW(struct e2b_shell, .base = {sandbox}, .envd = &e2b->envd,
                                  .is_terminal = terminal != NULL);
    int r = cancellation_init(&shell->cancellation) ?: open_stream(shell, &call, &shell->pid);

    if (r < 0)
        e2b_close(&shell->base);
    else
        *opened = &shell->base;
    return r;
}

int e2b_reattach(struct cloud_shell *base)
{
    struct e2b_shell *shell = shell_of(base);
    AUTO_API_CALL struct api_call call = {"reach a remote shell again", "POST",
                                          "/process.Process/Connect", selector_of(shell),
                                          .is_repeatable = true};

    return open_stream(shell, &call, &(json_int_t){0});
}

int e2b_read(struct cloud_shell *base, struct shell_event *event)
{
    struct e2b_shell *shell = shell_of(base);

    if (is_cancelled(&shell->cancellation))
        return -ECANCELED;
    for (shell->output.length = 0; !shell->has_ended;) {
        AUTO_JSON json_t *message = NULL;
        int r = read_frame(shell, &message);
        if (r < 0)
            return r;
        const json_t *data = event_of(message, "data");
        const char *errors = json_string_at(data, "stderr");
        const char *text = errors ?: json_string_at(data, "stdout") ?: json_string_at(data, "pty");
        if (text && !buf_add_base64_decoded(&shell->output, text))
            return -ECONNRESET;
        if (shell->output.length > 0) {
            *event = (struct shell_event){errors ? SHELL_STDERR : SHELL_STDOUT, shell->output.data,
                                          shell->output.length};
            return 0;
        }
        shell->has_ended = event_of(message, "end") != NULL;
    }
    *event = (struct shell_event){.kind = SHELL_ENDED};
    return 0;
}

/* Makes a call about the shell's process. */
static int run_call(struct e2b_shell *shell, struct api_call *call)
{
    call->cancellation = &shell->cancellation;
    if (api_try(shell->envd, call) == 0)
        return 0;
    /* envd has no code of its own for an input that nobody reads any more. */
    if (says_not_found(call->answer) || starts_with(call->message, "error writing to ") ||
        starts_with(call->message, "error closing stdin"))
        return -EPIPE;
    return e2b_fail_envd(shell->base.sandbox, call);
}

static int write_piece(struct e2b_shell *shell, const char *bytes, size_t length)
{
    AUTO_BUF struct buf body = {0};
    /* The answer comes once the process has read the bytes. */
    AUTO_API_CALL struct api_call call = {"write to a remote shell", "POST",
                                          "/process.Process/SendInput", .body = &body,
                                          .timeout_s = API_NO_TIMEOUT};

    buf_printf(&body, "{\"process\":{\"pid\":%" JSON_INTEGER_FORMAT "},\"input\":{\"%s\":\"",
               shell->pid, shell->is_terminal ? "pty" : "stdin");
    buf_add_base64(&body, bytes, length);
    buf_add_string(&body, "\"}}");
    return run_call(shell, &call);
}

int e2b_write(struct cloud_shell *base, const void *bytes, size_t length)
{
    int r = 0;

    for (size_t at = 0; at < length && r == 0; at += MAX_WRITE_SIZE)
        r = write_piece(shell_of(base), (const char *)bytes + at, MIN(length - at, MAX_WRITE_SIZE));
    return r;
}

int e2b_end_input(struct cloud_shell *base)
{
    struct e2b_shell *shell = shell_of(base);
    AUTO_API_CALL struct api_call call = {"end a remote shell's input", "POST",
                                          "/process.Process/CloseStdin", selector_of(shell),
                                          .is_repeatable = true};

    return shell->is_terminal ? e2b_write(base, TERMINAL_END_OF_INPUT, 1) : run_call(shell, &call);
}

int e2b_resize(struct cloud_shell *base, struct terminal_size size)
{
    struct e2b_shell *shell = shell_of(base);
    AUTO_API_CALL struct api_call call = {"resize a remote terminal", "POST",
                                          "/process.Process/Update", selector_of(shell),
                                          .is_repeatable = true};

    json_object_set_new(call.json, "pty", pty_of(size));
    return shell->is_terminal ? run_call(shell, &call) : 0;
}

void e2b_cancel(struct cloud_shell *base)
{
    cancellation_request(&shell_of(base)->cancellation);
}

void e2b_close(struct cloud_shell *base)
{
    struct e2b_shell *shell = shell_of(base);

    http_client_free(shell->stream);
    cancellation_clear(&shell->cancellation);
    buf_clear(&shell->output);
    free(shell);
}
