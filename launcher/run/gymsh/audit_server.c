#include "run/gymsh/audit_server.h"

#include "lib/alloc.h"
#include "lib/signals.h"
#include "run/gymsh/audit_msg.h"
#include "session/control_client.h"
#include "session/event_log.h"

#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <sys/socket.h>

enum {
    MOST_SILENT_CLIENTS = 64,
    LISTENER = MOST_SILENT_CLIENTS,
    SIGNALS,
    SLOTS,
};

struct scribe {
    const struct session *session;
    uint64_t max_timeout_ms;
    struct pollfd slots[SLOTS]; /* first the clients that have not spoken yet, as a ring */
    size_t oldest;
};

static void log_report(const struct scribe *scribe, const struct report *report)
{
    static const char *const events[] = {
        [REPORT_COMMAND] = "command", [REPORT_BLOCKED] = "blocked", [REPORT_TIMEOUT] = "timeout"};
    AUTO_JSON json_t *fields = allocated(json_object());

    json_set_text(fields, "command", report->command);
    if (report->kind == REPORT_BLOCKED) {
        json_set_text(fields, "rule", report->rule);
        json_set_text(fields, "reason", report->reason);
    } else if (report->kind == REPORT_TIMEOUT) {
        json_set_count(fields, "ms", scribe->max_timeout_ms);
    }
    /* A full disk must not keep the command from running: it may be the one that makes room. */
    events_add(scribe->session, events[report->kind], fields);
}

/* Without a daemon there is no view to bring up to date. */
static void pass_barrier(const struct session *session)
{
    AUTO_JSON json_t *request = allocated(json_pack("{ss}", "op", "barrier"));

    control_call(session, request, NULL);
}

/* Closes the connection, unless nothing has arrived on it yet. */
static void serve(const struct scribe *scribe, int *client)
{
    struct report report;
    int r = report_receive(*client, &report);

    if (r == 0) {
        log_report(scribe, &report);
        if (report.kind == REPORT_COMMAND)
            pass_barrier(scribe->session);
    }
    if (r != -EAGAIN)
        close_fd(client);
}

/* A silent client takes the place of the one that has been silent longest. */
static bool admit(struct scribe *scribe)
{
    int client = accept4(scribe->slots[LISTENER].fd, NULL, NULL, SOCK_CLOEXEC);

    if (client < 0)
        return false;
    serve(scribe, &client);
    if (client >= 0) {
        int *slot = &scribe->slots[scribe->oldest++ % MOST_SILENT_CLIENTS].fd;
        serve(scribe, slot);
        close_fd(slot);
        *slot = client;
    }
    return true;
}

static int open_term_signal(void)
{
    sigset_t term = SIGNAL_SET(SIGTERM);

    return signalfd(-1, &term, SFD_CLOEXEC);
}

void scribe_run(int listener, const struct session *session, uint64_t max_timeout_ms)
{
    struct scribe scribe = {.session = session, .max_timeout_ms = max_timeout_ms};
    AUTO_CLOSE int signals = open_term_signal();

    for (size_t i = 0; i < SLOTS; i++)
        scribe.slots[i] = (struct pollfd){.fd = -1, .events = POLLIN};
    scribe.slots[LISTENER].fd = listener;
    scribe.slots[SIGNALS].fd = signals;
    while (signals >= 0 && !scribe.slots[SIGNALS].revents) {
        if (poll(scribe.slots, SLOTS, -1) < 0)
            continue;
        for (size_t i = 0; i < MOST_SILENT_CLIENTS; i++) {
            if (scribe.slots[i].revents)
                serve(&scribe, &scribe.slots[i].fd);
        }
        admit(&scribe);
    }
    /* Nobody new gets in, so this ends. */
    shutdown(listener, SHUT_RD);
    while (admit(&scribe))
        continue;
}
