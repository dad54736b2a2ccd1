#include "overlay/update/view_cursor.h"

#include "lib/alloc.h"
#include "overlay/overlay_internal.h"

#include <string.h>

/* Keeps the directories that are above `path` too, and returns the rest of it. */
static const char *back_up_for(struct view_cursor *cursor, const char *path)
{
    const char *rest = path;
    size_t shared = 0;

    for (size_t i = 0; shared < cursor->nodes.count && path[i] && path[i] == cursor->path[i]; i++) {
        if (path[i] == '/') {
            shared++;
            rest = path + i + 1;
        }
    }
    while (cursor->nodes.count > shared)
        node_unref(cursor->overlay, vec_pop(&cursor->nodes), 1);
    free(cursor->path);
    cursor->path = xstrdup(path);
    return rest;
}

int view_cursor_find(struct view_cursor *cursor, const char *path, struct node **node)
{
    AUTO_FREE char *names = xstrdup(back_up_for(cursor, path));
    struct node *at = vec_at(&cursor->nodes, cursor->nodes.count - 1) ?: cursor->overlay->root;

    for (char *rest = names; rest;) {
        struct stat st;
        int r = S_ISDIR(at->type) ? view_lookup(cursor->overlay, at, strsep(&rest, "/"), &at, &st)
                                  : -ENOTDIR;
        if (r < 0)
            return r;
        vec_push(&cursor->nodes, at);
    }
    *node = at;
    return 0;
}

void view_cursor_clear(struct view_cursor *cursor)
{
    nodes_unref(cursor->overlay, &cursor->nodes);
    free(TAKE_PTR(cursor->path));
}
