#include "run/net/host_proxy.h"

#include "lib/log.h"
#include "run/net/tcp.h"

#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>

int host_proxy_open(struct net_policy *policy)
{
    union address address = {.v4 = {AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}}};
    int fd = tcp_listen(&address);

    if (fd < 0)
        return fail_errno(fd, "cannot listen on this machine's loopback");
    getsockname(fd, &address.any, &(socklen_t){sizeof address});
    policy->host_proxy_fd = fd;
    policy->host_proxy_port = ntohs(address.v4.sin_port);
    return 0;
}

bool host_proxy_admits(int client)
{
    union address own = {0};
    union address peer = {0};
    AUTO_CLOSE int kernel = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);

    if (getsockname(client, &own.any, &(socklen_t){sizeof own}) < 0 ||
        getpeername(client, &peer.any, &(socklen_t){sizeof peer}) < 0)
        return false;
    const struct {
        struct nlmsghdr header;
        struct inet_diag_req_v2 body;
    } question = {
        {sizeof question, SOCK_DIAG_BY_FAMILY, .nlmsg_flags = NLM_F_REQUEST},
        {AF_INET, IPPROTO_TCP,
         .id = {peer.v4.sin_port,
                own.v4.sin_port,
                {peer.v4.sin_addr.s_addr},
                {own.v4.sin_addr.s_addr},
                .idiag_cookie = {INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE}}},
    };
    struct {
        struct nlmsghdr header;
        struct inet_diag_msg body;
    } answer;

    return send(kernel, &question, sizeof question, 0) == sizeof question &&
           recv(kernel, &answer, sizeof answer, 0) == sizeof answer &&
           answer.header.nlmsg_type == SOCK_DIAG_BY_FAMILY && answer.body.idiag_uid == geteuid();
}
