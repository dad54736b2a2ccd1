#include "run/acp/path_map.h"

#include "lib/alloc.h"
#include "lib/buf.h"
#include "lib/path.h"
#include "lib/str.h"

#include <ctype.h>
#include <stdio.h>

#define FILE_SCHEME "file://"

static char *replace_prefix(const char *path, const char *from, const char *to)
{
    return path_is_within(path, from) ? xasprintf("%s%s", to, path + strlen(from)) : NULL;
}

char *path_map_for_agent(const struct path_map *path_map, const char *path)
{
    return replace_prefix(path, path_map->editor_path, path_map->view)
               ?: replace_prefix(path, path_map->project, path_map->view);
}

char *path_map_for_editor(const struct path_map *path_map, const char *path)
{
    return replace_prefix(path, path_map->view, path_map->editor_path);
}

/* A conversation that began in another mode has the project's own path. */
bool path_map_is_in_project(const struct path_map *path_map, const char *path)
{
    return (path_is_within(path, path_map->view) || path_is_within(path, path_map->project)) &&
           !strstr(path, "/../") && !ends_with(path, "/..");
}

/* What follows `dir` in the path of a URI, however much of that is percent-encoded; or NULL. */
static const char *past_encoded(const char *path, const char *dir)
{
    for (; *dir; dir++) {
        char escape[4];
        snprintf(escape, sizeof escape, "%%%02x", (unsigned char)*dir);
        if (strncasecmp(path, escape, strlen(escape)) == 0)
            path += strlen(escape);
        else if (*path++ != *dir)
            return NULL;
    }
    return strchr("/?#", *path) ? path : NULL;
}

char *path_map_uri_for_agent(const struct path_map *path_map, const char *uri)
{
    AUTO_BUF struct buf result = {0};

    if (!starts_with(uri, FILE_SCHEME))
        return NULL;
    const char *path = uri + strlen(FILE_SCHEME);
    const char *rest =
        past_encoded(path, path_map->editor_path) ?: past_encoded(path, path_map->project);
    if (!rest)
        return NULL;
    buf_add_string(&result, FILE_SCHEME);
    for (const unsigned char *c = (const unsigned char *)path_map->view; *c; c++)
        buf_printf(&result, isalnum(*c) || strchr("/-._~", *c) ? "%c" : "%%%02X", *c);
    buf_add_string(&result, rest);
    return buf_take(&result);
}

char *path_map_of_uri(const char *uri)
{
    AUTO_BUF struct buf path = {0};
    const char *at = starts_with(uri, FILE_SCHEME) ? strchr(uri + strlen(FILE_SCHEME), '/') : NULL;

    if (!at)
        return NULL;
    buf_add_percent_decoded(&path, at, at + strcspn(at, "?#"));
    return buf_take(&path);
}

char *path_map_editor_path(const char *project, const char *real, const char *spelled)
{
    const char *below = real + strlen(project);
    AUTO_FREE char *top = xstrdup(spelled);

    while (ends_with(top, "/"))
        top[strlen(top) - 1] = '\0';
    if (ends_with(top, below))
        top[strlen(top) - strlen(below)] = '\0';
    AUTO_FREE char *resolved = realpath(top, NULL);
    return resolved && strcmp(resolved, project) == 0 ? TAKE_PTR(top) : xstrdup(project);
}
