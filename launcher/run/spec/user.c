/* The user as the sandbox knows them: their account, their variables, and their kept directories.
 */
#include "lib/alloc.h"
#include "lib/env.h"
#include "lib/log.h"
#include "lib/path.h"
#include "run/net/net_policy.h"
#include "run/spec/parts.h"
#include "session/session.h"
#include "session/session_dir.h"

#include <grp.h>
#include <pwd.h>
#include <string.h>

static const char *const FORWARDED[] = {
    "TERM",       "COLORTERM",  "TERM_PROGRAM", "TERM_PROGRAM_VERSION",
    "COLUMNS",    "LINES",      "NO_COLOR",     "TZ",
    "HTTP_PROXY", "http_proxy", "HTTPS_PROXY",  "https_proxy",
    "ALL_PROXY",  "all_proxy",  "NO_PROXY",     "no_proxy",
};

/* These variables name files of the host's system, which a sandbox with an image lacks. */
static const char *const FORWARDED_WITH_SYSTEM[] = {"PATH", "LANG", "LANGUAGE", "LC_*"};

static void add_home(struct sandbox_spec *spec)
{
    AUTO_FREE char *spelled = user_path(USER_HOME, "");

    spec->home = user_home();
    if (spec->home)
        spec_copy_symlinks(spec, spelled);
    else
        spec->home = xstrdup("/home/user");
    spec_mount(spec, MOUNT_HOME, NULL, spec->home);
}

/* The host's own passwd and group files name other people, and lack an account that comes from
 * LDAP. */
static void add_account(struct sandbox_spec *spec)
{
    const struct passwd *user = getpwuid(geteuid());
    const struct group *group = getgrgid(getegid());
    AUTO_FREE char *users =
        xasprintf("%s:x:%u:%u::%s:/bin/sh\nnobody:x:65534:65534::/:/bin/false\n",
                  user ? user->pw_name : "user", spec->uid, spec->gid, spec->home);
    AUTO_FREE char *groups =
        xasprintf("%s:x:%u:\nnogroup:x:65534:\n", group ? group->gr_name : "user", spec->gid);

    spec_mount(spec, MOUNT_DATA_RO, users, "/etc/passwd");
    spec_mount(spec, MOUNT_DATA_RO, groups, "/etc/group");
}

static void add_environment(struct sandbox_spec *spec)
{
    AUTO_FREE char *runtime_dir = xasprintf("/run/user/%u", geteuid());

    if (!spec->caps.has_image) {
        spec_set_env(spec, "PATH", "/usr/local/bin:/usr/bin:/bin");
        for (size_t i = 0; i < LENGTH(FORWARDED_WITH_SYSTEM); i++)
            spec_forward_env(spec, FORWARDED_WITH_SYSTEM[i]);
    }
    for (size_t i = 0; i < LENGTH(FORWARDED); i++)
        spec_forward_env(spec, FORWARDED[i]);
    /* Node ignores the proxy variables unless it is told, and the proxy is the only way out. */
    if (!spec->host_network)
        spec_set_env(spec, "NODE_USE_ENV_PROXY", "1");
    spec_set_env(spec, "TMPDIR", "/tmp");
    for (enum user_dir kind = USER_HOME; kind <= USER_STATE; kind++) {
        AUTO_FREE char *dir = path_join(spec->home, user_dir_default(kind));
        spec_set_env(spec, user_dir_variable(kind), dir);
    }
    spec_set_env(spec, "XDG_RUNTIME_DIR", runtime_dir);
    spec_mount(spec, MOUNT_TMPFS, NULL, runtime_dir);
}

void spec_add_user(struct sandbox_spec *spec)
{
    add_home(spec);
    add_account(spec);
    add_environment(spec);
}

/* A file may list variables that are only sometimes set; a flag is about this very run. */
static void add_variable(struct sandbox_spec *spec, const struct setting *entry)
{
    const char *equals = strchrnul(entry->value, '=');
    AUTO_FREE char *name = xstrndup(entry->value, (size_t)(equals - entry->value));
    const char *value = *equals ? equals + 1 : getenv(name);

    if (value)
        spec_set_env(spec, name, value);
    else if (strcmp(entry->origin, "--env") == 0)
        log_warning("--env %s: there is no such variable to pass on", name);
}

static int add_path_dir(struct sandbox_spec *spec, const struct settings *settings,
                        const char *origin, const char *typed)
{
    AUTO_FREE char *dir = user_expand(typed);
    AUTO_FREE char *home = user_home();
    AUTO_FREE char *state_dir = gym_state_dir();
    AUTO_FREE char *real = *dir == '/' ? realpath(dir, NULL) : NULL;

    spec_append_path(spec, dir);
    if (!real || binds_provide(&settings->binds, dir))
        return 0;
    if (home && path_is_within(home, real))
        return fail(-EPERM,
                    "%s: path %s would show all of your home directory; name the folder "
                    "that holds the programs",
                    origin, typed);
    if (state_dir && path_is_within(real, state_dir))
        return fail(-EPERM, "%s: path %s would uncover gym's state; name a folder outside it",
                    origin, typed);
    spec_expose_installed(spec, MOUNT_BIND_RO, dir);
    return 0;
}

int spec_add_user_env(struct sandbox_spec *spec, const struct settings *settings)
{
    VEC_EACH (const struct setting *, entry, &settings->env)
        add_variable(spec, entry);
    VEC_EACH (const struct setting *, entry, &settings->path) {
        AUTO_OWNED struct strvec dirs = {0};
        search_path_split(entry->value, &dirs);
        VEC_EACH (const char *, dir, &dirs) {
            int r = add_path_dir(spec, settings, entry->origin, dir);
            if (r < 0)
                return r;
        }
    }
    return 0;
}

/* An image has files of its own anywhere on its root, and /etc steers every program. */
static bool can_mount_on_root(const struct sandbox_spec *spec, const char *dir)
{
    return !spec->caps.has_image && !path_is_within("/etc", dir);
}

/* A parent in a dot directory of HOME is kept apart, so that the summary names its files. */
static bool needs_keeping(const struct sandbox_spec *spec, const char *parent)
{
    const struct mount *holder = spec_mount_holding(spec, parent);

    if (holder && holder->kind == MOUNT_HOME)
        return is_in_dot_dir(parent, spec->home);
    if (holder && holder->kind == MOUNT_TMPFS)
        return strcmp(holder->target, parent) != 0;
    /* Without a root of its own, a sandbox has plain directories above the view. */
    if (!spec->caps.own_root)
        return !holder || !needs_gymfs(holder);
    return !holder && can_mount_on_root(spec, parent);
}

char *spec_kept_parent(const struct sandbox_spec *spec)
{
    AUTO_FREE char *parent = path_dirname(spec->project);

    return needs_keeping(spec, parent) ? TAKE_PTR(parent) : NULL;
}

void spec_add_kept_parent(struct sandbox_spec *spec)
{
    AUTO_FREE char *parent = spec_kept_parent(spec);

    if (parent)
        spec_mount(spec, MOUNT_PARENT, NULL, parent);
    /* Under a bind that takes its place, there is nothing to keep. */
    VEC_EACH (struct mount *, mount, &spec->mounts) {
        if (is_kept(mount) && spec_mount_holding(spec, mount->target) != mount)
            mount->kind = MOUNT_TMPFS;
    }
}

void spec_add_proxy(struct sandbox_spec *spec)
{
    AUTO_OWNED struct strvec entries = {0};

    if (spec->host_network)
        return;
    net_policy_variables(&spec->net, &entries);
    VEC_EACH (const char *, entry, &entries)
        spec_put_env(spec, entry);
}
