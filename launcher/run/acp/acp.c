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
#include "run/acp/parent_watch.h"
#include "run/acp/relay.h"

#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/signalfd.h>

enum {
    EDITOR_IS_BEHIND = 1 << 20, /* bytes */
    LAST_READS = 256,           /* more than empty a pipe of any size */
    NO_DEADLINE = -1,
};

/* Each but the first ends at its deadline, if the next has not begun by then. */
enum phase {
    PHASE_SERVING,
    PHASE_EXCUSING,    /* the start has failed, and the editor has yet to ask */
    PHASE_DRAINING,    /* the editor's input has ended, and an agent is still starting on it */
    PHASE_CLOSING,     /* the agents' input has ended */
    PHASE_TERMINATING, /* they have been sent TERM */
    PHASE_KILLING,
    PHASE_DONE,
};

static const int64_t PHASE_MS[PHASE_DONE + 1] = {
    [PHASE_EXCUSING] = 5000, [PHASE_DRAINING] = 10000,
    [PHASE_CLOSING] = 3000,  [PHASE_TERMINATING] = TERM_TO_KILL_MS,
    [PHASE_KILLING] = 5000,
};

struct loop {
    struct relay relay;
    int signals;
    int stream_flags[STDERR_FILENO + 1];
    enum phase phase;
    int64_t deadline;
    int status;
};

struct sender {
    struct relay *relay;
    struct agent_process *agent;
};

static void advance(struct loop *loop, enum phase phase)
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

static void on_editors_frame(struct rpc_message *rpc, void *relay)
{
    relay_from_editor(relay, rpc);
}

static void on_agents_frame(struct rpc_message *rpc, void *context)
{
    const struct sender *sender = context;

    relay_from_agent(sender->relay, sender->agent, rpc);
}

static bool is_listening(const struct loop *loop)
{
    return loop->phase < PHASE_CLOSING && loop->relay.editor.input >= 0;
}

static bool keeps_up(const struct rpc_conn *editor)
{
    return rpc_conn_backlog(editor) < EDITOR_IS_BEHIND;
}

static bool hear_agent(struct relay *relay, struct agent_process *agent)
{
    return agent->conn.input >= 0 &&
           rpc_conn_receive(&agent->conn, on_agents_frame, &(struct sender){relay, agent});
}

static void serve_agent(struct relay *relay, struct agent_process *agent)
{
    agent_pass_errors(agent);
    if (keeps_up(&relay->editor))
        hear_agent(relay, agent);
    rpc_conn_flush(&agent->conn);
}

/* Each agent first gets all that was meant for it. */
static void end_inputs(const struct relay *relay)
{
    VEC_EACH (struct agent_process *, agent, &relay->agents) {
        if (rpc_conn_backlog(&agent->conn) == 0 && json_array_size(agent->queued) == 0)
            rpc_conn_hang_up(&agent->conn);
    }
}

/* Returns whether the agent was gone. Its status is gym's, unless gym has ended it. */
static bool reap_agent(struct loop *loop, struct agent_process *agent)
{
    int status;

    if (!agent_reap(agent, &status))
        return false;
    for (int i = 0; i < LAST_READS && hear_agent(&loop->relay, agent); i++)
        continue;
    for (int i = 0; i < LAST_READS && agent_pass_errors(agent); i++)
        continue;
    relay_reap_agent(&loop->relay, agent, status);
    bool counts = loop->phase >= PHASE_DRAINING || loop->relay.is_over || loop->relay.failure;
    if (counts && loop->phase < PHASE_TERMINATING && loop->status == 0)
        loop->status = status;
    return true;
}

