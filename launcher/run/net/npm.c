#include "run/net/npm.h"

#include "lib/alloc.h"
#include "lib/env.h"
#include "lib/file.h"
#include "lib/path.h"
#include "lib/str.h"

#include <string.h>

#define DEFAULT_REGISTRY "https://registry.npmjs.org/"
#define BLANKS " \t"

enum {
    MAX_NPMRC_SIZE = 1 << 20
};

/* npm takes these variables in any letter case. */
static char *from_environment(const char *key)
{
    AUTO_FREE char *prefix = xasprintf("npm_config_%s=", key);
    size_t length = strlen(prefix);
    const char *value = NULL;

    for (char **entry = environ; *entry; entry++) {
        if (strncasecmp(*entry, prefix, length) == 0 && (*entry)[length])
            value = *entry + length;
    }
    return value ? xstrdup(value) : NULL;
}

static char *expand_variables(const char *text)
{
    struct buf out = {0};

    for (const char *open, *close; (open = strstr(text, "${")) && (close = strchr(open, '}'));) {
        AUTO_FREE char *name = xstrndup(open + 2, strcspn(open + 2, "?}"));
        buf_printf(&out, "%.*s%s", (int)(open - text), text, getenv(name) ?: "");
        text = close + 1;
    }
    buf_add_string(&out, text);
    return buf_take(&out);
}

/* The value if the line sets the registry, cut out of it in place. */
static char *registry_in_line(char *line)
{
    line += bom_length(line);
    line += strspn(line, BLANKS);
    if (!starts_with(line, "registry"))
        return NULL;
    line += strlen("registry");
    line += strspn(line, BLANKS);
    if (*line++ != '=')
        return NULL;
    line += strspn(line, BLANKS "\"'");
    line[strcspn(line, BLANKS "\"';#")] = '\0';
    return *line ? line : NULL;
}

static char *from_file(const char *path)
{
    AUTO_BUF struct buf text = {0};
    const char *last = NULL;

    if (!path || read_path(path, MAX_NPMRC_SIZE, &text) < 0)
        return NULL;
    for (char *rest = text.data, *line; (line = strsep(&rest, "\r\n"));)
        last = registry_in_line(line) ?: last;
    return last ? expand_variables(last) : NULL;
}

/* npm's prefix is the folder above the one that node is in. A relative PATH is the project's. */
static char *node_prefix(void)
{
    AUTO_OWNED struct strvec dirs = {0};

    search_path_split(getenv("PATH"), &dirs);
    VEC_EACH (const char *, dir, &dirs) {
        AUTO_FREE char *spelled = path_join(dir, "node");
        AUTO_FREE char *node = *dir == '/' ? realpath(spelled, NULL) : NULL;
        if (node) {
            AUTO_FREE char *bin = path_dirname(node);
            return path_dirname(bin);
        }
    }
    return NULL;
}

static char *global_file(void)
{
    char *chosen = from_environment("globalconfig");
    AUTO_FREE char *prefix = from_environment("prefix") ?: node_prefix();

    if (chosen)
        return chosen;
    /* Distributions move the file of their own node out of /usr. */
    if (!prefix || strcmp(prefix, "/usr") == 0)
        return xstrdup(access("/usr/etc/npmrc", F_OK) == 0 ? "/usr/etc/npmrc" : "/etc/npmrc");
    return path_join(prefix, "etc/npmrc");
}

char *npm_registry(void)
{
    AUTO_FREE char *user = from_environment("userconfig") ?: user_path(USER_HOME, ".npmrc");
    AUTO_FREE char *global = global_file();
    char *registry = from_environment("registry") ?: from_file(user) ?: from_file(global);

    return registry ?: xstrdup(DEFAULT_REGISTRY);
}

bool npm_is_default(const char *registry)
{
    return strcmp(registry, DEFAULT_REGISTRY) == 0;
}
