/* The .gitignore files that opencode would write into a project's .opencode directories. */
#include "lib/alloc.h"
#include "lib/file.h"
#include "lib/log.h"
#include "lib/path.h"
#include "overlay/view.h"
#include "run/agent/opencode/opencode.h"

#include <assert.h>
#include <string.h>

#define IGNORE_FILE ".gitignore\n"

static int provide_in(struct overlay *overlay, const char *dir)
{
    const struct stat wanted = {
        .st_mode = S_IFREG | 0644, .st_uid = geteuid(), .st_gid = getegid()};
    AUTO_FREE char *path = path_join(dir, ".opencode");
    AUTO_REF struct node_ref parent = {.overlay = overlay};
    AUTO_REF struct node_ref file = {.overlay = overlay};
    struct stat st;

    if (view_walk(overlay, path, &parent.node, &st) < 0 || !S_ISDIR(st.st_mode))
        return 0;
    int r = view_create(overlay, parent.node, ".gitignore", &wanted, NULL, &file.node);
    if (r < 0)
        return r == -EEXIST ? 0 : r;
    int fd = view_file_fd(overlay, file.node);
    r = fd < 0 ? fd : pwrite_all(fd, IGNORE_FILE, strlen(IGNORE_FILE), 0);
    if (r < 0)
        return r;
    node_set_size(overlay, file.node, strlen(IGNORE_FILE));
    return 0;
}

/*
 * opencode writes a .gitignore into each .opencode directory from where it starts up to the
 * project, and exits if the view is read-only. A review passes over gym's copies as it does over
 * opencode's.
 */
int provide_ignore_files(struct session *session, const char *start_dir)
{
    AUTO_FREE char *dir = xstrdup(path_relative(start_dir, session->project));
    AUTO_OVERLAY struct overlay *overlay = NULL;

    assert(session->lock_fd >= 0);
    int r = overlay_open(session, OVERLAY_WRITE, &overlay);
    if (r < 0)
        return r;
    while ((r = provide_in(overlay, dir)) == 0 && *dir) {
        AUTO_FREE char *below = dir;
        dir = path_dirname(below);
    }
    return r < 0 ? fail_errno(r, "cannot write opencode's .gitignore into the session") : 0;
}
