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
} porter = {PTHREAD_MUTEX_INITIALIZER, 0, -1};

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
    return order->listening ? stream_listen(&order->address)
                            : stream_socket(order->address.any.sa_family);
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

void porter_serve(int channel)
{
    work(channel, 0);
}

void porter_adopt(int channel)
{
    porter.channel = channel;
}

int porter_start(pid_t init)
{
    AUTO_CLOSE int far_end = -1;

    if (porter.channel >= 0)
        return 0;
    int r = socket_pair(&porter.channel, &far_end);
    if (r < 0)
        return r;
    porter.pid = checked(fork());
    if (porter.pid == 0) {
        work(far_end, join(init));
        _exit(EXIT_SUCCESS);
    }
    return porter.pid < 0 ? porter.pid : 0;
}

static int place(const struct order *order)
{
    pthread_mutex_lock(&porter.lock);
    int r = checked((int)send(porter.channel, order, sizeof *order, MSG_NOSIGNAL));
    if (r >= 0)
        r = collect(porter.channel);
    pthread_mutex_unlock(&porter.lock);
    return r;
}

int porter_listen(const union address *address)
{
    return place(&(struct order){true, *address});
}

int porter_socket(int family)
{
    return place(&(struct order){.address.any.sa_family = (sa_family_t)family});
}

void porter_stop(void)
{
    pthread_mutex_lock(&porter.lock);
    close_fd(&porter.channel);
    if (porter.pid > 0)
        waitpid(porter.pid, NULL, 0);
    porter.pid = 0;
    pthread_mutex_unlock(&porter.lock);
}
