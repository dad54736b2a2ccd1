#include "run/sandbox/join/join_sandbox.h"

#include "lib/alloc.h"
#include "lib/file.h"
#include "lib/log.h"
#include "lib/socket.h"
#include "run/sandbox/channel.h"
#include "run/sandbox/isolation.h"
#include "run/sandbox/join/join_group.h"

#include <fcntl.h>
#include <sched.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/wait.h>

/* The handle that can stand for this mount, or HANDLES. */
static enum join_handle handle_for(const struct sandbox_spec *spec, const struct mount *mount)
{
    if (is_view(mount))
        return mount->kind == MOUNT_VIEW ? HANDLE_VIEW : HANDLE_GIT_VIEW;
    if (is_kept(mount))
        return mount->kind == MOUNT_HOME ? HANDLE_HOME : HANDLE_PARENT;
    bool is_tmp = mount->kind == MOUNT_TMPFS && strcmp(mount->target, "/tmp") == 0;
    return is_tmp && spec_mount_holding(spec, "/tmp") == mount ? HANDLE_TMP : HANDLES;
}

static char *rule_key(const struct net_rule *rule)
{
    return xasprintf("%d %d %s", rule->subdomains, rule->configured,
                     endpoint_format(&rule->endpoint).text);
}

static json_t *describe_network(const struct net_policy *net)
{
    AUTO_OWNED struct strvec entries = {0};
    json_t *rules = allocated(json_object());
    json_t *variables = allocated(json_array());

    VEC_EACH (const struct net_rule *, rule, &net->allowed) {
        AUTO_FREE char *key = rule_key(rule);
        json_object_set_new(rules, key, json_true());
    }
    net_policy_variables(net, &entries);
    VEC_EACH (const char *, entry, &entries)
        json_array_append_new(variables, json_string(entry));
    return allocated(json_pack("{soso}", "rules", rules, "variables", variables));
}

/* The mounts are opened now, before the sandbox can move the directories above them. */
void join_sandbox_share(const struct sandbox_spec *spec, pid_t init, struct join_handles *handles,
                        json_t *shared_config)
{
    AUTO_FREE char *path = xasprintf("/proc/%d", init);
    AUTO_CLOSE int process = open(path, O_PATH | O_CLOEXEC);
    AUTO_CLOSE int root = openat(process, "root", O_PATH | O_CLOEXEC);

    handles->fds[HANDLE_USER_NAMESPACE] = openat(process, "ns/user", O_RDONLY | O_CLOEXEC);
    handles->fds[HANDLE_MOUNT_NAMESPACE] = openat(process, "ns/mnt", O_RDONLY | O_CLOEXEC);
    VEC_EACH (const struct mount *, mount, &spec->mounts) {
        enum join_handle handle = handle_for(spec, mount);
        if (handle != HANDLES)
            handles->fds[handle] = open_beneath(root, mount->target + 1, O_PATH, 0);
    }
    if (spec->host_network)
        return;
    handles->fds[HANDLE_NET_NAMESPACE] = openat(process, "ns/net", O_RDONLY | O_CLOEXEC);
    json_object_set_new(shared_config, "network", describe_network(&spec->net));
}

/* A proxy for more hosts on the shared loopback would serve the other commands too. */
static void share_network(struct sandbox_spec *spec, const json_t *network)
{
    VEC_EACH (const struct net_rule *, rule, &spec->net.allowed) {
        AUTO_FREE char *key = rule_key(rule);
        if (json_object_get(json_object_get(network, "rules"), key))
            continue;
        log_warning("the running session may not reach %s, so this command has a network of its "
                    "own, without the session's servers",
                    rule->endpoint.host);
        return;
    }
    spec->net.is_shared = true;
    JSON_EACH (entry, json_object_get(network, "variables"))
        spec_put_env(spec, json_string_value(entry));
}

bool joins_sandbox(const struct join_group *group)
{
    return group->has_joined && !json_object_get(group->shared_config, SHARED_HOST_VIEW);
}

/* Where the host shows the view that `mount` stands for; NULL if it shows none. */
static char *view_on_host(const json_t *config, const struct mount *mount)
{
    if (mount->kind == MOUNT_VIEW)
        return json_get_text(config, SHARED_HOST_VIEW)
                   ?: json_get_text(config, SHARED_MOUNTED_VIEW);
    return mount->kind == MOUNT_GIT_VIEW ? json_get_text(config, SHARED_HOST_GIT_VIEW) : NULL;
}

int join_sandbox_prepare(struct join_group *group, struct sandbox_spec *spec)
{
    spec->joins_sandbox = joins_sandbox(group);
    join_group_take_handles(group);
    VEC_EACH (struct mount *, mount, &spec->mounts) {
        enum join_handle handle = handle_for(spec, mount);
        mount->is_shared = handle != HANDLES && group->handles.fds[handle] >= 0;
        if (!spec->joins_sandbox)
            mount->mounted_at = view_on_host(group->shared_config, mount);
        else if (is_view(mount) && !mount->is_shared)
            return fail(-EBUSY,
                        "the running sandbox has no view of %s to share; wait for the session to "
                        "end, or choose another with -n",
                        mount->target);
    }
    if (spec->joins_sandbox && !spec->host_network)
        share_network(spec, json_object_get(group->shared_config, "network"));
    return 0;
}

/* Each is sent without the mounts on it, which are the first command's own. */
static int send_shared_mounts(const int *handles, const struct sandbox_spec *spec, int channel)
{
    VEC_EACH (const struct mount *, mount, &spec->mounts) {
        if (!mount->is_shared)
            continue;
        AUTO_CLOSE int tree =
            checked(open_tree(handles[handle_for(spec, mount)], "",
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
static int enter_shared_namespaces(const int *handles, const struct sandbox_spec *spec, int channel)
{
    if (setns(handles[HANDLE_USER_NAMESPACE], CLONE_NEWUSER) < 0 || unshare(CLONE_NEWNS) < 0)
        return negative_errno();
    AUTO_CLOSE int host = open("/proc/self/ns/mnt", O_RDONLY | O_CLOEXEC);
    if (host < 0 || setns(handles[HANDLE_MOUNT_NAMESPACE], CLONE_NEWNS) < 0)
        return negative_errno();
    int r = send_shared_mounts(handles, spec, channel);
    if (r < 0)
        return r;
    if (setns(host, CLONE_NEWNS) < 0)
        return negative_errno();
    return spec->net.is_shared ? checked(setns(handles[HANDLE_NET_NAMESPACE], CLONE_NEWNET)) : 0;
}

/* gym itself stays in the host's namespaces, so a child enters the shared ones and forks init. */
pid_t join_sandbox_fork(const struct join_group *group, const struct sandbox_spec *spec,
                        const struct cgroup *cgroup, int channel)
{
    pid_t init = -ECHILD;
    AUTO_CLOSE int connection = -1;

    pid_t child = fork_connected(&connection);
    if (child == 0) {
        int r = enter_shared_namespaces(group->handles.fds, spec, channel);
        init = r < 0 ? fail_errno(r, "cannot join the running sandbox")
                     : namespaces_fork(spec, cgroup);
        if (init == 0)
            return 0;
        _exit(write_all(connection, &init, sizeof init) < 0 ? EXIT_FAILURE : EXIT_SUCCESS);
    }
    if (child < 0 || waitpid(child, NULL, 0) < 0 ||
        recv(connection, &init, sizeof init, MSG_DONTWAIT) != sizeof init)
        return fail_errno(child < 0 ? child : -ECHILD, "cannot start the sandbox");
    return init;
}
