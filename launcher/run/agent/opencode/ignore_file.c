#include "run/agent/opencode/ignore_file.h"

#include "lib/alloc.h"
#include "lib/file.h"
#include "lib/log.h"
#include "lib/path.h"
#include "overlay/view.h"

#include <string.h>

static const char CONTENTS[] = ".gitignore\n";

static int provide_in(struct overlay *layer, const char *dir)
{
    const struct stat wanted = {
        .st_mode = S_IFREG | 0644, .st_uid = geteuid(), .st_gid = getegid()};
    AUTO_FREE char *path = path_join(dir, ".opencode");
    AUTO_REF struct node_ref folder = {.overlay = layer};
    AUTO_REF struct node_ref file = {.overlay = layer};
    struct stat st;

    if (view_walk(layer, path, &folder.node, &st) < 0 || !S_ISDIR(st.st_mode))
        return 0;
    int r = view_create(layer, folder.node, ".gitignore", &wanted, NULL, &file.node);
    if (r < 0)
        return r == -EEXIST ? 0 : r;
    int fd = view_file_fd(layer, file.node);
    r = fd < 0 ? fd : pwrite_all(fd, CONTENTS, strlen(CONTENTS), 0);
    if (r == 0)
        node_set_size(layer, file.node, strlen(CONTENTS));
    return r;
}

int ignore_files_provide(struct session *session, const char *start_dir)
{
    AUTO_FREE char *dir = xstrdup(path_relative(start_dir, session->project));
    AUTO_OVERLAY struct overlay *layer = NULL;
    int r = overlay_open(session, OVERLAY_WRITE, &layer);

    if (r < 0)
        return r;
    while ((r = provide_in(layer, dir)) == 0 && *dir) {
        AUTO_FREE char *below = dir;
        dir = path_dirname(below);
    }
    return r < 0 ? fail_errno(r, "cannot write opencode's .gitignore into the session") : 0;
}
