/* Hosts and ports, as flags, URLs and requests spell them. */
#pragma once

#include "lib/vec.h"

#include <stdbool.h>
#include <stdint.h>

enum {
    MAX_HOST_LENGTH = 253,
    HTTP_PORT = 80,
    HTTPS_PORT = 443,
};

/*
 * `host` has one spelling, so that strcmp() compares hosts: a name in lower case with no dot at its
 * end, or an address as inet_ntop() writes it. It holds only letters, digits and ".-_:".
 */
struct endpoint {
    char host[MAX_HOST_LENGTH + 1];
    uint16_t port; /* 0 if none was given */
};

DEFINE_VEC(endpoint_vec, struct endpoint);

/* An http:// or https:// URL. */
struct url {
    struct endpoint endpoint; /* its port is the scheme's, unless one was given */
    bool secure;
    const char *user; /* "NAME:PASSWORD@...", within the parsed text; or NULL */
    const char *path; /* from the "/", "?" or "#" on, within the parsed text */
};

struct endpoint_text {
    char text[MAX_HOST_LENGTH + sizeof "[]:65535"];
};

/* Takes 1 to 65535, in decimal digits alone. */
bool port_parse(const char *text, uint16_t *port);
/* Whether it is 80 or 443, the ports of a host that is allowed without one. */
bool port_is_web(uint16_t port);
/* Takes "NAME", "1.2.3.4" or "[::1]", each with or without ":PORT". "127.1" and the like are
 * refused. */
bool endpoint_parse(const char *text, struct endpoint *endpoint);
bool url_parse(const char *text, struct url *url);
/* The reverse of endpoint_parse(). */
struct endpoint_text endpoint_format(const struct endpoint *endpoint);

/*
 * The name under which a port of the loopback is forwarded: "localhost", but for 127.0.0.2 and up.
 */
struct endpoint endpoint_as_forwarded(const struct endpoint *endpoint);

/* Whether they are one server. The loopback has several names, which are all forwarded alike. */
bool endpoint_same(const struct endpoint *a, const struct endpoint *b);

bool host_is_address(const char *host);
/* True for "localhost", a name under it, and an address that always means this machine. */
bool host_is_loopback(const char *host);
/* Whether `host` is a name with one or more labels before `domain`. */
bool host_is_under(const char *host, const char *domain);
