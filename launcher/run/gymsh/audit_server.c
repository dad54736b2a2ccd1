#include "run/gymsh/audit_server.h"

#include "lib/alloc.h"
#include "lib/signals.h"
#include "overlay/history/checkpoint.h"
#include "run/gymsh/audit_msg.h"
#include "session/event_log.h"

#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/signalfd.h>
#include <sys/socket.h>

enum {
    MAX_SILENT_CLIENTS = 64,
    LISTENER = MAX_SILENT_CLIENTS,
    SIGNALS,
    SLOTS,
};

struct server {
    const struct session *session;
    uint64_t max_timeout_ms;
    struct pollfd slots[SLOTS]; /* first the clients that have not spoken yet, as a ring */
    size_t oldest;
};

static void log_msg(const struct server *server, const struct audit_msg *msg)
{
    static const char *const events[] = {
        [AUDIT_COMMAND] = "command", [AUDIT_BLOCKED] = "blocked", [AUDIT_TIMEOUT] = "timeout",
        [AUDIT_PROMPT] = "prompt",   [AUDIT_TITLE] = "title",     [AUDIT_END] = COMMAND_END_EVENT};
    AUTO_JSON json_t *fields = allocated(json_object());

    if (msg->kind != AUDIT_END)
        json_set_text(fields,
                      msg->kind == AUDIT_PROMPT || msg->kind == AUDIT_TITLE ? "text" : "command",
                      msg->command);
    if (msg->kind == AUDIT_COMMAND) {
        json_set_count(fields, "id", msg->id);
    } else if (msg->kind == AUDIT_END) {
        json_set_count(fields, "id", msg->id);
        json_set_count(fields, "status", msg->status);
        json_set_count(fields, "ms", msg->ms);
    } else if (msg->kind == AUDIT_BLOCKED) {
        json_set_text(fields, "rule", msg->rule);
        json_set_text(fields, "reason", msg->reason);
    } else if (msg->kind == AUDIT_TIMEOUT) {
        json_set_count(fields, "ms", server->max_timeout_ms);
    }
    /* A full disk must not keep the command from running: it may be the one that makes room. */
    event_log_add(server->session, events[msg->kind], fields);
}

/* Each prompt and each end of a command marks off what was written before it. */
static void note_cause(const struct session *session, const struct audit_msg *msg, int client)
{
    if (msg->kind == AUDIT_PROMPT)
        session_note_cause(session, (struct cause){.prompt = msg->command});
    if (msg->kind == AUDIT_END)
        session_note_cause(session, (struct cause){0});
    if (msg->kind != AUDIT_COMMAND)
        return;
    session_note_cause(session, (struct cause){.command = msg->command});
    AUTO_FREE char *notice = session_take_notice(session);
    if (notice)
        send(client, notice, strlen(notice), MSG_DONTWAIT | MSG_NOSIGNAL);
}

/* Closes the connection, unless nothing has arrived on it yet. */
static void serve(const struct server *server, int *client)
{
    struct audit_msg msg;
    int r = audit_msg_receive(*client, &msg);

    if (r == 0) {
        log_msg(server, &msg);
        note_cause(server->session, &msg, *client);
    }
    if (r != -EAGAIN)
        close_fd(client);
}

/* A silent client takes the place of the one that has been silent longest. */
static bool accept_client(struct server *server)
{
    int client = accept4(server->slots[LISTENER].fd, NULL, NULL, SOCK_CLOEXEC);

    if (client < 0)
        return false;
    serve(server, &client);
    if (client >= 0) {
        int *slot = &server->slots[server->oldest++ % MAX_SILENT_CLIENTS].fd;
        serve(server, slot);
        close_fd(slot);
        *slot = client;
    }
    return true;
}

void audit_server_run(int listener, const struct session *session, uint64_t max_timeout_ms)
{
    struct server server = {.session = session, .max_timeout_ms = max_timeout_ms};
    sigset_t term = SIGNAL_SET(SIGTERM);
    AUTO_CLOSE int signals = signalfd(-1, &term, SFD_CLOEXEC);

    for (size_t i = 0; i < SLOTS; i++)
        server.slots[i] = (struct pollfd){.fd = -1, .events = POLLIN};
    server.slots[LISTENER].fd = listener;
    server.slots[SIGNALS].fd = signals;
    while (signals >= 0 && !server.slots[SIGNALS].revents) {
        if (poll(server.slots, SLOTS, -1) < 0)
            continue;
        for (size_t i = 0; i < MAX_SILENT_CLIENTS; i++) {
            if (server.slots[i].revents)
                serve(&server, &server.slots[i].fd);
        }
        accept_client(&server);
    }
    /* After the shutdown no client can connect, so the loop ends. */
    shutdown(listener, SHUT_RD);
    while (accept_client(&server))
        continue;
}
