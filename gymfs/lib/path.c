#include "lib/path.h"

#include "lib/alloc.h"
#include "lib/buf.h"

#include <limits.h>
#include <string.h>

char *path_join(const char *dir, const char *name)
{
    bool needs_slash = *dir && *name && dir[strlen(dir) - 1] != '/';

    return xasprintf("%s%s%s", dir, needs_slash ? "/" : "", name);
}

char *path_from(const char *dir, const char *path)
{
    return path_join(*path == '/' ? "" : dir, path);
}

char *path_normalize(const char *dir, const char *path)
{
    AUTO_OWNED struct strvec names = {0};
    char *normal = xstrdup(*path == '/' ? "/" : dir);

    path_split(path, &names);
    VEC_EACH (const char *, name, &names) {
        if (strcmp(name, ".") == 0)
            continue;
        AUTO_FREE char *before = normal;
        normal = strcmp(name, "..") == 0 ? path_dirname(before) : path_join(before, name);
    }
    return normal;
}

char *path_dirname(const char *path)
{
    const char *slash = strrchr(path, '/');

    if (!slash)
        return xstrdup("");
    return xstrndup(path, slash == path ? 1 : (size_t)(slash - path));
}

bool path_pop(char *path)
{
    if (!*path)
        return false;
    *(strrchr(path, '/') ?: path) = '\0';
    return true;
}

const char *path_basename(const char *path)
{
    const char *slash = strrchr(path, '/');

    return slash ? slash + 1 : path;
}

void path_split(const char *path, struct strvec *names)
{
    for (path += strspn(path, "/"); *path; path += strspn(path, "/")) {
        size_t length = strcspn(path, "/");
        vec_push(names, xstrndup(path, length));
        path += length;
    }
}

char *path_join_reversed(struct strvec *names)
{
    AUTO_BUF struct buf path = {0};

    while (names->count > 0) {
        AUTO_FREE char *name = vec_pop(names);
        if (path.length > 0)
            buf_add_char(&path, '/');
        buf_add_string(&path, name);
    }
    return buf_take(&path);
}

bool path_is_safe(const char *path)
{
    for (const char *name = path;; name++) {
        size_t length = strcspn(name, "/");
        if (length > NAME_MAX || (length <= 2 && strspn(name, ".") == length))
            return false;
        name += length;
        if (!*name)
            return true;
    }
}

bool path_is_within(const char *path, const char *dir)
{
    size_t length = strlen(dir);

    if (strncmp(path, dir, length) != 0)
        return false;
    return length == 0 || dir[length - 1] == '/' || path[length] == '\0' || path[length] == '/';
}

const char *path_relative(const char *path, const char *dir)
{
    const char *rest = path + strlen(dir);

    return rest + (*rest == '/');
}

const char *path_beneath(const char *path, const char *dir)
{
    return path_is_within(path, dir) ? path_relative(path, dir) : NULL;
}

char *path_rebase(const char *path, const char *from, const char *to)
{
    return path_join(to, path_relative(path, from));
}

/* Takes `dir`, which is resolved already, and returns it one component further. */
static int resolve_step(char **dir, const char *name)
{
    AUTO_FREE char *joined = path_join(*dir, name);
    char *next = realpath(joined, NULL);

    /* The last two are a mount whose daemon has died: the path to it is still good. */
    if (!next && errno != ENOENT && errno != ENOTCONN && errno != ECONNABORTED)
        return negative_errno();
    if (!next && strcmp(name, ".") == 0)
        return 0;
    if (!next)
        next = strcmp(name, "..") == 0 ? path_dirname(*dir) : TAKE_PTR(joined);
    free(*dir);
    *dir = next;
    return 0;
}

bool path_leads_through(const char *path, const char *dir)
{
    AUTO_FREE char *way = xstrdup(path);

    for (char *end = strchr(way, '\0'); end && end > way; end = strrchr(way, '/')) {
        *end = '\0';
        AUTO_FREE char *real = realpath(way, NULL);
        if (real && path_is_within(real, dir))
            return true;
    }
    return false;
}

int path_resolve(const char *path, char **resolved)
{
    if (!*path)
        return -ENOENT;
    AUTO_FREE char *dir = *path == '/' ? xstrdup("/") : getcwd(NULL, 0);
    if (!dir)
        return negative_errno();

    AUTO_OWNED struct strvec names = {0};
    path_split(path, &names);
    VEC_EACH (const char *, name, &names) {
        int r = resolve_step(&dir, name);
        if (r < 0)
            return r;
    }
    *resolved = TAKE_PTR(dir);
    return 0;
}
