/* wslay does the framing, between buffers. It never sees the connection. */
#include "run/remote/clouds/websocket.h"

#include "lib/alloc.h"
#include "lib/clock.h"
#include "run/remote/clouds/cloud_text.h"
#include "run/remote/clouds/websocket_handshake.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <openssl/rand.h>
#include <poll.h>
#include <sys/param.h>
#include <wslay/wslay.h>

enum {
    PING_INTERVAL_MS = 15 * 1000,
    MAX_SILENCE_MS = 3 * PING_INTERVAL_MS,
    /* TCP probes a full window at least every two minutes. */
    MAX_TCP_SILENCE_MS = 150 * 1000,
    /* This much input fits any pipe or terminal, so it cannot hold a ping up. */
    SMALL_INPUT_SIZE = 4000,
    MAX_MESSAGE_SIZE = 16 << 20,
};

DEFINE_VEC(websocket_message_vec, struct websocket_message);

/* What a new connection starts afresh. */
struct websocket_link {
    struct raw_connection connection;
    wslay_event_context_ptr framing;
    struct buf received;
    size_t parsed;                         /* of `received` */
    struct websocket_message_vec messages; /* that are parsed */
    size_t delivered;                      /* of `messages` */
    bool is_broken;

    int64_t next_ping;
    bool awaits_pong;
    uint64_t input_size;     /* of all messages sent */
    uint64_t input_at_ping;  /* the same, when the oldest unanswered ping went */
    uint64_t input_answered; /* how much of it the server is known to have read */
};

struct websocket {
    struct cancellation cancellation;
    pthread_mutex_t send_lock; /* held for a whole send, and taken first */
    pthread_mutex_t lock;      /* for `link`; never held in a wait */
    struct websocket_link link;
};

static ssize_t give_received(wslay_event_context_ptr framing, uint8_t *bytes, size_t room,
                             UNUSED int flags, void *context)
{
    struct websocket_link *link = context;
    size_t count = MIN(room, link->received.length - link->parsed);

    if (count == 0) {
        link->received.length = link->parsed = 0;
        wslay_event_set_error(framing, WSLAY_ERR_WOULDBLOCK);
        return -1;
    }
    memcpy(bytes, link->received.data + link->parsed, count);
    link->parsed += count;
    return (ssize_t)count;
}

static ssize_t queue_bytes(UNUSED wslay_event_context_ptr framing, const uint8_t *bytes,
                           size_t length, UNUSED int flags, void *context)
{
    struct websocket_link *link = context;

    buf_add(&link->connection.queued, bytes, length);
    return (ssize_t)length;
}

static int make_mask(UNUSED wslay_event_context_ptr framing, uint8_t *mask, size_t length,
                     UNUSED void *context)
{
    return RAND_bytes(mask, (int)length) == 1 ? 0 : -1;
}

static void take_message(UNUSED wslay_event_context_ptr framing,
                         const struct wslay_event_on_msg_recv_arg *frame, void *context)
{
    struct websocket_link *link = context;

    if (frame->opcode == WSLAY_PING)
        return;
    struct websocket_message *message = xzalloc(sizeof *message);

    buf_add(&message->bytes, frame->msg ?: (const uint8_t *)"", frame->msg_length);
    if (frame->opcode == WSLAY_TEXT_FRAME) {
        message->kind = WEBSOCKET_TEXT;
    } else if (frame->opcode == WSLAY_PONG) {
        message->kind = WEBSOCKET_PONG;
        link->awaits_pong = false;
        link->input_answered = link->input_at_ping;
    } else if (frame->opcode == WSLAY_CONNECTION_CLOSE) {
        message->kind = WEBSOCKET_CLOSE;
        message->close_code = frame->status_code;
        buf_drop_front(&message->bytes, MIN(frame->msg_length, sizeof frame->status_code));
    }
    vec_push(&link->messages, message);
}

static void forget_messages(struct websocket_link *link)
{
    VEC_EACH (struct websocket_message *, message, &link->messages)
        buf_clear(&message->bytes);
    vec_free_items(&link->messages);
    link->delivered = 0;
}

