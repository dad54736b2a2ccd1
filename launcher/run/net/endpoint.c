#include "run/net/endpoint.h"

#include "lib/alloc.h"
#include "lib/str.h"
#include "lib/units.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <stdio.h>
#include <string.h>

#define LABEL_CHARACTERS "abcdefghijklmnopqrstuvwxyz0123456789-_"

enum {
    MAX_LABEL_LENGTH = 63
};

bool port_parse(const char *text, uint16_t *port)
{
    uint64_t number;

    if (count_parse(text, &number) < 0 || number == 0 || number > UINT16_MAX)
        return false;
    *port = (uint16_t)number;
    return true;
}

bool port_is_web(uint16_t port)
{
    return port == HTTP_PORT || port == HTTPS_PORT;
}

static bool take_address(int family, const char *text, struct endpoint *endpoint)
{
    struct in6_addr address;

    return inet_pton(family, text, &address) == 1 &&
           inet_ntop(family, &address, endpoint->host, sizeof endpoint->host);
}

/* Resolvers read "127.1" and "0x7f000001" as addresses, and no real name ends in a number. */
static bool is_number(const char *label)
{
    if (starts_with(label, "0x"))
        return !label[2 + strspn(label + 2, "0123456789abcdef")];
    return is_whole_number(label);
}

static bool is_name(const char *text)
{
    for (const char *label = text;;) {
        size_t length = strspn(label, LABEL_CHARACTERS);
        if (length == 0 || length > MAX_LABEL_LENGTH || *label == '-' || label[length - 1] == '-')
            return false;
        if (label[length] != '.')
            return !label[length] && !is_number(label);
        label += length + 1;
    }
}

static bool take_name(const char *text, struct endpoint *endpoint)
{
    size_t length = strlen(text);

    if (length > 0 && text[length - 1] == '.')
        length--;
    if (length > MAX_HOST_LENGTH)
        return false;
    for (size_t i = 0; i < length; i++)
        endpoint->host[i] = (char)tolower((unsigned char)text[i]);
    endpoint->host[length] = '\0';
    return is_name(endpoint->host);
}

bool endpoint_parse(const char *text, struct endpoint *endpoint)
{
    bool bracketed = *text == '[';
    const char *start = text + bracketed;
    const char *end = strchrnul(start, bracketed ? ']' : ':');
    AUTO_FREE char *host = xstrndup(start, (size_t)(end - start));
    struct endpoint parsed = {0};

    if (bracketed && *end++ != ']')
        return false;
    if (*end && (*end != ':' || !port_parse(end + 1, &parsed.port)))
        return false;
    if (!take_address(bracketed ? AF_INET6 : AF_INET, host, &parsed) &&
        (bracketed || !take_name(host, &parsed)))
        return false;
    *endpoint = parsed;
    return true;
}

bool url_parse(const char *text, struct url *url)
{
    struct url parsed = {.secure = strncasecmp(text, "https://", strlen("https://")) == 0};

    if (!parsed.secure && strncasecmp(text, "http://", strlen("http://")) != 0)
        return false;
    const char *start = strchr(text, '/') + 2;
    parsed.path = start + strcspn(start, "/?#");
    const char *at_sign = memrchr(start, '@', (size_t)(parsed.path - start));
    if (at_sign) {
        parsed.user = start;
        start = at_sign + 1;
    }
    AUTO_FREE char *authority = xstrndup(start, (size_t)(parsed.path - start));
    if (!endpoint_parse(authority, &parsed.endpoint))
        return false;
    if (parsed.endpoint.port == 0)
        parsed.endpoint.port = parsed.secure ? HTTPS_PORT : HTTP_PORT;
    *url = parsed;
    return true;
}

struct endpoint_text endpoint_format(const struct endpoint *endpoint)
{
    struct endpoint_text out;
    bool bracketed = strchr(endpoint->host, ':');
    int length = snprintf(out.text, sizeof out.text, bracketed ? "[%s]" : "%s", endpoint->host);

    if (endpoint->port)
        snprintf(out.text + length, sizeof out.text - (size_t)length, ":%u", endpoint->port);
    return out;
}

/* Whichever way the user spelled this machine, a program inside may spell it another. */
struct endpoint endpoint_as_forwarded(const struct endpoint *endpoint)
{
    bool is_own_address =
        starts_with(endpoint->host, "127.") && strcmp(endpoint->host, "127.0.0.1") != 0;

    if (is_own_address || !host_is_loopback(endpoint->host))
        return *endpoint;
    return (struct endpoint){"localhost", endpoint->port};
}

bool endpoint_same(const struct endpoint *a, const struct endpoint *b)
{
    struct endpoint left = host_is_loopback(a->host) ? endpoint_as_forwarded(a) : *a;
    struct endpoint right = host_is_loopback(b->host) ? endpoint_as_forwarded(b) : *b;

    return a->port == b->port && strcmp(left.host, right.host) == 0;
}

bool host_is_address(const char *host)
{
    struct in_addr address;

    return strchr(host, ':') || inet_pton(AF_INET, host, &address) == 1;
}

bool host_is_loopback(const char *host)
{
    if (!host_is_address(host))
        return strcmp(host, "localhost") == 0 || host_is_under(host, "localhost");
    return starts_with(host, "127.") || strcmp(host, "::1") == 0 || strcmp(host, "0.0.0.0") == 0 ||
           strcmp(host, "::") == 0;
}

bool host_is_under(const char *host, const char *domain)
{
    size_t length = strlen(host);
    size_t tail = strlen(domain);

    return length > tail + 1 && host[length - tail - 1] == '.' &&
           strcmp(host + length - tail, domain) == 0 && !host_is_address(host);
}
