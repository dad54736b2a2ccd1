#include "run/net/netns_helper.h"

#include "lib/file.h"
#include "lib/socket.h"
#include "run/net/tcp.h"

#include <pthread.h>
#include <sched.h>
#include <string.h>
#include <sys/pidfd.h>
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

/* `result` is a descriptor, or a negative errno. */
static void send_result(int channel, int result)
{
    int r = socket_send(channel, &result, sizeof result, result);

    if (r < 0)
        socket_send(channel, &r, sizeof r, -1);
}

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

static int enter_namespace(pid_t init)
{
    AUTO_CLOSE int pidfd = checked(pidfd_open(init, 0));

    return pidfd < 0 ? pidfd : checked(setns(pidfd, CLONE_NEWUSER | CLONE_NEWNET));
}

static int make_socket(const struct socket_request *request)
{
    return request->listening ? tcp_listen(&request->address)
                              : tcp_socket(request->address.any.sa_family);
}

/* A failure to enter the namespace is the answer to every request. */
static void serve_requests(int channel, int enter_result)
{
    close_all_but(0, &channel, 1);
    for (struct socket_request request;
         recv(channel, &request, sizeof request, 0) == sizeof request;) {
        AUTO_CLOSE int result = enter_result < 0 ? enter_result : make_socket(&request);
        send_result(channel, result);
    }
}

void netns_helper_serve(int channel)
{
    serve_requests(channel, 0);
}

void netns_helper_adopt(int channel)
{
    netns_helper.channel = channel;
}

int netns_helper_start(pid_t init)
{
    AUTO_CLOSE int child_fd = -1;

    if (netns_helper.channel >= 0)
        return 0;
    int r = socket_pair(&netns_helper.channel, &child_fd);
    if (r < 0)
        return r;
    netns_helper.pid = checked(fork());
    if (netns_helper.pid == 0) {
        serve_requests(child_fd, enter_namespace(init));
        _exit(EXIT_SUCCESS);
    }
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
