#include "run/spec/user.h"

#include "lib/alloc.h"
#include "lib/env.h"
#include "lib/path.h"
#include "run/spec/git_config.h"
#include "session/session.h"

#include <grp.h>
#include <pwd.h>
#include <string.h>

static const char *const FORWARDED[] = {
    "TERM",       "COLORTERM",  "TERM_PROGRAM", "TERM_PROGRAM_VERSION",
    "COLUMNS",    "LINES",      "NO_COLOR",     "TZ",
    "HTTP_PROXY", "http_proxy", "HTTPS_PROXY",  "https_proxy",
    "ALL_PROXY",  "all_proxy",  "NO_PROXY",     "no_proxy",
};

/* These name files of the host's system. A container has its image's instead. */
static const char *const OF_THE_SYSTEM[] = {"PATH", "LANG", "LANGUAGE", "LC_*"};

char *user_home(void)
{
    AUTO_FREE char *spelled = user_path(USER_HOME, "");
    AUTO_FREE char *real = NULL;

    if (!spelled || path_resolve(spelled, &real) < 0 || strcmp(real, "/") == 0)
        return NULL;
    return TAKE_PTR(real);
}

char *user_expand(const char *path)
{
    static const char *const spellings[] = {"~", "$HOME", "${HOME}"};

    for (size_t i = 0; i < LENGTH(spellings); i++) {
        if (!path_is_within(path, spellings[i]))
            continue;
        const char *rest = path + strlen(spellings[i]);
        AUTO_FREE char *home = user_path(USER_HOME, "");
        if (home)
            return path_join(home, rest + strspn(rest, "/"));
    }
    return xstrdup(path);
}

char *gym_state_dir(void)
{
    AUTO_FREE char *sessions = NULL;

    return sessions_home(&sessions) < 0 ? NULL : path_parent(sessions);
}

static void plan_home(struct plan *plan)
{
    AUTO_FREE char *spelled = user_path(USER_HOME, "");

    plan->home = user_home();
    if (plan->home)
        plan_mirror_links(plan, spelled);
    else
        plan->home = xstrdup("/home/user");
    plan_mount(plan, MOUNT_HOME, NULL, plan->home);
}

/* Written anew: the host's files name other people, and lack an account that comes from LDAP. */
static void plan_account(struct plan *plan)
{
    const struct passwd *user = getpwuid(geteuid());
    const struct group *group = getgrgid(getegid());
    uid_t uid = engine_uid(&plan->engine);
    gid_t gid = engine_gid(&plan->engine);
    AUTO_FREE char *users =
        xasprintf("%s:x:%u:%u::%s:/bin/sh\nnobody:x:65534:65534::/:/bin/false\n",
                  user ? user->pw_name : "user", uid, gid, plan->home);
    AUTO_FREE char *groups =
        xasprintf("%s:x:%u:\nnogroup:x:65534:\n", group ? group->gr_name : "user", gid);

    plan_mount(plan, MOUNT_TEXT, users, "/etc/passwd");
    plan_mount(plan, MOUNT_TEXT, groups, "/etc/group");
}

static void plan_environment(struct plan *plan)
{
    AUTO_FREE char *runtime_dir = xasprintf("/run/user/%u", geteuid());

    if (plan->mode != MODE_DOCKER) {
        plan_set_env(plan, "PATH", "/usr/local/bin:/usr/bin:/bin");
        for (size_t i = 0; i < LENGTH(OF_THE_SYSTEM); i++)
            plan_forward_env(plan, OF_THE_SYSTEM[i]);
    }
    for (size_t i = 0; i < LENGTH(FORWARDED); i++)
        plan_forward_env(plan, FORWARDED[i]);
    /* Node ignores the proxy variables unless it is told, and the proxy is the only way out. */
    if (!plan->host_network)
        plan_set_env(plan, "NODE_USE_ENV_PROXY", "1");
    plan_set_env(plan, "TMPDIR", "/tmp");
    for (enum user_folder folder = USER_HOME; folder <= USER_STATE; folder++) {
        AUTO_FREE char *dir = path_join(plan->home, user_folder_default(folder));
        plan_set_env(plan, user_folder_variable(folder), dir);
    }
    plan_set_env(plan, "XDG_RUNTIME_DIR", runtime_dir);
    plan_mount(plan, MOUNT_SCRATCH, NULL, runtime_dir);
}

void plan_user(struct plan *plan)
{
    plan_home(plan);
    plan_account(plan);
    plan_environment(plan);
    git_config_plan(plan);
}
