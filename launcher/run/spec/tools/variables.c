/* The variables that steer compilers and runtimes, and the paths that they name. */
#include "lib/alloc.h"
#include "lib/env.h"
#include "lib/path.h"
#include "lib/str.h"
#include "run/net/mirror_setting.h"
#include "run/spec/parts.h"
#include "run/spec/tools/tools.h"

#include <fnmatch.h>
#include <string.h>

/* As in NAME_TOKEN=x, -Ddb.pass=x, -DPASSWORD:STRING=x and --password x. */
static bool names_credential(const char *text)
{
    static const char *const names[] = {"token", "password", "passwd", "passphrase", "pass",
                                        "pwd",   "secret",   "key",    "auth",       "credentials"};

    for (size_t i = 0; i < LENGTH(names); i++) {
        for (const char *at = text; (at = strcasestr(at, names[i]));) {
            bool is_flag = at - text >= 2 && starts_with(at - 2, "--");
            at += strlen(names[i]);
            if (*at == '=' || starts_with(at, ":STRING=") || (is_flag && *at == ' '))
                return true;
        }
    }
    return false;
}

static bool has_credential(struct tool_search *search, const char *name, char *value)
{
    AUTO_FREE char *entry = xasprintf("%s=%s", name, value);
    const struct buf text = {.data = value, .length = strlen(value)};

    if (names_credential(entry))
        return true;
    if (strstr(value, "://") && has_random_word(value))
        return true;
    /* A path is spared the cost of compiling the regexes. */
    return access(value, F_OK) < 0 && holds_credential(&search->rules, &text);
}

static void pass_matches(struct tool_search *search, const char *pattern, struct strvec *values)
{
    for (char **entry = environ; *entry; entry++) {
        if (**entry != *pattern && *pattern != '*')
            continue;
        const char *equals = strchrnul(*entry, '=');
        AUTO_FREE char *name = xstrndup(*entry, (size_t)(equals - *entry));
        if (!*equals || fnmatch(pattern, name, 0) != 0)
            continue;
        /* A mirror's URL without its login still finds what a cache holds under that URL. */
        AUTO_FREE char *value = urls_without_credentials(equals + 1);
        if (has_credential(search, name, value))
            continue;
        spec_set_env(search->spec, name, value);
        vec_push(values, TAKE_PTR(value));
    }
}

void pass_variable(struct tool_search *search, const char *pattern)
{
    AUTO_OWNED struct strvec values = {0};

    pass_matches(search, pattern, &values);
}

static void add_path(struct tool_search *search, const char *path, struct strvec *dirs,
                     struct strvec *needed)
{
    struct stat st;

    if (*path != '/' || stat(path, &st) < 0)
        return;
    if (is_program(&st)) {
        follow_program(search, path, needed);
    } else if (!S_ISDIR(st.st_mode)) {
        show_read_only(search, path);
    } else if (!strvec_lists(dirs, path)) {
        /* The directory may be a prefix, such as an environment whose bin is not on PATH. */
        AUTO_FREE char *bin = path_join(path, "bin");
        vec_push(dirs, xstrdup(path));
        if (strvec_lists(dirs, bin) || is_too_broad(search, path))
            return;
        follow_programs(search, bin, needed);
        vec_push(dirs, TAKE_PTR(bin));
    }
}

/* A value is a path, a list of paths, or flags such as -I/x and -Wl,-rpath,/x. */
static void add_paths(struct tool_search *search, const char *value, struct strvec *dirs,
                      struct strvec *needed)
{
    AUTO_OWNED struct strvec entries = {0};

    search_path_split(value, &entries);
    VEC_EACH (char *, entry, &entries) {
        if (*entry == '/' && access(entry, F_OK) == 0) {
            add_path(search, entry, dirs, needed);
            continue;
        }
        for (char *rest = entry, *word; (word = strsep(&rest, " \t,;="));) {
            bool is_flag = *word == '-' && word[1] && word[2] == '/';
            /* What follows the colon of a URL is no path. */
            if (!starts_with(word, "//"))
                add_path(search, is_flag ? word + 2 : word, dirs, needed);
        }
    }
}

void pass_variables(struct tool_search *search, struct strvec *dirs, struct strvec *needed)
{
    AUTO_OWNED struct strvec values = {0};

    VEC_EACH (const char *, line, &search->settings->toolchain_variables) {
        AUTO_FREE char *names = xstrdup(line);
        for (char *rest = names, *name; (name = strsep(&rest, " \t"));)
            pass_matches(search, name, &values);
    }
    VEC_EACH (const char *, value, &values)
        add_paths(search, value, dirs, needed);
}
