#include "run/sandbox/join_sandbox.h"

#include "lib/alloc.h"
#include "lib/file.h"
#include "lib/log.h"
#include "lib/path.h"
#include "run/sandbox/channel.h"
#include "run/sandbox/join_group.h"
#include "run/sandbox/namespaces.h"

#include <fcntl.h>
#include <sched.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/wait.h>

/* The handle that can stand for this mount, or HANDLES. */
static enum handle handle_for(const struct plan *plan, const struct mount *mount)
{
    if (is_view(mount))
        return mount->kind == MOUNT_VIEW ? HANDLE_VIEW : HANDLE_GIT_VIEW;
    if (is_kept(mount))
        return mount->kind == MOUNT_HOME ? HANDLE_HOME : HANDLE_PARENT;
    bool is_tmp = mount->kind == MOUNT_SCRATCH && strcmp(mount->target, "/tmp") == 0;
    return is_tmp && plan_mount_holding(plan, "/tmp") == mount ? HANDLE_TMP : HANDLES;
}

static char *rule_key(const struct net_rule *rule)
{
    return xasprintf("%d %d %s", rule->subdomains, rule->configured,
                     endpoint_format(&rule->endpoint).text);
}

static json_t *describe_network(const struct net_plan *net)
{
    AUTO_STRINGS struct vec entries = {0};
    json_t *rules = allocated(json_object());
    json_t *variables = allocated(json_array());

    VEC_EACH (const struct net_rule *, rule, &net->allowed) {
        AUTO_FREE char *key = rule_key(rule);
        json_object_set_new(rules, key, json_true());
    }
    net_plan_variables(net, &entries);
    VEC_EACH (const char *, entry, &entries)
        json_array_append_new(variables, json_string(entry));
    return allocated(json_pack("{soso}", "rules", rules, "variables", variables));
}

/* Now, and not by path for each guest: by then the sandbox could have moved what is on the way. */
void guest_provide(const struct plan *plan, pid_t init, struct handles *handles, json_t *terms)
{
    AUTO_FREE char *path = xasprintf("/proc/%d", init);
    AUTO_CLOSE int process = open(path, O_PATH | O_CLOEXEC);
    AUTO_CLOSE int root = openat(process, "root", O_PATH | O_CLOEXEC);

    handles->fds[HANDLE_USER_NAMESPACE] = openat(process, "ns/user", O_RDONLY | O_CLOEXEC);
    handles->fds[HANDLE_MOUNT_NAMESPACE] = openat(process, "ns/mnt", O_RDONLY | O_CLOEXEC);
    VEC_EACH (const struct mount *, mount, &plan->mounts) {
        enum handle handle = handle_for(plan, mount);
        if (handle != HANDLES)
            handles->fds[handle] = open_beneath(root, mount->target + 1, O_PATH, 0);
    }
    if (plan->host_network)
        return;
    handles->fds[HANDLE_NET_NAMESPACE] = openat(process, "ns/net", O_RDONLY | O_CLOEXEC);
    json_object_set_new(terms, "network", describe_network(&plan->net));
}

/* A proxy for more hosts on the shared loopback would serve the other commands too. */
static void plan_network(struct plan *plan, const json_t *network)
{
    const json_t *variables = json_object_get(network, "variables");

    VEC_EACH (const struct net_rule *, rule, &plan->net.allowed) {
        AUTO_FREE char *key = rule_key(rule);
        if (json_object_get(json_object_get(network, "rules"), key))
            continue;
        log_warning("the running session may not reach %s, so this command has a network of its "
                    "own, without the session's servers",
                    rule->endpoint.host);
        return;
    }
    plan->net.is_shared = true;
    for (size_t i = 0; i < json_array_size(variables); i++)
        plan_put_env(plan, json_string_value(json_array_get(variables, i)));
}

int guest_plan(struct plan *plan)
{
    struct company *company = plan->company;

    company_take_handles(company);
    VEC_EACH (struct mount *, mount, &plan->mounts) {
        enum handle handle = handle_for(plan, mount);
        mount->is_shared = handle != HANDLES && company->handles.fds[handle] >= 0;
        if (is_view(mount) && !mount->is_shared)
            return fail(-EBUSY,
                        "the running sandbox has no view of %s to share; wait for the session to "
                        "end, or choose another with -n",
                        mount->target);
    }
    if (!plan->host_network)
        plan_network(plan, json_object_get(company->terms, "network"));
    return 0;
}

/* Each without what is mounted on it, which is the first command's own. */
static int send_shared_mounts(const struct plan *plan, int channel)
{
    VEC_EACH (const struct mount *, mount, &plan->mounts) {
        if (!mount->is_shared)
            continue;
        AUTO_CLOSE int tree =
            checked(open_tree(plan->company->handles.fds[handle_for(plan, mount)], "",
                              AT_EMPTY_PATH | OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC));
        int r = tree < 0 ? tree : channel_send_mounted(channel, mount_at, tree);
        if (r < 0)
            return r;
    }
    return 0;
}

/*
 * A mount can be copied only from inside its namespace. There is no way back to the host's from
 * there, but there is to a copy of it that the shared user namespace owns.
 */
static int enter(const struct plan *plan, int channel)
{
    const int *handles = plan->company->handles.fds;

    if (setns(handles[HANDLE_USER_NAMESPACE], CLONE_NEWUSER) < 0 || unshare(CLONE_NEWNS) < 0)
        return negative_errno();
    AUTO_CLOSE int host = open("/proc/self/ns/mnt", O_RDONLY | O_CLOEXEC);
    if (host < 0 || setns(handles[HANDLE_MOUNT_NAMESPACE], CLONE_NEWNS) < 0)
        return negative_errno();
    int r = send_shared_mounts(plan, channel);
    if (r == 0)
        r = checked(setns(host, CLONE_NEWNS));
    if (r == 0 && plan->net.is_shared)
        r = checked(setns(handles[HANDLE_NET_NAMESPACE], CLONE_NEWNET));
    return r;
}

/* Returns only in init. gym itself stays in the host's namespaces, so a child does this. */
static void fork_from_inside(const struct plan *plan, int channel, int report)
{
    int r = enter(plan, channel);
    pid_t init = r < 0 ? fail_errno(r, "cannot join the running sandbox") : confine_fork(plan);

    if (init == 0)
        return;
    _exit(write_all(report, &init, sizeof init) < 0 ? EXIT_FAILURE : EXIT_SUCCESS);
}

pid_t guest_fork(const struct plan *plan, int channel)
{
    pid_t init = -ECHILD;
    int ends[2];

    if (pipe2(ends, O_CLOEXEC | O_NONBLOCK) < 0)
        return fail_errno(negative_errno(), "cannot start the sandbox");
    AUTO_CLOSE int from_child = ends[0];
    AUTO_CLOSE int to_gym = ends[1];
    pid_t child = checked(fork());
    if (child == 0) {
        fork_from_inside(plan, channel, to_gym);
        return 0;
    }
    if (child < 0 || waitpid(child, NULL, 0) < 0 || read(from_child, &init, sizeof init) < 0)
        return fail_errno(child < 0 ? child : -ECHILD, "cannot start the sandbox");
    return init;
}
