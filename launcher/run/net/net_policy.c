#include "run/net/net_policy.h"

#include "lib/alloc.h"
#include "lib/env.h"
#include "lib/log.h"
#include "lib/str.h"
#include "run/net/npm.h"
#include "run/net/upstream.h"

#include <ctype.h>
#include <string.h>

enum {
    /* This port is no well-known server's, and lies below the ports that the kernel hands out. */
    FIRST_PROXY_PORT = 28128
};

static bool is_forwarded(const struct net_policy *policy, const struct endpoint *wanted)
{
    VEC_EACH (const struct endpoint *, endpoint, &policy->forwarded) {
        if (endpoint->port == wanted->port && strcmp(endpoint->host, wanted->host) == 0)
            return true;
    }
    return false;
}

void net_policy_add_rule(struct net_policy *policy, const struct net_rule *rule)
{
    struct endpoint local = rule->endpoint;

    vec_push(&policy->allowed, xmemdup(rule, sizeof *rule));
    if (!rule->configured || !host_is_loopback(local.host))
        return;
    /* Whichever way the user spelled this machine, a program inside may spell it another. */
    if (!starts_with(local.host, "127.") || strcmp(local.host, "127.0.0.1") == 0)
        local = (struct endpoint){"localhost", rule->endpoint.port};
    if (!is_forwarded(policy, &local))
        vec_push(&policy->forwarded, xmemdup(&local, sizeof local));
}

static int allow_npm(struct net_policy *policy, const char *origin)
{
    AUTO_FREE char *registry = npm_registry();
    struct url url;

    if (!url_parse(registry, &url))
        return fail(-EINVAL,
                    "%s npm: your npm's registry is no http:// or https:// URL; see `npm "
                    "config get registry`",
                    origin);
    net_policy_add_rule(policy,
                        &(struct net_rule){url.endpoint, .configured = !npm_is_default(registry)});
    if (policy->npm_registry || npm_is_default(registry))
        return 0;
    /* The URL is written anew, to leave a password out. */
    if (url.endpoint.port == (url.secure ? HTTPS_PORT : HTTP_PORT))
        url.endpoint.port = 0;
    policy->npm_registry = xasprintf("%s://%s%s", url.secure ? "https" : "http",
                                     endpoint_format(&url.endpoint).text, url.path);
    return 0;
}

static int explain_bad_host(const char *origin, const char *text)
{
    struct url url;

    if (url_parse(text, &url)) {
        if (port_is_web(url.endpoint.port))
            url.endpoint.port = 0;
        return fail(-EINVAL, "%s takes a host, not a URL: write %s", origin,
                    endpoint_format(&url.endpoint).text);
    }
    if (strcmp(text, "*") == 0)
        return fail(-EINVAL, "%s: \"*\" is no host; --network opens everything", origin);
    return fail(-EINVAL,
                "%s: \"%s\" is no host; write one of example.org, example.org:8443, "
                "*.example.org, [2001:db8::1]:443, localhost:8080 or npm, and repeat it "
                "for more",
                origin, text);
}

int net_policy_allow(struct net_policy *policy, const char *origin, const char *text)
{
    struct net_rule rule = {.subdomains = starts_with(text, "*.")};
    const char *host = rule.endpoint.host;

    if (strcasecmp(text, "npm") == 0)
        return allow_npm(policy, origin);
    if (!endpoint_parse(text + (rule.subdomains ? 2 : 0), &rule.endpoint) ||
        (rule.subdomains && (host_is_address(host) || host_is_loopback(host))))
        return explain_bad_host(origin, text);
    if (host_is_loopback(host) && !rule.endpoint.port)
        return fail(-EINVAL, "%s: %s needs a port, as in %s:8080", origin, text, text);
    rule.configured = !rule.subdomains && (rule.endpoint.port || host_is_address(host));
    net_policy_add_rule(policy, &rule);
    return 0;
}

static bool parse_port_map(const char *text, struct port_map *port_map)
{
    const char *colon = strchr(text, ':');
    AUTO_FREE char *host_port = colon ? xstrndup(text, (size_t)(colon - text)) : xstrdup(text);

    return port_parse(colon ? colon + 1 : text, &port_map->port) &&
           (strcmp(host_port, "0") == 0 || port_parse(host_port, &port_map->host_port));
}

