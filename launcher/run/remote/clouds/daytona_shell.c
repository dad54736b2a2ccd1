/*
 * A shell of Daytona is a terminal, on one WebSocket. It always starts as an interactive login
 * shell, which is told to become conf/daytona-relay.sh. That file describes the frames.
 */
#include "lib/alloc.h"
#include "lib/clock.h"
#include "lib/log.h"
#include "run/remote/clouds/cloud_text.h"
#include "run/remote/clouds/daytona.h"
#include "run/remote/clouds/daytona_relay_text.h"
#include "run/remote/clouds/websocket.h"

#include <inttypes.h>
#include <openssl/rand.h>
#include <sys/param.h>

#define START_LINE " exec /bin/sh -c \"$GYM_RELAY\"\n"

enum {
    /* The toolbox takes 64 KiB. A frame is one message, so that a lost connection cuts none. */
    MAX_WRITE_SIZE = 63 * 1024,
    MAX_FRAME_SIZE = 256 * 1024,
    MAX_TERMINAL_SIDE = 1000,
    START_TIMEOUT_MS = 60 * 1000,
    RESUME_TIMEOUT_S = 20,
};

struct daytona_shell {
    struct cloud_shell base;
    struct api *toolbox;
    struct websocket *websocket;
    char *id;
    bool is_terminal;
    atomic_bool has_ended;

    /* These belong to the thread that reads. */
    struct buf received;
    struct buf output;
};

static struct daytona_shell *shell_of(struct cloud_shell *base)
{
    return CONTAINER_OF(base, struct daytona_shell, base);
}

/* Waits for more of the terminal's output. -ESRCH if it has ended instead. */
static int receive(struct daytona_shell *shell, int64_t deadline)
{
    const struct websocket_message *message;
    int r;

    while ((r = websocket_receive(shell->websocket, deadline, &message)) == 0) {
        AUTO_JSON json_t *news = websocket_json(message);
        if (json_object_get(news, "exitCode") || json_has_text(news, "status", "error"))
            return -ESRCH;
        if (message->kind == WEBSOCKET_BINARY && message->bytes.length > 0) {
            buf_add(&shell->received, message->bytes.data, message->bytes.length);
            break;
        }
    }
    return r;
}

static int connect_terminal(struct daytona_shell *shell, const char *action)
{
    AUTO_FREE char *path = xasprintf("/process/pty/%s/connect", shell->id);
    AUTO_API_CALL struct api_call call = {action, "GET", path, .is_repeatable = true};
    const struct websocket_message *message;

    if (websocket_connect(shell->websocket, shell->toolbox, &call) < 0)
        return daytona_fail(shell->base.sandbox, &call);
    shell->received.length = 0;
    /* The first message says whether there is such a terminal, unless output overtakes it. */
    int r = websocket_receive(shell->websocket, monotonic_ms() + START_TIMEOUT_MS, &message);
    if (r < 0)
        return r == -ECANCELED ? r : fail_errno(r, "cannot %s", action);
    AUTO_JSON json_t *news = websocket_json(message);

    if (message->kind == WEBSOCKET_BINARY)
        buf_add(&shell->received, message->bytes.data, message->bytes.length);
    return news && !json_has_text(news, "status", "connected") ? -ESRCH : 0;
}

static json_t *size_fields(struct terminal_size size)
{
    return json_pack("{si si}", "cols", MAX(1, MIN(size.columns, MAX_TERMINAL_SIDE)), "rows",
                     MAX(1, MIN(size.rows, MAX_TERMINAL_SIDE)));
}

static int create_terminal(struct daytona_shell *shell, const char *command,
                           const struct terminal_size *terminal)
{
    AUTO_API_CALL struct api_call call = {"start a remote shell", "POST", "/process/pty",
                                          terminal ? size_fields(*terminal) : json_object(),
                                          .is_repeatable = true};
    json_t *fields = json_pack("{ss s{ss ss ss ss*}}", "id", shell->id, "envs", "GYM_RELAY",
                               DAYTONA_RELAY_TEXT, "GYM_COMMAND", command, "GYM_SHELL", shell->id,
                               "GYM_PIPES", terminal ? NULL : "1");

    if (json_object_update_new(call.json, fields) < 0)
        return fail(-EINVAL, "cannot %s: its command is not UTF-8", call.action);
    /* A conflict is with an earlier attempt, whose answer was lost. */
    if (api_try(shell->toolbox, &call) == 0 || call.status == STATUS_CONFLICT)
        return 0;
    return daytona_fail(shell->base.sandbox, &call);
}

