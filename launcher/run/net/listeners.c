#include "run/net/listeners.h"

#include "lib/alloc.h"
#include "lib/log.h"
#include "run/net/netns_helper.h"

#include <stdio.h>
#include <string.h>

static void add_door(struct vec *doors, struct door door)
{
    struct door *added = xzalloc(sizeof *added);

    *added = door;
    vec_push(doors, added);
}

static union address loopback(uint16_t port)
{
    return (union address){.v4 = {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}}};
}

static int open_proxy(const struct net_plan *plan, pid_t init, struct vec *doors)
{
    union address address = loopback(net_plan_proxy_port(plan));
    int r = porter_start(init);
    int fd = r < 0 ? r : porter_listen(&address);

    if (fd < 0)
        return fail_errno(fd, "cannot listen on the sandbox's loopback");
    add_door(doors, (struct door){.kind = DOOR_PROXY, .fd = fd});
    return 0;
}

/* An answer shows that the porter is inside, which it can get only until init seals itself. */
static int await_porter(pid_t init)
{
    int r = porter_start(init);
    AUTO_CLOSE int fd = r < 0 ? r : porter_socket(AF_INET);

    return fd < 0 ? fail_errno(fd, "cannot reach the sandbox's loopback") : 0;
}

static int open_forwarded(const struct endpoint *target, struct vec *doors)
{
    struct addresses addresses;

    addresses_resolve(target, &addresses);
    for (size_t i = 0; i < addresses.count; i++) {
        int fd = porter_listen(&addresses.items[i]);
        /* IPv6 may be switched off. */
        if (fd < 0 && addresses.items[i].any.sa_family == AF_INET)
            return fail_errno(fd, "cannot forward %s", endpoint_format(target).text);
        if (fd >= 0)
            add_door(doors, (struct door){DOOR_FORWARDED, fd, *target, stream_socket});
    }
    return 0;
}

/* A port cannot lead both ways: a connection would go round in circles. */
static int check_direction(const struct net_plan *plan, const struct net_publication *publication)
{
    VEC_EACH (const struct endpoint *, forwarded, &plan->forwarded) {
        if (forwarded->port == publication->port || forwarded->port == publication->host_port)
            return fail(-EADDRINUSE,
                        "cannot publish port %u, which is forwarded from this machine "
                        "into the sandbox; use another",
                        forwarded->port);
    }
    return 0;
}

/* Returns the port on the host. */
static int open_published(const struct net_publication *publication, pid_t init, struct vec *doors)
{
    union address address = loopback(publication->host_port);
    AUTO_CLOSE int fd = stream_listen(&address);

    if (fd < 0) {
        AUTO_FREE char *cause = fd == -EADDRINUSE ? xstrdup("is taken")
                                                  : xasprintf("cannot be used (%s)", strerror(-fd));
        return fail(fd,
                    "cannot publish: port %u of this machine %s. --publish HOSTPORT:%u picks "
                    "another, and --publish 0:%u a free one",
                    publication->host_port, cause, publication->port, publication->port);
    }
    getsockname(fd, &address.any, &(socklen_t){sizeof address});
    /* On the host's network the command listens there itself. */
    if (init || publication->host_port != publication->port)
        add_door(doors, (struct door){DOOR_PUBLISHED,
                                      take_fd(&fd),
                                      {"localhost", publication->port},
                                      init ? porter_socket : stream_socket});
    return ntohs(address.v4.sin_port);
}

static int open_inside(const struct net_plan *plan, pid_t init, struct vec *doors)
{
    int r = plan->is_shared ? await_porter(init) : open_proxy(plan, init, doors);

    VEC_EACH (const struct endpoint *, target, &plan->forwarded)
        r = r < 0 || plan->is_shared ? r : open_forwarded(target, doors);
    VEC_EACH (const struct net_publication *, publication, &plan->published)
        r = r < 0 ? r : check_direction(plan, publication);
    if (plan->published.count == 0)
        porter_stop();
    return r;
}

int doors_open(const struct net_plan *plan, pid_t init, struct vec *doors)
{
    AUTO_STRINGS struct vec previews = {0};
    int r = init ? open_inside(plan, init, doors) : 0;

    if (r < 0)
        return r;
    VEC_EACH (const struct net_publication *, publication, &plan->published) {
        int port = open_published(publication, init, doors);
        if (port < 0)
            return port;
        vec_push(&previews,
                 xasprintf("Preview of port %u: http://127.0.0.1:%d/\n", publication->port, port));
    }
    VEC_EACH (const char *, preview, &previews)
        fputs(preview, stderr);
    return 0;
}