int net_policy_publish(struct net_policy *policy, const char *text)
{
    struct port_map wanted = {0};

    if (!parse_port_map(text, &wanted))
        return fail(-EINVAL,
                    "--publish takes PORT or HOSTPORT:PORT, from 1 to 65535, not \"%s\"; "
                    "it always serves on this machine's loopback",
                    text);
    VEC_EACH (const struct port_map *, earlier, &policy->published) {
        if (earlier->host_port == wanted.host_port && earlier->port == wanted.port)
            return 0;
    }
    vec_push(&policy->published, xmemdup(&wanted, sizeof wanted));
    return 0;
}

static char *upper_case(const char *name)
{
    char *upper = xstrdup(name);

    for (char *at = upper; *at; at++)
        *at = (char)toupper((unsigned char)*at);
    return upper;
}

/* Lower case wins, as in curl. */
static char *own_variable(const char *name)
{
    AUTO_FREE char *upper = upper_case(name);
    const char *value = env_get(name) ?: env_get(upper);

    return value ? xstrdup(value) : NULL;
}

static bool is_usable(const char *text)
{
    AUTO_FREE char *authorization = upstream_parse(text, &(struct endpoint){0});

    return authorization != NULL;
}

/* ALL_PROXY is most often a SOCKS proxy, which opencode would not use either. */
static char *own_proxy(const char *name)
{
    AUTO_FREE char *fallback = own_variable("all_proxy");
    char *proxy = own_variable(name);

    return !proxy && fallback && is_usable(fallback) ? TAKE_PTR(fallback) : proxy;
}

void net_policy_use_own_proxy(struct net_policy *policy)
{
    policy->upstream = (struct net_upstream){own_proxy("http_proxy"), own_proxy("https_proxy"),
                                             own_variable("no_proxy")};
    VEC_EACH (const struct net_rule *, rule, &policy->allowed) {
        const char *proxy = upstream_choose(&policy->upstream, &rule->endpoint, true);
        if (proxy && !is_usable(proxy)) {
            log_warning("%s is no http:// proxy, the only kind that gym can use, so %s is out of "
                        "reach; change or unset it, or use --network",
                        proxy == policy->upstream.http ? "HTTP_PROXY" : "HTTPS_PROXY",
                        rule->endpoint.host);
            return;
        }
    }
}

static void add_in_both_cases(struct strvec *entries, const char *name, const char *value)
{
    AUTO_FREE char *upper = upper_case(name);

    vec_push(entries, xasprintf("%s=%s", name, value));
    vec_push(entries, xasprintf("%s=%s", upper, value));
}

void net_policy_variables(const struct net_policy *policy, struct strvec *entries)
{
    AUTO_FREE char *proxy = xasprintf("http://127.0.0.1:%u", net_policy_proxy_port(policy));

    add_in_both_cases(entries, "http_proxy", proxy);
    add_in_both_cases(entries, "https_proxy", proxy);
    add_in_both_cases(entries, "all_proxy", proxy);
    add_in_both_cases(entries, "no_proxy", "localhost,127.0.0.1,::1,0.0.0.0,.localhost");
    if (policy->npm_registry)
        vec_push(entries, xasprintf("npm_config_registry=%s", policy->npm_registry));
}

static bool is_in_use(const struct net_policy *policy, uint16_t port)
{
    VEC_EACH (const struct port_map *, port_map, &policy->published) {
        if (port_map->port == port)
            return true;
    }
    return is_forwarded(policy, &(struct endpoint){"localhost", port});
}

uint16_t net_policy_proxy_port(const struct net_policy *policy)
{
    uint16_t port = FIRST_PROXY_PORT;

    while (port < UINT16_MAX && is_in_use(policy, port))
        port++;
    return port;
}

static bool rule_allows(const struct net_rule *rule, const struct endpoint *target)
{
    const struct endpoint *allowed = &rule->endpoint;

    if (allowed->port ? allowed->port != target->port : !port_is_web(target->port))
        return false;
    return rule->subdomains ? host_is_under(target->host, allowed->host)
                            : strcmp(target->host, allowed->host) == 0;
}

const struct net_rule *net_policy_find(const struct net_policy *policy,
                                       const struct endpoint *target)
{
    const struct net_rule *found = NULL;

    VEC_EACH (const struct net_rule *, rule, &policy->allowed) {
        if (rule_allows(rule, target) && (!found || rule->configured))
            found = rule;
    }
    return found;
}

void net_policy_release(struct net_policy *policy)
{
    vec_free_items(&policy->allowed);
    vec_free_items(&policy->forwarded);
    vec_free_items(&policy->published);
    free(policy->upstream.http);
    free(policy->upstream.https);
    free(policy->upstream.exceptions);
    free(policy->npm_registry);
    *policy = (struct net_policy){0};
}