static int fail_relay(struct daytona_shell *shell, int error)
{
    struct buf *shown = &shell->received;

    while (shown->length > 0 && strchr("\r\n", shown->data[shown->length - 1]))
        shown->data[--shown->length] = '\0';
    const char *line = shown->length > 0 ? memrchr(shown->data, '\n', shown->length) : NULL;

    if (error == -ECONNRESET)
        return fail_errno(error, "cannot start a remote shell");
    return fail(-EIO,
                "cannot start a remote shell, whose last line was \"%.200s\"; use an image with "
                "the usual utilities, whose login shell asks no questions",
                line                ? line + 1
                : shown->length > 0 ? shown->data
                                    : "");
}

/* Drops the login shell's greeting, prompt and echo, up to the relay's first word. */
static int start_relay(struct daytona_shell *shell)
{
    AUTO_FREE char *mark = xasprintf("<%s>", shell->id);
    int64_t deadline = monotonic_ms() + START_TIMEOUT_MS;
    struct buf *received = &shell->received;
    int r = websocket_send(shell->websocket, WEBSOCKET_BINARY, START_LINE, strlen(START_LINE));

    while (r == 0 && (r = receive(shell, deadline)) == 0) {
        const char *found = memmem(received->data, received->length, mark, strlen(mark));
        if (found) {
            buf_drop_front(received, (size_t)(found - received->data) + strlen(mark));
            return 0;
        }
        if (received->length > MAX_FRAME_SIZE)
            buf_drop_front(received, received->length - strlen(mark));
    }
    return fail_relay(shell, r);
}

int daytona_open(struct cloud_sandbox *sandbox, const char *command,
                 const struct terminal_size *terminal, struct cloud_shell **opened)
{
    struct daytona *daytona = sandbox->state;
    uint64_t number = (uint64_t)monotonic_ns();

    RAND_bytes((unsigned char *)&number, sizeof number);
    struct daytona_shell *shell =
        NEW(struct daytona_shell, {sandbox}, &daytona->toolbox,
            .id = xasprintf("gym-%016" PRIx64, number), .is_terminal = terminal != NULL);
    int r = websocket_new(&shell->websocket)
                ?: create_terminal(shell, command, terminal)
                       ?: connect_terminal(shell, "start a remote shell") ?: start_relay(shell);

    if (r == -ESRCH)
        r = fail_relay(shell, r);
    if (r < 0)
        daytona_close(&shell->base);
    else
        *opened = &shell->base;
    return r;
}

/* Lets a relay that waits go on. For one that does not, nothing holds the line, so it is lost. */
static int try_resume(struct daytona_shell *shell, struct api_call *call)
{
    AUTO_FREE char *command =
        xasprintf("for f in /dev/shm/%s.resume /tmp/%s.resume; do [ ! -p $f ] || echo 1<>$f; done",
                  shell->id, shell->id);

    *call = (struct api_call){"reach a remote shell again",
                              "POST",
                              "/process/execute",
                              json_pack("{ss si}", "command", command, "timeout", RESUME_TIMEOUT_S),
                              .is_repeatable = true,
                              .cancellation = websocket_cancellation(shell->websocket)};
    return api_try(shell->toolbox, call);
}

int daytona_reattach(struct cloud_shell *base)
{
    struct daytona_shell *shell = shell_of(base);
    AUTO_API_CALL struct api_call call = {0};
    int r = connect_terminal(shell, "reach a remote shell again");

    if (r == -ESRCH)
        shell->has_ended = true;
    if (r < 0 || shell->is_terminal || try_resume(shell, &call) == 0)
        return r;
    return daytona_fail(base->sandbox, &call);
}

/* Takes the next frame's text, less its line breaks. The rest of a frame that was cut is skipped.
 */
static int read_frame(struct daytona_shell *shell, struct buf *text)
{
    struct buf *received = &shell->received;

    for (size_t searched = 0;;) {
        const char *end = searched < received->length
                              ? memchr(received->data + searched, '>', received->length - searched)
                              : NULL;
        if (end) {
            const char *start = memrchr(received->data, '<', (size_t)(end - received->data));
            for (const char *line = start ? start + 1 : end, *next; line < end; line = next + 1) {
                next = memchr(line, '\n', (size_t)(end - line)) ?: end;
                buf_add(text, line, (size_t)(next - line));
            }
            buf_drop_front(received, (size_t)(end + 1 - received->data));
            return 0;
        }
        searched = received->length;
        int r = searched > MAX_FRAME_SIZE ? -ECONNRESET : receive(shell, NO_DEADLINE);
        /* Without the frame of the end, output may be missing. */
        if (r < 0)
            return r == -ESRCH ? -ECONNRESET : r;
    }
}

