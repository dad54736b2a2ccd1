#include "run/net/netns_helper.h"

#include "lib/file.h"
#include "lib/socket.h"
#include "run/net/tcp.h"

#include <pthread.h>
#include <sched.h>
#include <string.h>
#include <sys/pidfd.h>
#include <sys/wait.h>

struct order {
    bool listening;
    union address address; /* its family alone counts, unless `listening` */
};

static struct {
    pthread_mutex_t lock; /* keeps each answer with its order */
    pid_t pid;
    int channel;
} netns_helper = {PTHREAD_MUTEX_INITIALIZER, 0, -1};

/* `result` is a descriptor, or a negative errno. */
static void deliver(int channel, int result)
{
    int r = socket_send(channel, &result, sizeof result, result);

    if (r < 0)
        socket_send(channel, &r, sizeof r, -1);
}

static int collect(int channel)
{
    AUTO_CLOSE int fd = -1;
    int result = 0;
    int r = socket_receive(channel, &result, sizeof result, &fd);

    if (r < 0 || result < 0)
        return r < 0 ? r : result;
    return fd < 0 ? -EMFILE : take_fd(&fd);
}

static int join(pid_t init)
{
    AUTO_CLOSE int pidfd = checked(pidfd_open(init, 0));

    return pidfd < 0 ? pidfd : checked(setns(pidfd, CLONE_NEWUSER | CLONE_NEWNET));
}

static int fulfil(const struct order *order)
{
    return order->listening ? tcp_listen(&order->address)
                            : tcp_socket(order->address.any.sa_family);
}

/* A failure to join is the answer to every order. */
static void work(int channel, int joined)
{
    close_all_but(0, &channel, 1);
    for (struct order order; recv(channel, &order, sizeof order, 0) == sizeof order;) {
        AUTO_CLOSE int result = joined < 0 ? joined : fulfil(&order);
        deliver(channel, result);
    }
}

void netns_helper_serve(int channel)
{
    work(channel, 0);
}

void netns_helper_adopt(int channel)
{
    netns_helper.channel = channel;
}

int netns_helper_start(pid_t init)
{
    AUTO_CLOSE int far_end = -1;

    if (netns_helper.channel >= 0)
        return 0;
    int r = socket_pair(&netns_helper.channel, &far_end);
    if (r < 0)
        return r;
    netns_helper.pid = checked(fork());
    if (netns_helper.pid == 0) {
        work(far_end, join(init));
        _exit(EXIT_SUCCESS);
    }
    return netns_helper.pid < 0 ? netns_helper.pid : 0;
}

static int place(const struct order *order)
{
    pthread_mutex_lock(&netns_helper.lock);
    int r = checked((int)send(netns_helper.channel, order, sizeof *order, MSG_NOSIGNAL));
    if (r >= 0)
        r = collect(netns_helper.channel);
    pthread_mutex_unlock(&netns_helper.lock);
    return r;
}

int netns_helper_listen(const union address *address)
{
    return place(&(struct order){true, *address});
}

int netns_helper_socket(int family)
{
    return place(&(struct order){.address.any.sa_family = (sa_family_t)family});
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
