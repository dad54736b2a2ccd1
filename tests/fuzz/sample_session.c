#include "sample_session.h"

#include "fuzz.h"
#include "lib/dir.h"
#include "lib/file.h"
#include "lib/path.h"
#include "overlay/changeset.h"
#include "overlay/view.h"

#include <fcntl.h>
#include <inttypes.h>

static void make_project(void)
{
    static const char *const files[] = {"kept", "dir/kept", "gone", "edited", "lib/file", "mode"};
    AUTO_BUF struct buf text = {0};

    buf_add_string(&text, "old\n");
    for (size_t i = 0; i < LENGTH(files); i++) {
        AUTO_FREE char *path = path_join(SAMPLE_PROJECT, files[i]);
        put_bytes(path, &text);
    }
    require(symlink("kept", SAMPLE_PROJECT "/link") == 0);
}

static struct node_ref create(struct overlay *overlay, struct node *dir, const char *name,
                              mode_t mode)
{
    const struct stat wanted = {.st_mode = mode, .st_uid = overlay->uid, .st_gid = overlay->gid};
    struct node_ref made = {.overlay = overlay};

    require(view_create(overlay, dir, name, &wanted, NULL, &made.node) == 0);
    return made;
}

static void make_changes(struct overlay *overlay)
{
    const struct attr_change executable = attr_change_of_mode(0755);
    struct node *root = overlay->root;
    AUTO_REF struct node_ref found = {.overlay = overlay};
    struct stat st;

    require(view_remove(overlay, root, "gone", false) == 0);
    require(view_remove(overlay, root, "edited", false) == 0);
    require(view_rename(overlay, (struct view_name){root, "lib"}, (struct view_name){root, "moved"},
                        0) == 0);
    require(view_walk(overlay, "mode", &found.node, &st) == 0);
    require(view_set_attrs(overlay, found.node, &executable) == 0);

    AUTO_REF UNUSED struct node_ref edited = create(overlay, root, "edited", S_IFREG | 0644);
    AUTO_REF struct node_ref file = create(overlay, root, "new", S_IFREG | 0644);
    AUTO_REF struct node_ref dir = create(overlay, root, "new-dir", S_IFDIR | 0755);
    AUTO_REF UNUSED struct node_ref inner = create(overlay, dir.node, "file", S_IFREG | 0644);
    require(view_link(overlay, file.node, root, "twin") == 0);
}

struct session *sample_start(void)
{
    AUTO_CLOSE int here = open(".", O_PATH | O_CLOEXEC);
    AUTO_FREE char *dir = path_join(getenv("HOME"), SAMPLE_SESSION);
    AUTO_FREE char *project = path_join(getenv("HOME"), SAMPLE_PROJECT);
    AUTO_OVERLAY struct overlay *overlay = NULL;
    struct session *session = NULL;

    if (access(project, F_OK) < 0)
        make_project();
    remove_tree(here, SAMPLE_SESSION);
    require(session_start(dir, project, &(struct settings){0}, &session) == 0);
    require(overlay_open(session, OVERLAY_WRITE, &overlay) == 0);
    make_changes(overlay);
    return session;
}

static void describe_path(struct overlay *overlay, const char *path, struct strvec *paths,
                          struct buf *out)
{
    AUTO_REF struct node_ref found = {.overlay = overlay};
    AUTO_OWNED struct strvec names = {0};
    struct stat st;

    if (view_walk(overlay, path, &found.node, &st) < 0)
        return;
    AUTO_FREE char *line = xasprintf("%s %o %u:%u %jd\n", path, st.st_mode, st.st_uid, st.st_gid,
                                     S_ISDIR(st.st_mode) ? 0 : (intmax_t)st.st_size);
    buf_add_string(out, line);
    if (S_ISDIR(st.st_mode))
        view_list(overlay, found.node, &names);
    strvec_sort(&names);
    VEC_EACH (const char *, name, &names) {
        require(path_is_safe(name) && !strchr(name, '/'));
        vec_push(paths, path_join(path, name));
    }
}

void sample_describe(struct overlay *overlay, struct buf *out)
{
    AUTO_OWNED struct strvec paths = {0};

    vec_push(&paths, xstrdup(""));
    VEC_EACH (const char *, path, &paths)
        describe_path(overlay, path, &paths, out);
    AUTO_FREE char *usage = xasprintf("%" PRIu64 " bytes\n", overlay->usage.bytes);
    buf_add_string(out, usage);
}

void sample_require_reopens(struct session *session, const struct buf *description)
{
    AUTO_OVERLAY struct overlay *overlay = NULL;
    AUTO_CHANGESET struct changeset *changeset = NULL;
    AUTO_BUF struct buf again = {0};

    require(overlay_open(session, OVERLAY_READ, &overlay) == 0);
    require(overlay->repairs.count == 0);
    sample_describe(overlay, &again);
    require(same_bytes(&again, description));
    require(changeset_read(session, &changeset) == 0);
}
