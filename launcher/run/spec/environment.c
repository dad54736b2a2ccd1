/* The variables that a command gets: a few of the user's, those that they grant, and gym's own. */
#include "lib/alloc.h"
#include "lib/env.h"
#include "lib/log.h"
#include "lib/path.h"
#include "run/spec/parts.h"
#include "session/session.h"

#include <string.h>

static const char *const FORWARDED[] = {
    "TERM",       "COLORTERM",  "TERM_PROGRAM", "TERM_PROGRAM_VERSION",
    "COLUMNS",    "LINES",      "NO_COLOR",     "TZ",
    "HTTP_PROXY", "http_proxy", "HTTPS_PROXY",  "https_proxy",
    "ALL_PROXY",  "all_proxy",  "NO_PROXY",     "no_proxy",
};

/* These variables name files of the host's system, which a sandbox with an image lacks. */
static const char *const FORWARDED_WITH_SYSTEM[] = {"PATH", "LANG", "LANGUAGE", "LC_*"};

void spec_add_environment(struct sandbox_spec *spec)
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
    spec_set_env(spec, "XDG_RUNTIME_DIR", runtime_dir);
    spec_mount(spec, MOUNT_TMPFS, NULL, runtime_dir);
}

/* A file may list variables that are only sometimes set; a flag is about this very run. */
static void add_variable(struct sandbox_spec *spec, const struct setting *entry)
{
    if (strchr(entry->value, '='))
        spec_put_env(spec, entry->value);
    else if (getenv(entry->value))
        spec_set_env(spec, entry->value, getenv(entry->value));
    else if (strcmp(entry->origin, "--env") == 0)
        log_warning("--env %s: there is no such variable to pass on", entry->value);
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
