#include "run/net/netns_helper.h"

#include "lib/file.h"
#include "lib/process.h"
#include "lib/socket.h"
#include "run/net/preview_msg.h"
#include "run/net/tcp.h"

#include <pthread.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/wait.h>

enum socket_kind {
    SOCKET_UNCONNECTED,
    SOCKET_LISTENING,
    SOCKET_RAW,
    SOCKET_PREVIEWS,
};

struct socket_request {
    enum socket_kind kind;
    union address address; /* its family alone counts, unless the socket is to listen */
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

static int make_socket(const struct socket_request *request)
{
    int family = request->address.any.sa_family;

    if (request->kind == SOCKET_PREVIEWS)
        return preview_msg_listen();
    if (request->kind == SOCKET_RAW)
        return checked(socket(family, SOCK_RAW | SOCK_NONBLOCK | SOCK_CLOEXEC, IPPROTO_TCP));
    return request->kind == SOCKET_LISTENING ? tcp_listen(&request->address) : tcp_socket(family);
}

/* A failure to enter the namespace is the answer to every request. */
static void serve_requests(int channel, int enter_result)
{
    close_all_but(0, &channel, 1);
    for (struct socket_request request;
         recv(channel, &request, sizeof request, 0) == sizeof request;) {
        AUTO_CLOSE int result = enter_result ?: make_socket(&request);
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
    return request_socket(&(struct socket_request){SOCKET_LISTENING, *address});
}

int netns_helper_socket(int family)
{
    return request_socket(&(struct socket_request){.address.any.sa_family = (sa_family_t)family});
}

int netns_helper_raw_socket(int family)
{
    return request_socket(
        &(struct socket_request){SOCKET_RAW, .address.any.sa_family = (sa_family_t)family});
}

int netns_helper_preview_socket(void)
{
    return request_socket(&(struct socket_request){.kind = SOCKET_PREVIEWS});
}

pid_t netns_helper_pid(void)
{
    return netns_helper.pid;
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
