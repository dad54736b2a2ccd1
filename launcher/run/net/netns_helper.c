#include "run/net/netns_helper.h"

#include "lib/file.h"
#include "lib/process.h"
#include "lib/socket.h"
#include "run/net/tcp.h"

#include <pthread.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/wait.h>

struct socket_request {
    bool listening;
    union address address; /* its family alone counts, unless `listening` */
};

static struct {
    pthread_mutex_t lock; /* keeps each answer with its request */
    pid_t pid;
    int channel;
} netns_helper = {PTHREAD_MUTEX_INITIALIZER, 0, -1};

static int receive_result(int channel)
{
    AUTO_CLOSE int fd = -1;
    int result = 0;
    int r = socket_receive(channel, &result, sizeof result, &fd);

    if (r < 0)
        return r;
    if (result < 0)
        return result;
    return fd < 0 ? -EMFILE : take_fd(&fd);
}

/* A failure to enter the namespace is the answer to every request. */
static void serve_requests(int channel, int enter_result)
{
    close_all_but(0, &channel, 1);
    for (struct socket_request request;
         recv(channel, &request, sizeof request, 0) == sizeof request;) {
        AUTO_CLOSE int result = enter_result;
        if (result == 0)
            result = request.listening ? tcp_listen(&request.address)
                                       : tcp_socket(request.address.any.sa_family);
        int r = socket_send(channel, &result, sizeof result, result);
        if (r < 0)
            socket_send(channel, &r, sizeof r, -1);
    }
}

pid_t netns_helper_fork(pid_t init, int *channel)
{
    pid_t pid = fork_connected(channel);

    if (pid != 0)
        return pid;
    if (!init)
        prctl(PR_SET_NAME, "gym-netns");
    serve_requests(*channel, init ? process_enter(init, CLONE_NEWUSER | CLONE_NEWNET) : 0);
    _exit(EXIT_SUCCESS);
}

void netns_helper_adopt(int channel)
{
    netns_helper.channel = channel;
}

int netns_helper_start(pid_t init)
{
    if (netns_helper.channel < 0)
        netns_helper.pid = netns_helper_fork(init, &netns_helper.channel);
    return netns_helper.pid < 0 ? netns_helper.pid : 0;
}

static int request_socket(const struct socket_request *request)
{
    pthread_mutex_lock(&netns_helper.lock);
    int r = checked((int)send(netns_helper.channel, request, sizeof *request, MSG_NOSIGNAL));
    if (r >= 0)
        r = receive_result(netns_helper.channel);
    pthread_mutex_unlock(&netns_helper.lock);
    return r;
}

int netns_helper_listen(const union address *address)
{
    return request_socket(&(struct socket_request){true, *address});
}

int netns_helper_socket(int family)
{
    return request_socket(&(struct socket_request){.address.any.sa_family = (sa_family_t)family});
}

void netns_helper_stop(void)
{
    pthread_mutex_lock(&netns_helper.lock);
    close_fd(&netns_helper.channel);
    if (netns_helper.pid > 0)
        waitpid(netns_helper.pid, NULL, 0);
    netns_helper.pid = 0;
    pthread_mutex_unlock(&netns_helper.lock);
}