static void clear_link(struct websocket_link *link)
{
    forget_messages(link);
    wslay_event_context_free(link->framing);
    raw_connection_close(&link->connection);
    buf_clear(&link->received);
    *link = (struct websocket_link){.is_broken = true};
}

/* This also wakes a thread that waits to send. */
static void break_link(struct websocket_link *link)
{
    if (!link->is_broken)
        shutdown(link->connection.fd, SHUT_RDWR);
    link->is_broken = true;
}

static int flush(struct websocket_link *link)
{
    if (link->is_broken || wslay_event_send(link->framing) < 0)
        return -ECONNRESET;
    return raw_connection_flush(&link->connection);
}

int websocket_new(struct websocket **websocket)
{
    struct cancellation cancellation;
    int r = cancellation_init(&cancellation);

    if (r == 0)
        *websocket = NEW(struct websocket, cancellation, PTHREAD_MUTEX_INITIALIZER,
                         PTHREAD_MUTEX_INITIALIZER, {.is_broken = true});
    return r;
}

void websocket_free(struct websocket *websocket)
{
    if (!websocket)
        return;
    if (!websocket->link.is_broken)
        wslay_event_queue_close(websocket->link.framing, WSLAY_CODE_NORMAL_CLOSURE, NULL, 0);
    flush(&websocket->link);
    clear_link(&websocket->link);
    cancellation_clear(&websocket->cancellation);
    free(websocket);
}

const struct cancellation *websocket_cancellation(const struct websocket *websocket)
{
    return &websocket->cancellation;
}

int websocket_connect(struct websocket *websocket, struct api *api, struct api_call *call)
{
    static const struct wslay_event_callbacks CALLBACKS = {give_received, queue_bytes, make_mask,
                                                           .on_msg_recv_callback = take_message};
    struct websocket_link *link = &websocket->link;
    struct websocket_link fresh = {0};

    pthread_mutex_lock(&websocket->lock);
    break_link(link);
    pthread_mutex_unlock(&websocket->lock);

    call->cancellation = &websocket->cancellation;
    int r = websocket_handshake(api, call, &fresh.connection, &fresh.received);
    if (r < 0) {
        clear_link(&fresh);
        return r;
    }
    wslay_event_context_client_init(&fresh.framing, &CALLBACKS, link);
    wslay_event_config_set_max_recv_msg_length(allocated(fresh.framing), MAX_MESSAGE_SIZE);
    fresh.next_ping = monotonic_ms() + PING_INTERVAL_MS;

    pthread_mutex_lock(&websocket->send_lock);
    pthread_mutex_lock(&websocket->lock);
    clear_link(link);
    *link = fresh;
    pthread_mutex_unlock(&websocket->lock);
    pthread_mutex_unlock(&websocket->send_lock);
    return 0;
}

/* The caller holds the lock, which is given up meanwhile. */
static int await(struct websocket *websocket, short events, int64_t deadline)
{
    struct pollfd fds[] = {
        {.fd = websocket->link.connection.fd, .events = events},
        {.fd = websocket->cancellation.fd, .events = POLLIN},
    };

    pthread_mutex_unlock(&websocket->lock);
    poll(fds, LENGTH(fds), ms_until(deadline));
    pthread_mutex_lock(&websocket->lock);
    return fds[1].revents ? -ECANCELED : 0;
}

bool websocket_has_unconfirmed(struct websocket *websocket)
{
    pthread_mutex_lock(&websocket->lock);
    bool has_unconfirmed = websocket->link.input_size > websocket->link.input_answered;
    pthread_mutex_unlock(&websocket->lock);
    return has_unconfirmed;
}

void websocket_ping_soon(struct websocket *websocket)
{
    websocket->link.next_ping = 0;
}

static void ping_if_due(struct websocket_link *link)
{
    if (monotonic_ms() < link->next_ping)
        return;
    wslay_event_queue_msg(link->framing, &(struct wslay_event_msg){.opcode = WSLAY_PING});
    link->next_ping = monotonic_ms() + PING_INTERVAL_MS;
    if (!link->awaits_pong)
        link->input_at_ping = link->input_size;
    link->awaits_pong = true;
}

