/*
 * The session's part when a merge renames a whole directory. A file that goes along stays the
 * project's very file, so a stopped session need not copy it first.
 */
#include "git/index.h"
#include "lib/file.h"
#include "overlay/update/passes.h"

#include <fcntl.h>

bool carried_file_is_safe(struct overlay *overlay, struct node *node,
                          const struct update_step *step)
{
    const struct stat_data *file = &step->base;
    const struct stat st = {.st_mode = file->mode,
                            .st_ino = file->ino,
                            .st_size = (off_t)file->size,
                            .st_mtim = file->mtime,
                            .st_ctim = file->ctime};
    struct lower_status backup;

    if (!S_ISREG(node->type) || !step->keep_as ||
        index_table_find_blob(overlay_index(overlay), step->path, &st) ||
        !may_be_source(overlay, step->path, file))
        return true;
    AUTO_CLOSE int fd = backup_open(overlay, node, &backup);
    return fd >= 0 && backup.st.st_size == st.st_size &&
           same_time(backup.st.st_mtim, file->mtime) &&
           linkat(AT_FDCWD, fd_path(fd).text, overlay->session->dir_fd, step->keep_as,
                  AT_SYMLINK_FOLLOW) == 0;
}

/* Nothing changes in upper/, and the pass can be repeated, so the records are only queued. */
int pass_drop_carried(struct overlay *overlay, const struct update_step *step)
{
    AUTO_TXN struct txn txn = {.overlay = overlay, .reserve = RESERVE_FOR_DELETING};
    const struct dentry *dentry = step->is_carried ? dentry_at(overlay, step->path) : NULL;
    struct lower *origin = dentry && step->from ? lower_find_path(overlay, step->from) : NULL;

    if (!origin || dentry->node->origin != origin || dentry->node->in_upper)
        return 0;
    struct attrs attrs = node_attrs(dentry->node);
    if (attrs.overrides & OVERRIDE_MODE && attrs.mode != (step->entry.mode & ALLPERMS))
        return 0;
    int r = txn_check_room(&txn);
    if (r < 0)
        return r;
    observe_name_change(overlay, dentry->dir, dentry->name);
    txn_name(&txn, dentry->dir, dentry->name, 0);
    if (!lower_mask(origin).has_base)
        txn_mask(&txn, origin, NULL);
    txn_queue(&txn);
    return 0;
}
