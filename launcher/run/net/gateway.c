#include "run/net/gateway.h"

#include "lib/file.h"
#include "lib/log.h"
#include "lib/process.h"
#include "lib/socket.h"
#include "run/net/listeners.h"
#include "run/net/netns_helper.h"
#include "run/net/server.h"

#include <signal.h>
#include <string.h>
#include <sys/wait.h>

/* The gateway's one message on the keep-alive socket is the result of its start. */
static void gateway_main(const struct net_policy *policy, const struct session *session, pid_t init,
                         int netns_helper, int keepalive_fd)
{
    static struct listener_vec listeners;

    process_detach_helper("gym-gateway");
    /* Holding the session's lock or the view's descriptor would keep those alive. */
    close_all_but(STDERR_FILENO + 1, (int[]){session->dir_fd, keepalive_fd, netns_helper}, 3);
    netns_helper_adopt(netns_helper);
    int r = listeners_open(policy, init, &listeners);
    process_release_streams();
    send(keepalive_fd, &r, sizeof r, MSG_NOSIGNAL);
    if (r == 0)
        server_run(policy, session, &listeners, keepalive_fd);
    netns_helper_stop();
}

static int await_start(int keepalive_fd)
{
    int result;

    if (TEMP_FAILURE_RETRY(recv(keepalive_fd, &result, sizeof result, 0)) != sizeof result)
        return fail(-EIO, "the sandbox's network gateway died as it started");
    return result;
}

int gateway_start(const struct net_policy *policy, const struct session *session, pid_t init,
                  int netns_helper, struct gateway *gateway)
{
    AUTO_CLOSE int parent_fd = -1;
    AUTO_CLOSE int child_fd = -1;

    if ((!init || policy->is_shared) && policy->published.count == 0)
        return 0;
    int r = socket_pair(&parent_fd, &child_fd);
    if (r < 0)
        return fail_errno(r, "cannot start the sandbox's network gateway");
    pid_t pid = checked(fork());
    if (pid == 0) {
        gateway_main(policy, session, init, netns_helper, child_fd);
        _exit(EXIT_SUCCESS);
    }
    close_fd(&child_fd);
    if (pid < 0)
        return fail_errno(pid, "cannot start the sandbox's network gateway");
    *gateway = (struct gateway){pid, take_fd(&parent_fd)};
    r = await_start(gateway->keepalive_fd);
    if (r < 0)
        gateway_stop(gateway);
    return r;
}

void gateway_stop(struct gateway *gateway)
{
    int status = 0;

    if (gateway->pid == 0)
        return;
    /* Unlike close(), this tells even if another child of gym's has inherited the descriptor. */
    shutdown(gateway->keepalive_fd, SHUT_RDWR);
    kill(gateway->pid, SIGCONT);
    TEMP_FAILURE_RETRY(waitpid(gateway->pid, &status, 0));
    if (WIFSIGNALED(status))
        log_warning("the sandbox's network gateway died (%s), which closed the allowed hosts and "
                    "published ports; the next start has them again",
                    strsignal(WTERMSIG(status)));
    gateway_abandon(gateway);
}

void gateway_abandon(struct gateway *gateway)
{
    if (gateway->pid != 0)
        close(gateway->keepalive_fd);
    *gateway = (struct gateway){0};
}
