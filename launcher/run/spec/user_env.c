#include "run/spec/user_env.h"

#include "lib/alloc.h"
#include "lib/env.h"
#include "lib/log.h"
#include "lib/path.h"
#include "run/spec/binds.h"
#include "run/spec/user.h"

#include <string.h>

/* A file may list variables that are only sometimes set; a flag is about this very run. */
static void grant_variable(struct sandbox_spec *spec, const struct setting *entry)
{
    const char *equals = strchrnul(entry->value, '=');
    AUTO_FREE char *name = xstrndup(entry->value, (size_t)(equals - entry->value));
    const char *value = *equals ? equals + 1 : getenv(name);

    if (value)
        spec_set_env(spec, name, value);
    else if (strcmp(entry->origin, "--env") == 0)
        log_warning("--env %s: there is no such variable to pass on", name);
}

static int grant_folder(struct sandbox_spec *spec, const struct settings *settings,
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
        grant_variable(spec, entry);
    VEC_EACH (const struct setting *, entry, &settings->path) {
        AUTO_OWNED struct strvec dirs = {0};
        search_path_split(entry->value, &dirs);
        VEC_EACH (const char *, dir, &dirs) {
            int r = grant_folder(spec, settings, entry->origin, dir);
            if (r < 0)
                return r;
        }
    }
    return 0;
}
