/*
 * What may cross the edge of a sandbox that has only a loopback. It is plain data, which gateway.h
 * carries out. All zeros lets nothing through.
 */
#pragma once

#include "lib/vec.h"
#include "run/net/endpoint.h"
#include "run/net/presets.h"

#define SANDBOX_HOSTNAME "gym"

struct net_rule {
    struct endpoint endpoint; /* port 0 stands for 80 and 443 */
    bool subdomains;          /* the names under the host, and not the host itself */
    bool configured;          /* the user named this very endpoint, so it may be a private one */
    bool needs_credential;    /* the rule leads only to the key proxy */
};

DEFINE_VEC(net_rule_vec, struct net_rule);

struct port_map {
    uint16_t host_port; /* 0 means any that is free */
    uint16_t port;
    bool is_optional; /* the run goes on if the port is taken */
};

DEFINE_VEC(port_map_vec, struct port_map);

/* The user's own proxy, as their variables spell it. Each may be NULL. */
struct net_upstream {
    char *http;
    char *https;
    char *exceptions;
};

struct net_policy {
    struct net_rule_vec allowed;   /* what the proxy admits */
    struct endpoint_vec forwarded; /* on the host's loopback, and so on the sandbox's */
    struct port_map_vec published;
    struct net_upstream upstream;
    struct strvec entries;     /* what net_policy_allow() has taken, as it was typed */
    struct preset_vec presets; /* from presets_load(), for net_policy_allow() */
    bool closed;               /* by --no-network, which the log then names */
    uint16_t host_proxy_port;  /* 0 unless there is one (host_proxy.h) */
    int host_proxy_fd;
    bool is_shared; /* another gateway has the proxy and the forwarded ports on this loopback */
};

#define AUTO_NET_POLICY AUTO(net_policy_release)

/*
 * Takes a value of --allow-host or of [network] allow: HOST[:PORT], *.DOMAIN[:PORT],
 * localhost:PORT or a preset. Logs a bad one behind `origin`, such as "--allow-host".
 */
int net_policy_allow(struct net_policy *policy, const char *origin, const char *text);
/* Adds a rule. A configured endpoint on the loopback is forwarded too. */
void net_policy_add_rule(struct net_policy *policy, const struct net_rule *rule);
/* Takes a value of --publish: [HOSTPORT:]PORT. Logs a bad one. */
int net_policy_publish(struct net_policy *policy, const char *text, bool is_optional);
/*
 * Chains to the proxy that gym's own environment names, if any. Call it after the rules are in: it
 * warns of a proxy that they need and that gym cannot use.
 */
void net_policy_use_own_proxy(struct net_policy *policy);

/*
 * Appends the NAME=VALUE entries that lead the sandbox's programs to the gateway. They cover every
 * proxy variable, and must replace the host's, which may hold a password. Call it on the finished
 * policy, and for a sandbox on the host's network only if that has a proxy.
 */
void net_policy_variables(const struct net_policy *policy, struct strvec *entries);
/* Where the proxy listens on the sandbox's 127.0.0.1. */
uint16_t net_policy_proxy_port(const struct net_policy *policy);
/* The rule that admits `target`, a configured one if there is any; or NULL. */
const struct net_rule *net_policy_find(const struct net_policy *policy,
                                       const struct endpoint *target);
/* Whether the policy admits `target` for another reason than that it has a credential. */
bool net_policy_admits_without_credential(const struct net_policy *policy,
                                          const struct endpoint *target);
/* Whether `target` is a port of the loopback that is forwarded, under any spelling. */
bool net_policy_forwards(const struct net_policy *policy, const struct endpoint *target);
/* The name of a preset that would admit `target`, or NULL. */
const char *net_policy_preset_for(const struct net_policy *policy, const struct endpoint *target);

/*
 * A policy to add hosts to, while threads go on reading `policy`. The two share their items, so
 * neither is ever released.
 */
struct net_policy *net_policy_extend(const struct net_policy *policy);
void net_policy_release(struct net_policy *policy);
