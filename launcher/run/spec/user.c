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

char *gym_state_dir(void)
{
    AUTO_FREE char *sessions = NULL;

    return sessions_dir(&sessions) < 0 ? NULL : path_dirname(sessions);
}

static void spec_home(struct sandbox_spec *spec)
{
    AUTO_FREE char *spelled = user_path(USER_HOME, "");

    spec->home = user_home();
    if (spec->home)
        spec_copy_symlinks(spec, spelled);
    else
        spec->home = xstrdup("/home/user");
    spec_mount(spec, MOUNT_HOME, NULL, spec->home);
}

/* Written anew: the host's files name other people, and lack an account that comes from LDAP. */
static void spec_account(struct sandbox_spec *spec)
{
    const struct passwd *user = getpwuid(geteuid());
    const struct group *group = getgrgid(getegid());
    uid_t uid = engine_uid(&spec->engine);
    gid_t gid = engine_gid(&spec->engine);
    AUTO_FREE char *users =
        xasprintf("%s:x:%u:%u::%s:/bin/sh\nnobody:x:65534:65534::/:/bin/false\n",
                  user ? user->pw_name : "user", uid, gid, spec->home);
    AUTO_FREE char *groups =
        xasprintf("%s:x:%u:\nnogroup:x:65534:\n", group ? group->gr_name : "user", gid);

    spec_mount(spec, MOUNT_DATA_RO, users, "/etc/passwd");
    spec_mount(spec, MOUNT_DATA_RO, groups, "/etc/group");
}

static void spec_environment(struct sandbox_spec *spec)
{
    AUTO_FREE char *runtime_dir = xasprintf("/run/user/%u", geteuid());

    if (spec->mode != MODE_DOCKER) {
        spec_set_env(spec, "PATH", "/usr/local/bin:/usr/bin:/bin");
        for (size_t i = 0; i < LENGTH(OF_THE_SYSTEM); i++)
            spec_forward_env(spec, OF_THE_SYSTEM[i]);
    }
    for (size_t i = 0; i < LENGTH(FORWARDED); i++)
        spec_forward_env(spec, FORWARDED[i]);
    /* Node ignores the proxy variables unless it is told, and the proxy is the only way out. */
    if (!spec->host_network)
        spec_set_env(spec, "NODE_USE_ENV_PROXY", "1");
    spec_set_env(spec, "TMPDIR", "/tmp");
    for (enum user_dir folder = USER_HOME; folder <= USER_STATE; folder++) {
        AUTO_FREE char *dir = path_join(spec->home, user_dir_default(folder));
        spec_set_env(spec, user_dir_variable(folder), dir);
    }
    spec_set_env(spec, "XDG_RUNTIME_DIR", runtime_dir);
    spec_mount(spec, MOUNT_TMPFS, NULL, runtime_dir);
}

void spec_add_user(struct sandbox_spec *spec)
{
    spec_home(spec);
    spec_account(spec);
    spec_environment(spec);
    spec_add_git_config(spec);
}
