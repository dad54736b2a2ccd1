/*
 * The relay's loop. It never waits for a write, and always reads the editor, so no two sides can
 * wait for each other. An agent is not read while the editor is behind, which bounds the memory.
 */
#include "run/acp/acp.h"

#include "lib/alloc.h"
#include "lib/clock.h"
#include "lib/log.h"
#include "lib/process.h"
#include "lib/signals.h"
#include "run/acp/relay.h"

#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/signalfd.h>

enum {
    MAX_EDITOR_BACKLOG = 1 << 20, /* bytes */
    MAX_FINAL_READS = 256,        /* enough to empty a pipe of any size */
    CHUNK = 64 * 1024,
    NO_DEADLINE = -1,
};

/* The relay only moves forward through these phases. Each but the first has a deadline. */
enum phase {
    PHASE_SERVING,
    PHASE_FAILED,      /* the start has failed, and the editor has yet to ask */
    PHASE_DRAINING,    /* the editor's input has ended, and an agent is still starting on it */
    PHASE_CLOSING,     /* the agents' input has ended */
    PHASE_TERMINATING, /* the agents have been sent TERM */
    PHASE_KILLING,
    PHASE_DONE,
};

static const int64_t PHASE_MS[PHASE_DONE + 1] = {
    [PHASE_FAILED] = 5000,  [PHASE_DRAINING] = 10000,
    [PHASE_CLOSING] = 3000, [PHASE_TERMINATING] = TERM_TO_KILL_MS,
    [PHASE_KILLING] = 5000,
};

struct relay_loop {
    struct relay relay;
    int signals;
    int stream_flags[STDERR_FILENO + 1];
    enum phase phase;
    int64_t deadline;
    int status;
};

static void enter_phase(struct relay_loop *loop, enum phase phase)
{
    if (phase <= loop->phase || phase > PHASE_DONE)
        return;
    loop->phase = phase;
    loop->deadline = monotonic_ms() + PHASE_MS[phase];
    VEC_EACH (const struct agent_process *, agent, &loop->relay.agents) {
        if (phase == PHASE_TERMINATING || phase == PHASE_KILLING)
            kill(agent->pid, phase == PHASE_KILLING ? SIGKILL : SIGTERM);
    }
}

static bool reads_editor(const struct relay_loop *loop)
{
    return loop->phase < PHASE_CLOSING && loop->relay.editor.input >= 0;
}

static bool editor_keeps_up(const struct rpc_conn *editor)
{
    return rpc_conn_backlog(editor) < MAX_EDITOR_BACKLOG;
}

/* Reads once from an agent, or with NULL from the editor. Returns false if nothing was there. */
static bool receive(struct relay *relay, struct agent_process *agent)
{
    struct rpc_conn *conn = agent ? &agent->conn : &relay->editor;
    char chunk[CHUNK];

    if (conn->input < 0)
        return false;
    ssize_t count = read(conn->input, chunk, sizeof chunk);
    if (count < 0 && (errno == EAGAIN || errno == EINTR))
        return false;
    /* The last line needs no newline. */
    const char *bytes = count > 0 ? chunk : "\n";
    size_t length = count > 0 ? (size_t)count : 1;
    for (struct rpc_message rpc; rpc_message_next(&conn->reader, &bytes, &length, &rpc);
         rpc_message_clear(&rpc)) {
        if (agent)
            relay_from_agent(relay, agent, &rpc);
        else
            relay_from_editor(relay, &rpc);
    }
    if (count <= 0)
        close_fd(&conn->input);
    return count > 0;
}

/* Each agent first gets all that was meant for it. */
static void close_agent_inputs(const struct relay *relay)
{
    VEC_EACH (struct agent_process *, agent, &relay->agents) {
        if (rpc_conn_backlog(&agent->conn) == 0 && json_array_size(agent->queued) == 0)
            rpc_conn_hang_up(&agent->conn);
    }
}

/* Returns whether the agent was gone. Its status is gym's, unless gym has ended it. */
static bool reap_agent(struct relay_loop *loop, struct agent_process *agent)
{
    int status;

    if (!agent_reap(agent, &status))
        return false;
    for (int i = 0; i < MAX_FINAL_READS && receive(&loop->relay, agent); i++)
        continue;
    for (int i = 0; i < MAX_FINAL_READS && agent_forward_stderr(agent); i++)
        continue;
    relay_reap_agent(&loop->relay, agent, status);
    bool counts = loop->phase >= PHASE_DRAINING || loop->relay.is_over || loop->relay.failure;
    if (counts && loop->phase < PHASE_TERMINATING && loop->status == 0)
        loop->status = status;
    return true;
}

static void handle_signals(struct relay_loop *loop)
{
    for (struct signalfd_siginfo info; read(loop->signals, &info, sizeof info) == sizeof info;) {
        if (info.ssi_signo == SIGCHLD) {
            VEC_EACH (struct agent_process *, agent, &loop->relay.agents)
                agent_at -= reap_agent(loop, agent);
        } else if (info.ssi_signo != SIGPIPE) {
            loop->status = STATUS_SIGNAL_BASE + (int)info.ssi_signo;
            enter_phase(loop, PHASE_TERMINATING);
        }
    }
}

