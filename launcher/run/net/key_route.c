#include "run/net/key_route.h"

#include "lib/alloc.h"
#include "lib/socket.h"
#include "session/control_client.h"

#include <fcntl.h>

int key_route_open(const struct session *session, const struct net_policy *policy,
                   const struct endpoint *target)
{
    bool is_allowed = net_policy_admits_without_credential(policy, target);
    AUTO_CLOSE int fd = socket_connect_in(session->dir_fd, KEYS_NAME, SOCK_STREAM);
    AUTO_JSON json_t *request = allocated(json_pack(
        "{ss ss sb}", "op", "serve", "host", endpoint_format(target).text, "allowed", is_allowed));
    AUTO_JSON json_t *reply = NULL;

    if (fd >= 0 && control_send(fd, request) == 0)
        control_receive(fd, &reply);
    /* A tunnel in place of the key proxy would let any credential through. */
    if (!json_is_true(json_object_get(reply, "has_credential")))
        return is_allowed ? -ENOENT : -ECONNREFUSED;
    return checked(fcntl(fd, F_SETFL, O_NONBLOCK)) ?: take_fd(&fd);
}