static void take_signals(struct loop *loop)
{
    for (struct signalfd_siginfo info; read(loop->signals, &info, sizeof info) == sizeof info;) {
        if (info.ssi_signo == SIGCHLD) {
            VEC_EACH (struct agent_process *, agent, &loop->relay.agents)
                agent_at -= reap_agent(loop, agent);
        } else if (info.ssi_signo != SIGPIPE) {
            loop->status = STATUS_SIGNAL_BASE + (int)info.ssi_signo;
            advance(loop, PHASE_TERMINATING);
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

static void choose_phase(struct loop *loop)
{
    const struct relay *relay = &loop->relay;

    if (loop->phase != PHASE_SERVING && monotonic_ms() >= loop->deadline)
        advance(loop, loop->phase + 1);
    if (relay->failure)
        advance(loop, isatty(STDIN_FILENO) ? PHASE_CLOSING : PHASE_EXCUSING);
    if (relay->editor.input < 0)
        advance(loop, is_starting(relay) ? PHASE_DRAINING : PHASE_CLOSING);
    if (relay->is_over || relay->editor.output < 0)
        advance(loop, PHASE_CLOSING);
    if (loop->phase >= PHASE_CLOSING && relay->agents.count == 0 &&
        rpc_conn_backlog(&relay->editor) == 0)
        advance(loop, PHASE_DONE);
}

static struct pollfd *watch_wire(struct pollfd *slot, const struct rpc_conn *conn, bool reads)
{
    *slot++ = (struct pollfd){reads ? conn->input : -1, POLLIN, 0};
    *slot++ = (struct pollfd){rpc_conn_backlog(conn) > 0 ? conn->output : -1, POLLOUT, 0};
    return slot;
}

static void await_work(const struct loop *loop)
{
    const struct relay *relay = &loop->relay;
    AUTO_FREE struct pollfd *slots =
        xreallocarray(NULL, 3 * (relay->agents.count + 1), sizeof *slots);
    struct pollfd *slot = watch_wire(slots, &relay->editor, is_listening(loop));
    int64_t left = loop->deadline - monotonic_ms();

    *slot++ = (struct pollfd){loop->signals, POLLIN, 0};
    VEC_EACH (const struct agent_process *, agent, &relay->agents) {
        slot = watch_wire(slot, &agent->conn, keeps_up(&relay->editor));
        *slot++ = (struct pollfd){agent->errors, POLLIN, 0};
    }
    poll(slots, (nfds_t)(slot - slots),
         loop->phase == PHASE_SERVING ? NO_DEADLINE : (int)(left > 0 ? left : 0));
}

static void run_loop(struct loop *loop)
{
    struct relay *relay = &loop->relay;

    for (;;) {
        take_signals(loop);
        if (is_listening(loop))
            rpc_conn_receive(&relay->editor, on_editors_frame, relay);
        VEC_EACH (struct agent_process *, agent, &relay->agents)
            serve_agent(relay, agent);
        rpc_conn_flush(&relay->editor);
        choose_phase(loop);
        if (loop->phase == PHASE_DONE)
            return;
        if (loop->phase >= PHASE_CLOSING)
            end_inputs(relay);
        await_work(loop);
    }
}

/* A signal that gym was told to ignore, as by nohup, is left so. */
static int open_signals(sigset_t *old)
{
    static const int endings[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM};
    sigset_t set = SIGNAL_SET(SIGCHLD, SIGPIPE);

    for (size_t i = 0; i < LENGTH(endings); i++) {
        if (!signal_is_ignored(endings[i]))
            sigaddset(&set, endings[i]);
    }
    sigprocmask(SIG_BLOCK, &set, old);
    return checked(signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK));
}

/*
 * Standard error too: an editor that does not read it loses messages, but not its agent. The three
 * may be one open file, so all are looked at before any is changed.
 */
static void unblock_streams(struct loop *loop)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        loop->stream_flags[fd] = fcntl(fd, F_GETFL);
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        fcntl(fd, F_SETFL, loop->stream_flags[fd] | O_NONBLOCK);
    loop->relay.editor.input = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0);
    loop->relay.editor.output = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
}

static void restore_streams(const struct loop *loop)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        fcntl(fd, F_SETFL, loop->stream_flags[fd]);
}

/* If the project is known, the agent can start while the editor is still getting ready. */
static int begin(struct relay *relay)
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
        r = relay_agent(relay, NULL, &agent);
    if (r == 0)
        return 0;
    relay->failure = xasprintf("gym cannot start in %s: %s", setup->dir, strerror(-r));
    return STATUS_FAILED;
}

int acp_serve(const struct acp_setup *setup)
{
    struct loop loop = {.relay.setup = setup};
    AUTO_CLOSE int signals = open_signals(&loop.relay.mask);

    if (signals < 0) {
        log_with_cause(signals, "cannot start the relay");
        return STATUS_FAILED;
    }
    loop.signals = signals;
    loop.relay.lost = allocated(json_object());
    unblock_streams(&loop);
    loop.status = begin(&loop.relay);
    run_loop(&loop);
    restore_streams(&loop);
    relay_clear(&loop.relay);
    return loop.status;
}
