/*
 * gym-remote holds a cloud's key outside the sandbox, and runs scripts in a session's remote
 * sandbox. It is a program of its own so that the other modes never load TLS. It never writes to
 * the view: that is for gym-transfer, which is confined.
 */
#include "lib/alloc.h"
#include "lib/log.h"
#include "lib/process.h"
#include "lib/socket.h"
#include "run/net/gateway_control.h"
#include "run/remote/remote_lease.h"
#include "run/remote/remote_msg.h"
#include "run/remote/server/leases.h"
#include "run/remote/server/remote_ports.h"
#include "run/remote/server/script_service.h"
#include "run/remote/server/spare_shells.h"
#include "run/remote/server/threads.h"
#include "run/remote/server/withheld.h"

#include <curl/curl.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>

static const char HELP[] =
    "Usage: gym-remote serve SESSION-DIR\n"
    "       gym-remote delete SANDBOX\n"
    "\n"
    "Runs a session's commands in a cloud. Only gym starts it; see `man gym-cloud`.\n";

enum {
    MAX_SCRIPTS = 128,
    PAUSE_MS = 20,
};

/* These are static because threads run until the process exits. */
static struct session *session;
static atomic_int scripts;

static json_t *receive_request(int client)
{
    AUTO_REMOTE_MSG struct remote_msg msg = {0};

    return remote_msg_receive(client, &msg) == 0 && msg.kind == MSG_REQUEST ? remote_msg_json(&msg)
                                                                            : NULL;
}

static void answer_withheld(int client, const json_t *request)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

    pthread_mutex_lock(&lock);
    AUTO_JSON json_t *answer = withheld_answer(session, request);
    pthread_mutex_unlock(&lock);
    remote_msg_send_result(client, 0, answer);
}

static void *serve_script(void *argument)
{
    AUTO_FREE int *fd = argument;
    AUTO_CLOSE int client = *fd;
    AUTO_JSON json_t *request = receive_request(client);
    const char *op = json_string_at(request, "op") ?: "";

    if (strcmp(op, "run") == 0)
        script_serve(client, request);
    else if (strcmp(op, "withheld") == 0)
        answer_withheld(client, request);
    else if (strcmp(op, "preview") == 0)
        remote_ports_serve_preview(client, request, session);
    scripts--;
    return NULL;
}

static void *serve_lease(void *argument)
{
    AUTO_FREE int *fd = argument;
    AUTO_CLOSE int client = *fd;
    struct ucred peer;
    AUTO_JSON json_t *request =
        socket_peer_is_on_host(client, &peer) ? receive_request(client) : NULL;

    if (!request)
        return NULL;
    log_set_sink(remote_msg_open_notices(client));
    lease_serve(client, request, session, REMOTE_TRANSFER_FD);
    fclose(log_set_sink(NULL));
    return NULL;
}

static bool accept_client(int listener, void *(*serve)(void *))
{
    int client = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
    int *fd = NEW(int, client);

    if (client >= 0 && thread_start_detached(serve, fd))
        return true;
    close_fd(fd);
    free(fd);
    poll(NULL, 0, PAUSE_MS);
    return false;
}

static _Noreturn void *keep_alive(UNUSED void *argument)
{
    for (unsigned seconds = SPARES_REFRESH_S;; seconds += SPARES_REFRESH_S) {
        sleep(SPARES_REFRESH_S);
        leases_exit_if_none();
        if (seconds % CLOUD_KEEP_ALIVE_S == 0)
            remote_sandbox_keep_alive();
        spares_refresh();
    }
}

static _Noreturn void *reload_hosts(void *argument)
{
    struct pollfd listener = {*(int *)argument, POLLIN, 0};

    for (;;) {
        poll(&listener, 1, -1);
        gateway_control_serve(listener.fd, leases_reload_hosts);
    }
}

static int serve(const char *session_dir)
{
    static int control;

    for (int fd = REMOTE_LEASE_FD; fd <= REMOTE_TRANSFER_FD; fd++) {
        if (fcntl(fd, F_SETFD, FD_CLOEXEC) < 0)
            return fail(STATUS_FAILED, "only gym can start this");
    }
    if (session_open(session_dir, &session) < 0)
        return STATUS_FAILED;
    process_detach_helper("gym-remote");
    process_raise_fd_limit();
    control = gateway_control_listen(session);
    if (!thread_start_detached(keep_alive, NULL) || !thread_start_detached(reload_hosts, &control))
        return fail(STATUS_FAILED, "cannot start a thread");
    process_release_streams();
    for (;;) {
        bool is_full = scripts >= MAX_SCRIPTS;
        struct pollfd waiting[] = {{REMOTE_LEASE_FD, POLLIN, 0},
                                   {is_full ? -1 : REMOTE_SCRIPTS_FD, POLLIN, 0}};
        poll(waiting, LENGTH(waiting), is_full ? PAUSE_MS : -1);
        if (waiting[0].revents)
            accept_client(REMOTE_LEASE_FD, serve_lease);
        if (waiting[1].revents && accept_client(REMOTE_SCRIPTS_FD, serve_script))
            scripts++;
    }
}

int main(int argc, char **argv)
{
    /* No core dump may bring the key to a disk, and no other process may read it. */
    prctl(PR_SET_DUMPABLE, 0UL);
    signal(SIGPIPE, SIG_IGN);
    curl_global_init(CURL_GLOBAL_DEFAULT);
    if (argc == 2 && strcmp(argv[1], "--version") == 0)
        return puts("gym-remote " GYM_VERSION) < 0 ? STATUS_FAILED : 0;
    if (argc != 3 || (strcmp(argv[1], "serve") != 0 && strcmp(argv[1], "delete") != 0)) {
        bool asked = argc == 2 && strcmp(argv[1], "--help") == 0;
        fputs(HELP, asked ? stdout : stderr);
        return asked ? 0 : STATUS_FAILED;
    }
    /* Its messages reach people as gym's own. */
    program_invocation_short_name = (char[]){"gym"};
    if (strcmp(argv[1], "serve") == 0)
        return serve(argv[2]);
    return remote_sandbox_delete_recorded(argv[2]) < 0 ? STATUS_FAILED : 0;
}
