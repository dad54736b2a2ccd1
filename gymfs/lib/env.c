#include "lib/env.h"

#include "lib/alloc.h"
#include "lib/log.h"
#include "lib/path.h"

#include <pwd.h>
#include <stdbool.h>
#include <string.h>
#include <sys/stat.h>

static const struct {
    const char *variable;
    const char *in_home;
} USER_DIRS[] = {
    [USER_HOME] = {"HOME", ""},
    [USER_CONFIG] = {"XDG_CONFIG_HOME", ".config"},
    [USER_CACHE] = {"XDG_CACHE_HOME", ".cache"},
    [USER_DATA] = {"XDG_DATA_HOME", ".local/share"},
    [USER_STATE] = {"XDG_STATE_HOME", ".local/state"},
};

const char *env_get(const char *name)
{
    const char *value = getenv(name);

    return value && *value ? value : NULL;
}

const char *env_find(const struct strvec *entries, const char *name)
{
    size_t length = strlen(name);

    VEC_EACH (const char *, entry, entries) {
        if (strncmp(entry, name, length) == 0 && entry[length] == '=')
            return entry + length + 1;
    }
    return NULL;
}

const char *user_dir_variable(enum user_dir which)
{
    return USER_DIRS[which].variable;
}

const char *user_dir_default(enum user_dir which)
{
    return USER_DIRS[which].in_home;
}

/* A variable that holds a relative path counts for nothing. */
char *user_path(enum user_dir which, const char *name)
{
    const char *chosen = getenv(USER_DIRS[which].variable);
    const char *home = getenv("HOME");

    if (chosen && *chosen == '/')
        return path_join(chosen, name);
    if (!home || *home != '/') {
        const struct passwd *user = getpwuid(getuid());
        home = user ? user->pw_dir : NULL;
    }
    AUTO_FREE char *dir = home ? path_join(home, USER_DIRS[which].in_home) : NULL;
    return dir ? path_join(dir, name) : NULL;
}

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

void search_path_split(const char *list, struct strvec *entries)
{
    while (list && *list) {
        size_t length = strcspn(list, ":");
        if (length > 0)
            vec_push(entries, xstrndup(list, length));
        list += length + (list[length] == ':');
    }
}

static bool is_program(const char *path)
{
    struct stat st;

    return stat(path, &st) == 0 && S_ISREG(st.st_mode) && access(path, X_OK) == 0;
}

char *program_find(const char *name)
{
    AUTO_OWNED struct strvec dirs = {0};

    if (strchr(name, '/'))
        return is_program(name) ? xstrdup(name) : NULL;
    search_path_split(getenv("PATH"), &dirs);
    VEC_EACH (const char *, dir, &dirs) {
        AUTO_FREE char *path = path_join(dir, name);
        if (is_program(path))
            return TAKE_PTR(path);
    }
    return NULL;
}

int program_own(char **path)
{
    *path = realpath("/proc/self/exe", NULL);
    return *path ? 0 : fail_errno(negative_errno(), "cannot find gym's own program through /proc");
}

/* In the build, gymfs has a directory of its own. */
int program_beside(const char *name, char **path)
{
    AUTO_FREE char *own = NULL;
    int r = program_own(&own);

    if (r < 0)
        return r;
    AUTO_FREE char *dir = path_dirname(own);
    AUTO_FREE char *installed = path_join(dir, name);
    AUTO_FREE char *built = xasprintf("%s/../%s/%s", dir, name, name);
    *path = is_program(installed) ? realpath(installed, NULL)
            : is_program(built)   ? realpath(built, NULL)
                                  : NULL;
    if (!*path)
        return fail(-ENOENT, "there is no %s beside %s; install the programs together", name, own);
    return 0;
}
