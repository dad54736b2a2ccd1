#include "run/net/previews.h"

#include "lib/alloc.h"
#include "run/net/tcp.h"
#include "session/event_log.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <sys/random.h>

/* The system's own services are in 127.0.0.0/16. A last byte of 0 or 255 confuses some programs. */
static int choose_address(struct in_addr *address)
{
    uint8_t bytes[3];

    if (getrandom(bytes, sizeof bytes, 0) < 0)
        return negative_errno();
    address->s_addr =
        htonl(127U << 24 | (1U + bytes[0] % 254) << 16 | bytes[1] << 8U | (1U + bytes[2] % 254));
    return 0;
}

int preview_listen(const struct session *session, uint16_t port)
{
    /* All share one address, so that an application's ports share their cookies as usual. */
    static union address address = {.v4.sin_family = AF_INET};
    static unsigned count;

    if (count == MAX_ASKED_PREVIEWS)
        return -EDQUOT;
    int r = count == 0 ? choose_address(&address.v4.sin_addr) : 0;
    int fd = r ?: tcp_listen(&address);
    if (fd < 0)
        return fd;
    count++;
    AUTO_JSON json_t *fields =
        allocated(json_pack("{si ss}", "port", port, "url", preview_url_of(fd).text));
    event_log_add(session, "preview", fields);
    return fd;
}

struct preview_url preview_url_of(int listener)
{
    union address address = {0};
    char host[INET_ADDRSTRLEN] = "";
    struct preview_url url;

    getsockname(listener, &address.any, &(socklen_t){sizeof address});
    inet_ntop(AF_INET, &address.v4.sin_addr, host, sizeof host);
    snprintf(url.text, sizeof url.text, "http://%s:%u/", host, ntohs(address.v4.sin_port));
    return url;
}