static bool is_starting(const struct relay *relay)
{
    VEC_EACH (const struct agent_process *, agent, &relay->agents) {
        if (!agent->has_initialized && agent->calls.count > 0)
            return true;
    }
    return false;
}

static void choose_phase(struct relay_loop *loop)
{
    const struct relay *relay = &loop->relay;

    if (loop->phase != PHASE_SERVING && monotonic_ms() >= loop->deadline)
        enter_phase(loop, loop->phase + 1);
    if (relay->failure)
        enter_phase(loop, isatty(STDIN_FILENO) ? PHASE_CLOSING : PHASE_FAILED);
    if (relay->editor.input < 0)
        enter_phase(loop, is_starting(relay) ? PHASE_DRAINING : PHASE_CLOSING);
    if (relay->is_over || relay->editor.output < 0)
        enter_phase(loop, PHASE_CLOSING);
    if (loop->phase >= PHASE_CLOSING && relay->agents.count == 0 &&
        rpc_conn_backlog(&relay->editor) == 0)
        enter_phase(loop, PHASE_DONE);
}

static struct pollfd *add_poll_slots(struct pollfd *slot, const struct rpc_conn *conn, bool reads)
{
    *slot++ = (struct pollfd){reads ? conn->input : -1, POLLIN, 0};
    *slot++ = (struct pollfd){rpc_conn_backlog(conn) > 0 ? conn->output : -1, POLLOUT, 0};
    return slot;
}

static void wait_for_events(const struct relay_loop *loop)
{
    const struct relay *relay = &loop->relay;
    AUTO_FREE struct pollfd *slots =
        xreallocarray(NULL, 3 * (relay->agents.count + 1), sizeof *slots);
    struct pollfd *slot = add_poll_slots(slots, &relay->editor, reads_editor(loop));
    int64_t left = loop->deadline - monotonic_ms();

    *slot++ = (struct pollfd){loop->signals, POLLIN, 0};
    VEC_EACH (const struct agent_process *, agent, &relay->agents) {
        slot = add_poll_slots(slot, &agent->conn, editor_keeps_up(&relay->editor));
        *slot++ = (struct pollfd){agent->stderr_fd, POLLIN, 0};
    }
    poll(slots, (nfds_t)(slot - slots),
         loop->phase == PHASE_SERVING ? NO_DEADLINE : (int)(left > 0 ? left : 0));
}

static void run_loop(struct relay_loop *loop)
{
    struct relay *relay = &loop->relay;

    for (;;) {
        handle_signals(loop);
        if (reads_editor(loop))
            receive(relay, NULL);
        VEC_EACH (struct agent_process *, agent, &relay->agents) {
            agent_forward_stderr(agent);
            if (editor_keeps_up(&relay->editor))
                receive(relay, agent);
            rpc_conn_flush(&agent->conn);
        }
        rpc_conn_flush(&relay->editor);
        choose_phase(loop);
        if (loop->phase == PHASE_DONE)
            return;
        if (loop->phase >= PHASE_CLOSING)
            close_agent_inputs(relay);
        wait_for_events(loop);
    }
}

/* A signal that gym was told to ignore, as by nohup, is left so. */
static int open_signals(sigset_t *old)
{
    static const int stop_signals[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM};
    sigset_t set = SIGNAL_SET(SIGCHLD, SIGPIPE);

    for (size_t i = 0; i < LENGTH(stop_signals); i++) {
        if (!signal_is_ignored(stop_signals[i]))
            sigaddset(&set, stop_signals[i]);
    }
    sigprocmask(SIG_BLOCK, &set, old);
    return checked(signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK));
}

/*
 * This covers standard error too: an editor that does not read it loses messages, but not its
 * agent. The three may be one open file, so all flags are read before any is changed.
 */
static void make_streams_nonblocking(struct relay_loop *loop)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        loop->stream_flags[fd] = fcntl(fd, F_GETFL);
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        fcntl(fd, F_SETFL, loop->stream_flags[fd] | O_NONBLOCK);
    loop->relay.editor.input = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0);
    loop->relay.editor.output = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
}

/* If the project is known, the agent can start while the editor is still getting ready. */
static int start_first_agent(struct relay *relay)
{
    const struct acp_setup *setup = relay->setup;
    struct agent_process *agent = NULL;

    if (setup->failure) {
        relay->failure = xstrdup(setup->failure);
        return STATUS_FAILED;
    }
    if (!setup->dir)
        return 0;
    int r = relay_set_project(relay, setup->dir);
    if (r == 0)
        r = relay_start_agent(relay, NULL, &agent);
    if (r == 0)
        return 0;
    relay->failure = xasprintf("gym cannot start in %s: %s", setup->dir, strerror(-r));
    return STATUS_FAILED;
}

int acp_serve(const struct acp_setup *setup)
{
    struct relay_loop loop = {.relay.setup = setup};
    AUTO_CLOSE int signals = open_signals(&loop.relay.mask);

    if (signals < 0)
        return fail_status(STATUS_FAILED, signals, "cannot start the relay");
    loop.signals = signals;
    loop.relay.ended_conversations = allocated(json_object());
    make_streams_nonblocking(&loop);
    loop.status = start_first_agent(&loop.relay);
    run_loop(&loop);
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        fcntl(fd, F_SETFL, loop.stream_flags[fd]);
    relay_clear(&loop.relay);
    return loop.status;
}
