#include "run/acp/agent_process.h"

#include "lib/alloc.h"
#include "lib/cleanup.h"
#include "lib/file.h"
#include "lib/log.h"
#include "lib/process.h"
#include "lib/quote.h"

#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/pidfd.h>
#include <sys/prctl.h>
#include <sys/wait.h>

enum {
    STREAMS = 3,
    MAX_STDERR_TAIL = 2048,
};

/* All other descriptors are closed: with a copy of a pipe here, its reader would see no end. */
static void watch_parent(int run, int relay)
{
    struct pollfd exits[] = {{dup2(run, 0), POLLIN, 0}, {dup2(relay, 1), POLLIN, 0}};

    close_range(LENGTH(exits), ~0U, 0);
    setsid();
    prctl(PR_SET_NAME, "gym-parent");
    while (poll(exits, LENGTH(exits), -1) < 0)
        continue;
    if (exits[0].revents)
        return;
    pidfd_send_signal(exits[0].fd, SIGTERM, NULL, 0);
    if (poll(exits, 1, TERM_TO_KILL_MS) <= 0)
        pidfd_send_signal(exits[0].fd, SIGKILL, NULL, 0);
}

/*
 * Editors end their agents with KILL, and a run that has no time limit must not be left behind. So
 * this starts a child that exits with `run`. If the relay dies first, the child sends `run` TERM,
 * and later KILL. Returns the child's pid.
 */
static pid_t parent_watch_start(pid_t run)
{
    AUTO_CLOSE int run_fd = pidfd_open(run, 0);
    AUTO_CLOSE int own_fd = run_fd < 0 ? -1 : pidfd_open(getpid(), 0);
    pid_t pid = own_fd < 0 ? negative_errno() : checked(fork());

    if (pid != 0)
        return pid;
    watch_parent(run_fd, own_fd);
    _exit(EXIT_SUCCESS);
}

struct pipes {
    int parent[STREAMS];
    int child[STREAMS];
};

static void pipes_close(struct pipes *pipes)
{
    for (int stream = 0; stream < STREAMS; stream++) {
        close_fd(&pipes->parent[stream]);
        close_fd(&pipes->child[stream]);
    }
}

int agent_start(const struct acp_setup *setup, const char *dir, const char *session_dir,
                const sigset_t *mask, struct agent_process **started)
{
    AUTO(pipes_close) struct pipes pipes = {{-1, -1, -1}, {-1, -1, -1}};

    for (int stream = 0; stream < STREAMS; stream++) {
        int ends[2];
        if (pipe2(ends, O_CLOEXEC) < 0)
            return negative_errno();
        pipes.parent[stream] = ends[stream == STDIN_FILENO];
        pipes.child[stream] = ends[stream != STDIN_FILENO];
        fcntl(pipes.parent[stream], F_SETFL, O_NONBLOCK);
    }
    pid_t pid = checked(fork());
    if (pid < 0)
        return pid;
    if (pid == 0) {
        /*
         * An editor may kill its child's whole group. Outside that, the run can still end in order.
         */
        setsid();
        for (int stream = 0; stream < STREAMS; stream++) {
            if (dup2(pipes.child[stream], stream) < 0)
                _exit(STATUS_FAILED);
        }
        close_range(STREAMS, ~0U, 0);
        sigprocmask(SIG_SETMASK, mask, NULL);
        _exit(setup->run(dir, session_dir, setup->context));
    }
    pid_t parent_watch = parent_watch_start(pid);
    if (parent_watch < 0) {
        kill(pid, SIGKILL);
        waitpid(pid, NULL, 0);
        return parent_watch;
    }
    *started = NEW(struct agent_process, .pid = pid, .parent_watch = parent_watch,
                   .conn.output = take_fd(&pipes.parent[STDIN_FILENO]),
                   .conn.input = take_fd(&pipes.parent[STDOUT_FILENO]),
                   .stderr_fd = take_fd(&pipes.parent[STDERR_FILENO]),
                   .session_dir = session_dir ? xstrdup(session_dir) : NULL, .queued = json_array(),
                   .pending_requests = json_object(), .conversations = json_object());
    return 0;
}

int acp_announce(const struct session *session, const char *view)
{
    json_t *params = allocated(json_object());
    AUTO_BUF struct buf line = {0};

    json_set_text(params, "session", session->dir);
    json_set_text(params, "view", view);
    AUTO_JSON json_t *message = rpc_call(NULL, "announce", params);
    rpc_message_write(message, &line);
    int r = write_all(STDOUT_FILENO, line.data, line.length);
    return r < 0 ? fail_errno(r, "cannot reach the relay to the editor") : 0;
}

static void keep_tail(struct buf *tail, const char *bytes, size_t length)
{
    buf_add(tail, bytes, length);
    if (tail->length <= MAX_STDERR_TAIL)
        return;
    const char *window = tail->data + tail->length - MAX_STDERR_TAIL;
    const char *newline = memchr(window, '\n', MAX_STDERR_TAIL - 1);
    const char *start = newline ? newline + 1 : window;
    tail->length -= (size_t)(start - tail->data);
    memmove(tail->data, start, tail->length + 1);
}

bool agent_forward_stderr(struct agent_process *agent)
{
    char chunk[BUFSIZ];
    ssize_t length = read(agent->stderr_fd, chunk, sizeof chunk);

    if (length == 0)
        close_fd(&agent->stderr_fd);
    if (length <= 0)
        return false;
    print_escaped(stderr, chunk, (size_t)length);
    keep_tail(&agent->stderr_tail, chunk, (size_t)length);
    return true;
}

bool agent_reap(struct agent_process *agent, int *status)
{
    int how;

    if (waitpid(agent->pid, &how, WNOHANG) != agent->pid)
        return false;
    waitpid(agent->parent_watch, NULL, 0);
    *status = shell_status(how);
    return true;
}

void agent_free(struct agent_process *agent)
{
    while (agent->calls.count > 0)
        agent_drop_call(agent, agent->calls.items[0]);
    vec_clear(&agent->calls);
    rpc_conn_clear(&agent->conn);
    close_fd(&agent->stderr_fd);
    buf_clear(&agent->stderr_tail);
    free(agent->session_dir);
    free(agent->view);
    json_decref(agent->queued);
    json_decref(agent->pending_requests);
    json_decref(agent->conversations);
    free(agent);
}

struct pending_call *agent_add_call(struct agent_process *agent, const json_t *request)
{
    struct pending_call *call =
        NEW(struct pending_call, .id = json_incref(json_object_get(request, "id")),
            .method = xstrdup(rpc_text(request, "method")),
            .params = RPC_PICK(json_object_get(request, "params"), "sessionId", "cwd", "cursor"));

    vec_push(&agent->calls, call);
    return call;
}

struct pending_call *agent_find_call(const struct agent_process *agent, const json_t *id)
{
    VEC_EACH (struct pending_call *, call, &agent->calls) {
        if (json_equal(call->id, id))
            return call;
    }
    return NULL;
}

void agent_drop_call(struct agent_process *agent, struct pending_call *call)
{
    vec_remove(&agent->calls, call);
    json_decref(call->id);
    json_decref(call->params);
    free(call->method);
    free(call);
}
