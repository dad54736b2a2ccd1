#include "run/net/net_policy.h"

#include "lib/alloc.h"
#include "lib/env.h"
#include "lib/log.h"
#include "lib/str.h"
#include "run/net/upstream.h"

#include <ctype.h>
#include <string.h>

enum {
    /* This port is no well-known server's, and lies below the ports that the kernel hands out. */
    FIRST_PROXY_PORT = 28128
};

bool net_policy_forwards(const struct net_policy *policy, const struct endpoint *target)
{
    struct endpoint wanted = endpoint_as_forwarded(target);

    VEC_EACH (const struct endpoint *, endpoint, &policy->forwarded) {
        if (endpoint->port == wanted.port && strcmp(endpoint->host, wanted.host) == 0)
            return true;
    }
    return false;
}

void net_policy_add_rule(struct net_policy *policy, const struct net_rule *rule)
{
    struct endpoint local = endpoint_as_forwarded(&rule->endpoint);

    vec_push(&policy->allowed, xmemdup(rule, sizeof *rule));
    if (rule->configured && host_is_loopback(local.host) && !net_policy_forwards(policy, &local))
        vec_push(&policy->forwarded, xmemdup(&local, sizeof local));
}

static bool parse_rule(const char *text, struct net_rule *rule)
{
    const char *host = rule->endpoint.host;

    *rule = (struct net_rule){.subdomains = starts_with(text, "*.")};
    if (!endpoint_parse(text + (rule->subdomains ? 2 : 0), &rule->endpoint))
        return false;
    rule->configured = !rule->subdomains && (rule->endpoint.port || host_is_address(host));
    return !rule->subdomains || !(host_is_address(host) || host_is_loopback(host));
}

static void add_public_hosts(struct net_policy *policy, const struct strvec *hosts)
{
    struct net_rule rule;

    VEC_EACH (const char *, host, hosts) {
        if (parse_rule(host, &rule))
            net_policy_add_rule(policy, &rule);
    }
}

static void add_preset(struct net_policy *policy, const struct preset *preset)
{
    bool uses_public_hosts = !preset_mirror(preset);
    struct url url;

    VEC_EACH (const struct mirror_setting *, setting, &preset->settings) {
        VEC_EACH (const char *, text, &setting->urls) {
            url_parse(text, &url);
            if (preset_has_host(preset, url.endpoint.host))
                uses_public_hosts = true;
            else
                net_policy_add_rule(policy, &(struct net_rule){url.endpoint, .configured = true});
        }
    }
    add_public_hosts(policy, &preset->always);
    if (uses_public_hosts)
        add_public_hosts(policy, &preset->hosts);
}

static void warn_of_withheld_settings(const struct preset *preset)
{
    VEC_EACH (const struct mirror_setting *, setting, &preset->settings) {
        if (!setting->text)
            log_warning("the mirror in %s stays unknown in the sandbox, because its URL is "
                        "malformed or may hold a token; --env or --bind-ro passes it on",
                        setting->origin);
    }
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
                "*.example.org, [2001:db8::1]:443, localhost:8080 or a preset such as npm, "
                "and repeat it for more",
                origin, text);
}

int net_policy_allow(struct net_policy *policy, const char *origin, const char *text)
{
    const struct preset *preset = presets_find(&policy->presets, text);
    struct net_rule rule;

    if (strvec_lists(&policy->entries, text))
        return 0;
    if (preset) {
        warn_of_withheld_settings(preset);
        add_preset(policy, preset);
    } else if (!parse_rule(text, &rule)) {
        return explain_bad_host(origin, text);
    } else if (host_is_loopback(rule.endpoint.host) && !rule.endpoint.port) {
        return fail(-EINVAL, "%s: %s needs a port, as in %s:8080", origin, text, text);
    } else {
        net_policy_add_rule(policy, &rule);
    }
    vec_push(&policy->entries, xstrdup(text));
    return 0;
}

static bool parse_port_map(const char *text, struct port_map *port_map)
{
    const char *colon = strchr(text, ':');
    AUTO_FREE char *host_port = colon ? xstrndup(text, (size_t)(colon - text)) : xstrdup(text);

    return port_parse(colon ? colon + 1 : text, &port_map->port) &&
           (strcmp(host_port, "0") == 0 || port_parse(host_port, &port_map->host_port));
}

int net_policy_publish(struct net_policy *policy, const char *text, bool is_optional)
{
    struct port_map wanted = {.is_optional = is_optional};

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
    add_in_both_cases(entries, "no_proxy",
                      "localhost,127.0.0.1,::1,0.0.0.0,.localhost,127.0.0.0/8," SANDBOX_HOSTNAME);
    /* Yarn 2 and later read only their own variables. */
    vec_push(entries, xasprintf("YARN_HTTP_PROXY=%s", proxy));
    vec_push(entries, xasprintf("YARN_HTTPS_PROXY=%s", proxy));
}

static bool is_in_use(const struct net_policy *policy, uint16_t port)
{
    VEC_EACH (const struct port_map *, port_map, &policy->published) {
        if (port_map->port == port)
            return true;
    }
    return net_policy_forwards(policy, &(struct endpoint){"localhost", port});
}

uint16_t net_policy_proxy_port(const struct net_policy *policy)
{
    uint16_t port = FIRST_PROXY_PORT;

    if (policy->host_proxy_port)
        return policy->host_proxy_port;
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

bool net_policy_admits_without_credential(const struct net_policy *policy,
                                          const struct endpoint *target)
{
    VEC_EACH (const struct net_rule *, rule, &policy->allowed) {
        if (!rule->needs_credential &&
            (rule_allows(rule, target) || endpoint_same(&rule->endpoint, target)))
            return true;
    }
    return policy->host_proxy_port != 0;
}

const char *net_policy_preset_for(const struct net_policy *policy, const struct endpoint *target)
{
    VEC_EACH (const struct preset *, preset, &policy->presets) {
        AUTO_NET_POLICY struct net_policy trial = {0};
        add_preset(&trial, preset);
        if (net_policy_find(&trial, target) || net_policy_forwards(&trial, target))
            return preset->name;
    }
    return NULL;
}

static void copy_array(struct raw_vec *vec)
{
    const struct raw_vec shared = *vec;

    *vec = (struct raw_vec){0};
    for (size_t i = 0; i < shared.count; i++)
        raw_vec_push(vec, shared.items[i]);
}

struct net_policy *net_policy_extend(const struct net_policy *policy)
{
    struct net_policy *copy = xmemdup(policy, sizeof *policy);

    copy_array(&copy->allowed.raw);
    copy_array(&copy->forwarded.raw);
    copy_array(&copy->entries.raw);
    return copy;
}

void net_policy_release(struct net_policy *policy)
{
    vec_free_items(&policy->allowed);
    vec_free_items(&policy->forwarded);
    vec_free_items(&policy->published);
    free(policy->upstream.http);
    free(policy->upstream.https);
    free(policy->upstream.exceptions);
    vec_free_items(&policy->entries);
    presets_clear(&policy->presets);
    if (policy->host_proxy_port)
        close(policy->host_proxy_fd);
    *policy = (struct net_policy){0};
}
