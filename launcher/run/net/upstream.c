#include "run/net/upstream.h"

#include "lib/alloc.h"
#include "lib/base64.h"
#include "lib/buf.h"
#include "run/net/address.h"

#include <string.h>

/* One entry of NO_PROXY: "*", an address or a range, or a domain with all that is under it. */
static bool is_excepted_by(const char *entry, const struct endpoint *target)
{
    struct endpoint excepted;
    union address address;

    if (strcmp(entry, "*") == 0)
        return true;
    if (address_parse(target->host, 0, &address) && address_is_in(&address, entry))
        return true;
    if (!endpoint_parse(entry + strspn(entry, "*."), &excepted))
        return false;
    return (excepted.port == 0 || excepted.port == target->port) &&
           (strcmp(target->host, excepted.host) == 0 || host_is_under(target->host, excepted.host));
}

const char *upstream_choose(const struct net_upstream *upstream, const struct endpoint *target,
                            bool tunnel)
{
    AUTO_FREE char *entries = xstrdup(upstream->exceptions ? upstream->exceptions : "");

    if (host_is_loopback(target->host))
        return NULL;
    for (char *rest = entries, *entry; (entry = strsep(&rest, ", \t"));) {
        if (is_excepted_by(entry, target))
            return NULL;
    }
    /* Some clients tunnel plain HTTP too. */
    return tunnel && target->port != HTTP_PORT ? upstream->https : upstream->http;
}

char *upstream_parse(const char *text, struct endpoint *proxy)
{
    AUTO_FREE char *whole = xasprintf("%s%s", strstr(text, "://") ? "" : "http://", text);
    AUTO_BUF struct buf login = {0};
    struct url url;

    if (!url_parse(whole, &url) || url.secure)
        return NULL;
    *proxy = url.endpoint;
    if (!url.user)
        return xstrdup("");
    buf_add_percent_decoded(&login, url.user,
                            memrchr(url.user, '@', (size_t)(url.path - url.user)));
    if (login.length == 0 || !memchr(login.data, ':', login.length))
        buf_add_char(&login, ':');
    AUTO_FREE char *encoded = base64_encode(login.data);
    return xasprintf("Proxy-Authorization: Basic %s\r\n", encoded);
}