/* A server whose process takes no input does not get to the pings behind it. Then TCP must tell. */
static bool is_dead(const struct websocket_link *link, int64_t last_heard)
{
    struct tcp_info tcp;

    if (monotonic_ms() - last_heard < MAX_SILENCE_MS)
        return false;
    if (link->input_at_ping - link->input_answered <= SMALL_INPUT_SIZE)
        return true;
    return getsockopt(link->connection.fd, IPPROTO_TCP, TCP_INFO, &tcp, &(socklen_t){sizeof tcp}) <
               0 ||
           tcp.tcpi_last_ack_recv > MAX_TCP_SILENCE_MS;
}

/* Waits until `messages`, which is empty, has one. The caller holds the lock. */
static int receive_messages(struct websocket *websocket, int64_t deadline)
{
    struct websocket_link *link = &websocket->link;
    int64_t last_heard = monotonic_ms();
    int r = 0;

    while (r == 0 && !link->is_broken) {
        bool is_open = wslay_event_recv(link->framing) == 0 && wslay_event_want_read(link->framing);
        ping_if_due(link);
        short events = flush(link) == -EAGAIN ? POLLIN | POLLOUT : POLLIN;
        if (!is_open)
            break_link(link);
        if (!is_open || link->messages.count > 0)
            break;
        ssize_t count = raw_connection_receive(&link->connection, &link->received);
        if (count > 0)
            last_heard = monotonic_ms();
        else if (count != -EAGAIN || is_dead(link, last_heard))
            break_link(link);
        else if (ms_until(deadline) == 0)
            r = -ETIMEDOUT;
        else
            r = await(websocket, events, MIN(deadline, link->next_ping));
    }
    return r ?: link->messages.count > 0 ? 0 : -ECONNRESET;
}

int websocket_receive(struct websocket *websocket, int64_t deadline,
                      const struct websocket_message **message)
{
    struct websocket_link *link = &websocket->link;
    int r = is_cancelled(&websocket->cancellation) ? -ECANCELED
            : ms_until(deadline) == 0              ? -ETIMEDOUT
                                                   : 0;

    pthread_mutex_lock(&websocket->lock);
    if (r == 0 && link->delivered == link->messages.count) {
        forget_messages(link);
        r = receive_messages(websocket, deadline);
    }
    if (r == 0)
        *message = link->messages.items[link->delivered++];
    pthread_mutex_unlock(&websocket->lock);
    return r;
}

int websocket_send(struct websocket *websocket, enum websocket_kind kind, const void *bytes,
                   size_t length)
{
    struct websocket_link *link = &websocket->link;
    const struct wslay_event_msg frame = {
        kind == WEBSOCKET_TEXT ? WSLAY_TEXT_FRAME : WSLAY_BINARY_FRAME, bytes, length};
    int r = is_cancelled(&websocket->cancellation) ? -ECANCELED : 0;

    pthread_mutex_lock(&websocket->send_lock);
    pthread_mutex_lock(&websocket->lock);
    if (r == 0 && (link->is_broken || wslay_event_queue_msg(link->framing, &frame) < 0))
        r = -ECONNRESET;
    link->input_size += length;
    while (r == 0 && (r = flush(link)) == -EAGAIN)
        r = await(websocket, POLLOUT, NO_DEADLINE);
    pthread_mutex_unlock(&websocket->lock);
    pthread_mutex_unlock(&websocket->send_lock);
    return r;
}

int websocket_send_json(struct websocket *websocket, json_t *value)
{
    AUTO_JSON json_t *owned = value;
    AUTO_FREE char *text = allocated(json_dumps(owned, JSON_COMPACT));

    return websocket_send(websocket, WEBSOCKET_TEXT, text, strlen(text));
}

int send_shell_input(struct websocket *websocket, const struct buf *message,
                     const atomic_bool *has_ended)
{
    if (*has_ended)
        return cancellation_wait(&websocket->cancellation, 0) ?: -EPIPE;
    int r = websocket_send(websocket, WEBSOCKET_BINARY, message->data, message->length);

    return r == -ECONNRESET && *has_ended ? -EPIPE : r;
}

json_t *websocket_json(const struct websocket_message *message)
{
    if (message->kind != WEBSOCKET_TEXT && message->kind != WEBSOCKET_CLOSE)
        return NULL;
    return json_loadb(message->bytes.data, message->bytes.length, 0, NULL);
}
