#include "run/net/listeners.h"

#include "lib/alloc.h"
#include "lib/log.h"
#include "run/net/closed_ports.h"
#include "run/net/netns_helper.h"

#include <string.h>

static union address loopback(uint16_t port)
{
    return (union address){.v4 = {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}}};
}

static int open_forwarded(const struct endpoint *target, struct listener_vec *listeners)
{
    struct addresses addresses;

    addresses_resolve(target, &addresses);
    for (size_t i = 0; i < addresses.count; i++) {
        int fd = netns_helper_listen(&addresses.items[i]);
        if (fd == -EADDRINUSE && i == 0)
            return fail(fd,
                        "cannot forward %s, because a server in the sandbox has that port; stop "
                        "that server first",
                        endpoint_format(target).text);
        /* IPv6 may be switched off. */
        if (fd < 0 && addresses.items[i].any.sa_family == AF_INET)
            return fail_errno(fd, "cannot forward %s", endpoint_format(target).text);
        if (fd >= 0)
            vec_push(listeners, NEW(struct listener, LISTENER_FORWARDED, fd, *target, tcp_socket));
    }
    return 0;
}

static int open_forwarded_from(const struct net_policy *policy, size_t first,
                               struct listener_vec *listeners)
{
    for (size_t i = first; i < policy->forwarded.count; i++) {
        int r = open_forwarded(policy->forwarded.items[i], listeners);
        if (r < 0)
            return r;
    }
    return 0;
}

static int open_proxy_and_forwarded(const struct net_policy *policy, pid_t init,
                                    struct listener_vec *listeners)
{
    union address address = loopback(net_policy_proxy_port(policy));
    int r = netns_helper_start(init);

    int fd = r < 0 ? r : netns_helper_listen(&address);
    if (fd < 0)
        return fail_errno(fd, "cannot listen on the sandbox's loopback");
    vec_push(listeners, NEW(struct listener, .kind = LISTENER_PROXY, .fd = fd));
    return open_forwarded_from(policy, 0, listeners);
}

/* An answer shows that the helper has entered, which it can only before init drops privileges. */
static int await_netns_helper(pid_t init)
{
    int r = netns_helper_start(init);
    AUTO_CLOSE int fd = r < 0 ? r : netns_helper_socket(AF_INET);

    return fd < 0 ? fail_errno(fd, "cannot reach the sandbox's loopback") : 0;
}

/* A port cannot lead both ways: a connection would go round in circles. */
static int check_direction(const struct net_policy *policy, const struct port_map *port_map)
{
    VEC_EACH (const struct endpoint *, forwarded, &policy->forwarded) {
        if (forwarded->port == port_map->port || forwarded->port == port_map->host_port)
            return fail(-EADDRINUSE,
                        "cannot publish port %u, which is forwarded from this machine "
                        "into the sandbox; use another, or drop one with `gym options --forget`",
                        forwarded->port);
    }
    return 0;
}

int port_map_listen(struct port_map *port_map, int *listener)
{
    union address address = loopback(port_map->host_port);
    int fd = tcp_listen(&address);

    if (fd < 0 && port_map->is_optional) {
        log_warning("port %u of this machine cannot be used (%s), so the session's --publish is "
                    "left out; --publish 0:%u picks a free one",
                    port_map->host_port, strerror(-fd), port_map->port);
        return 0;
    }
    if (fd < 0) {
        AUTO_FREE char *cause = fd == -EADDRINUSE ? xstrdup("is taken")
                                                  : xasprintf("cannot be used (%s)", strerror(-fd));
        return fail(fd,
                    "cannot publish: port %u of this machine %s. --publish HOSTPORT:%u picks "
                    "another, and --publish 0:%u a free one",
                    port_map->host_port, cause, port_map->port, port_map->port);
    }
    getsockname(fd, &address.any, &(socklen_t){sizeof address});
    port_map->host_port = ntohs(address.v4.sin_port);
    *listener = fd;
    return 0;
}

void port_map_announce(const struct port_map *port_map)
{
    AUTO_FREE char *line = xasprintf("Preview of port %u: http://127.0.0.1:%u/\n", port_map->port,
                                     port_map->host_port);

    log_forward(line);
}

/* Appends the port map to `served`, with its port on the host, unless it is left out. */
static int open_published(struct port_map port_map, pid_t init, struct listener_vec *listeners,
                          struct port_map_vec *served)
{
    AUTO_CLOSE int fd = -1;
    int r = port_map_listen(&port_map, &fd);

    if (fd < 0)
        return r;
    vec_push(served, xmemdup(&port_map, sizeof port_map));
    /* On the host's network the command listens there itself. */
    if (init || port_map.host_port != port_map.port)
        vec_push(listeners,
                 NEW(struct listener, LISTENER_PUBLISHED, take_fd(&fd),
                     {"localhost", port_map.port}, init ? netns_helper_socket : tcp_socket));
    return 0;
}

static int check_directions(const struct net_policy *policy)
{
    VEC_EACH (const struct port_map *, port_map, &policy->published) {
        int r = check_direction(policy, port_map);
        if (r < 0)
            return r;
    }
    return 0;
}

static int open_inside(const struct net_policy *policy, pid_t init, struct listener_vec *listeners)
{
    int r = policy->is_shared ? await_netns_helper(init)
                              : open_proxy_and_forwarded(policy, init, listeners);

    return r < 0 ? r : check_directions(policy);
}

int listeners_extend(const struct net_policy *earlier, const struct net_policy *policy,
                     struct listener_vec *listeners)
{
    size_t count = listeners->count;
    int r = check_directions(policy)
                ?: open_forwarded_from(policy, earlier->forwarded.count, listeners);

    while (r < 0 && listeners->count > count) {
        AUTO_FREE struct listener *listener = vec_pop(listeners);
        close(listener->fd);
    }
    return r;
}

int listeners_preview(const struct net_policy *policy, const struct session *session, uint16_t port,
                      struct listener_vec *listeners, struct preview_url *url)
{
    const struct endpoint target = {"localhost", port};

    if (port == net_policy_proxy_port(policy) || net_policy_forwards(policy, &target))
        return -EADDRINUSE;
    VEC_EACH (const struct listener *, listener, listeners) {
        if (listener->kind == LISTENER_PUBLISHED && listener->target.port == port) {
            *url = preview_url_of(listener->fd);
            return 0;
        }
    }
    int fd = preview_listen(session, port);
    if (fd < 0)
        return fd;
    closed_ports_ignore(port);
    vec_push(listeners, NEW(struct listener, LISTENER_PUBLISHED, fd, target, netns_helper_socket));
    *url = preview_url_of(fd);
    return 0;
}

int listeners_open(const struct net_policy *policy, pid_t init, struct listener_vec *listeners)
{
    AUTO_OWNED struct port_map_vec served = {0};
    int r = init ? open_inside(policy, init, listeners) : 0;

    if (r < 0)
        return r;
    if (policy->host_proxy_port)
        vec_push(listeners, NEW(struct listener, LISTENER_PROXY, .fd = policy->host_proxy_fd));
    VEC_EACH (const struct port_map *, port_map, &policy->published) {
        r = open_published(*port_map, init, listeners, &served);
        if (r < 0)
            return r;
        closed_ports_ignore(port_map->port);
    }
    VEC_EACH (const struct port_map *, port_map, &served)
        port_map_announce(port_map);
    return 0;
}
