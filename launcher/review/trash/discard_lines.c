/* Dropping a part of a change: the session gives the file up, and gets the rest of it back. */
#include "lib/dir.h"
#include "lib/file.h"
#include "lib/log.h"
#include "lib/path.h"
#include "review/changes/content.h"
#include "review/trash/discard_work.h"
#include "review/trash/trash_entry.h"

#include <fcntl.h>

#define REST_FILE "rest"
#define BASE_FILE "base"

static int save_versions(const struct review *review, const struct change *change,
                         const struct buf *rest)
{
    AUTO_FREE char *dir = path_join(review->session->dir, RESTORING_DIR);
    int r = make_dirs(dir, 0700);

    if (r < 0)
        return r;
    AUTO_CLOSE int dir_fd = open_beneath(review->session->dir_fd, RESTORING_DIR, O_RDONLY, 0);
    r = dir_fd < 0 ? dir_fd : empty_dir(dir_fd);
    if (r < 0)
        return r;
    AUTO_CLOSE int rest_fd = content_save(dir_fd, REST_FILE, NULL, change, VERSION_VIEW, rest);
    if (rest_fd < 0 || !change->touched->base.mode)
        return rest_fd < 0 ? rest_fd : 0;
    AUTO_CLOSE int base_fd =
        content_save(dir_fd, BASE_FILE, review->changeset, change, VERSION_BASE, NULL);
    return base_fd < 0 ? base_fd : 0;
}

static bool view_has(struct session *session, const char *path, const struct buf *bytes)
{
    AUTO_CHANGESET struct changeset *changeset = NULL;
    AUTO_BUF struct buf now = {0};

    return changeset_read(session, &changeset) == 0 &&
           side_read(changeset, SIDE_VIEW, path, &now) == 0 && buf_equal(&now, bytes);
}

int discard_lines(const struct review *review, const struct change *change, const struct buf *rest,
                  mode_t mode)
{
    struct session *session = review->session;
    const struct update_step step = {
        .path = change->path,
        .base = change->touched->base,
        .base_file = change->touched->base.mode ? RESTORING_DIR "/" BASE_FILE : NULL,
        .version = {mode, RESTORING_DIR "/" REST_FILE},
        .unmerge = UNMERGE_VERSION,
        .remake = change->touched->remake,
        .is_cut_short = change->touched->is_cut_short,
    };
    int r = save_versions(review, change, rest);

    if (r < 0)
        log_with_cause(r, "cannot drop lines of %s", change->path);
    else
        r = session_update(session, UPDATE_DISCARD, &(struct update_step){.path = step.path}, 1)
                ?: session_update(session, UPDATE_PRE_UNDO, &step, 1);
    remove_tree(session->dir_fd, RESTORING_DIR);
    if (r == 0 && session->lock_fd < 0 && !view_has(session, step.path, rest))
        return fail(-EAGAIN,
                    "the session wrote %s while lines of it were dropped; `gym restore` brings "
                    "the earlier version back",
                    step.path);
    return r;
}
