/* Dropping a part of a change: the session gets the rest of the file in its place. */
#include "lib/dir.h"
#include "lib/file.h"
#include "lib/log.h"
#include "lib/path.h"
#include "review/trash/discard_work.h"
#include "review/trash/trash_entry.h"

#define OLD_FILE RESTORING_DIR "/old"
#define REST_FILE RESTORING_DIR "/rest"

int discard_lines(struct session *session, const struct change *change, const struct buf *old,
                  const struct buf *rest, mode_t mode)
{
    AUTO_FREE char *dir = path_join(session->dir, RESTORING_DIR);
    const struct update_step step = {
        .path = change->path,
        .old_version = {change->mode, OLD_FILE},
        .version = {mode, REST_FILE},
    };
    int r = make_dirs(dir, 0700);

    r = r ?: replace_file(session->dir_fd, OLD_FILE, old->data, old->length, false);
    r = r ?: replace_file(session->dir_fd, REST_FILE, rest->data, rest->length, false);
    if (r < 0)
        log_with_cause(r, "cannot drop lines of %s", change->path);
    else
        r = session_update(session, UPDATE_REWRITE, &step, 1);
    remove_tree(session->dir_fd, RESTORING_DIR);
    return r;
}