/* These two leave the output, if there is any, in `output`. */

static int read_pipes(struct daytona_shell *shell, enum shell_event_kind *kind)
{
    AUTO_BUF struct buf text = {0};
    AUTO_API_CALL struct api_call call = {0};
    int r = read_frame(shell, &text);

    if (r < 0 || text.length == 0)
        return r;
    if (*text.data == 'x') {
        shell->has_ended = true;
        return 0;
    }
    if (*text.data == 'w') {
        r = try_resume(shell, &call);
        return r == 0 || r == -ECANCELED ? r : -ECONNRESET;
    }
    *kind = *text.data == 'e' ? SHELL_STDERR : SHELL_STDOUT;
    return buf_add_base64_decoded(&shell->output, text.data + 1) ? 0 : -ECONNRESET;
}

static int read_terminal(struct daytona_shell *shell)
{
    int r = shell->received.length > 0 ? 0 : receive(shell, NO_DEADLINE);

    if (r == -ESRCH)
        shell->has_ended = true;
    if (r < 0)
        return r == -ESRCH ? 0 : r;
    buf_add(&shell->output, shell->received.data, shell->received.length);
    shell->received.length = 0;
    return 0;
}

int daytona_read(struct cloud_shell *base, struct shell_event *event)
{
    struct daytona_shell *shell = shell_of(base);
    enum shell_event_kind kind = SHELL_STDOUT;
    int r = cancellation_wait(websocket_cancellation(shell->websocket), 0);

    for (shell->output.length = 0; r == 0 && shell->output.length == 0 && !shell->has_ended;)
        r = shell->is_terminal ? read_terminal(shell) : read_pipes(shell, &kind);
    *event = (struct shell_event){shell->has_ended ? SHELL_ENDED : kind, shell->output.data,
                                  shell->output.length};
    return r;
}

static int send_input(struct daytona_shell *shell, const char *bytes, size_t length)
{
    AUTO_BUF struct buf message = {0};

    if (!shell->is_terminal)
        buf_printf(&message, "%zu\n", length);
    buf_add(&message, bytes, length);
    return send_shell_input(shell->websocket, &message, &shell->has_ended);
}

int daytona_write(struct cloud_shell *base, const void *bytes, size_t length)
{
    int r = 0;

    for (size_t at = 0; at < length && r == 0; at += MAX_WRITE_SIZE)
        r = send_input(shell_of(base), (const char *)bytes + at, MIN(length - at, MAX_WRITE_SIZE));
    return r;
}

bool daytona_has_unconfirmed_input(struct cloud_shell *base)
{
    return websocket_has_unconfirmed(shell_of(base)->websocket);
}

int daytona_end_input(struct cloud_shell *base)
{
    struct daytona_shell *shell = shell_of(base);

    return send_input(shell, TERMINAL_END_OF_INPUT, shell->is_terminal ? 1 : 0);
}

int daytona_resize(struct cloud_shell *base, struct terminal_size size)
{
    struct daytona_shell *shell = shell_of(base);
    AUTO_FREE char *path = xasprintf("/process/pty/%s/resize", shell->id);
    AUTO_API_CALL struct api_call call = {"resize a remote terminal",
                                          "POST",
                                          path,
                                          size_fields(size),
                                          .is_repeatable = true,
                                          .cancellation = websocket_cancellation(shell->websocket)};

    if (!shell->is_terminal || api_try(shell->toolbox, &call) == 0)
        return 0;
    return call.status == STATUS_GONE ? -EPIPE : daytona_fail(base->sandbox, &call);
}

void daytona_cancel(struct cloud_shell *base)
{
    cancellation_request(websocket_cancellation(shell_of(base)->websocket));
}

void daytona_close(struct cloud_shell *base)
{
    struct daytona_shell *shell = shell_of(base);

    websocket_free(shell->websocket);
    buf_clear(&shell->received);
    buf_clear(&shell->output);
    free(shell->id);
    free(shell);
}
