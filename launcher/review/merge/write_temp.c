#include "review/merge/write_temp.h"

#include "lib/file.h"
#include "lib/log.h"
#include "review/changes/content.h"
#include "review/merge/content_hash.h"
#include "review/merge/copy_attrs.h"
#include "review/merge/undo_files.h"

#include <fcntl.h>
#include <string.h>

static int keep_owner(const struct spot *spot, const struct change *old)
{
    int r = inherit_owner(spot, &old->host);

    if (r > KEPT_OWNER)
        log_warning("%s cannot keep its %s", old->path,
                    r == KEPT_GROUP ? "owner" : "owner and group");
    return r < 0 ? r : 0;
}

/* The project's entry that this one succeeds, under the same name or an older one; or NULL. */
static const struct change *predecessor(const struct change *change)
{
    const struct change *old = change->kind == CHANGE_RENAMED ? change->origin : change;

    return same_type(old->host.st_mode, change->mode) ? old : NULL;
}

static int inherit(int project_fd, const struct spot *spot, int fd, const struct change *old)
{
    AUTO_CLOSE int old_fd = open_beneath(project_fd, old->path, O_PATH | O_NOFOLLOW, 0);
    int r = old_fd < 0 ? old_fd : keep_owner(spot, old);

    return r < 0 ? r : inherit_xattrs(old_fd, fd, false);
}

static int write_bytes(struct step *step, int fd, const struct buf *bytes)
{
    step->digest = digest_of(bytes->data, bytes->length);
    return write_all(fd, bytes->data, bytes->length);
}

static int fill(struct snapshot *snapshot, struct step *step, int fd)
{
    const struct change *change = step->change;
    const struct stat *st = &change->delta->now;
    AUTO_BUF struct buf bytes = {0};
    bool has_holes = st->st_blocks * S_BLKSIZE < st->st_size;

    if (change->blend)
        return write_bytes(step, fd, &change->blend->result);
    int r = has_holes || st->st_size > LARGEST_DIGESTED
                ? -EFBIG
                : content_read(snapshot, change, VERSION_VIEW, LARGEST_DIGESTED, &bytes);
    if (r == -EFBIG)
        return content_copy(snapshot, change, VERSION_VIEW, fd);
    return r < 0 ? r : write_bytes(step, fd, &bytes);
}

/* The file gets the time of the merge, so that the host's build sees that it is new. */
static int stage_file(const struct merge_plan *plan, struct step *step, const struct spot *spot)
{
    const struct change *old = predecessor(step->change);
    AUTO_CLOSE int fd = open_beneath(spot->dir_fd, spot->name, O_WRONLY | O_CREAT | O_EXCL, 0600);
    int r = fd < 0 ? fd : fill(plan->review->snapshot, step, fd);

    if (r == -ENOENT && fd >= 0 && !step->change->delta->borrowed)
        return -EIDRM;
    if (r == 0 && old)
        r = inherit(plan->project_fd, spot, fd, old);
    if (r == 0)
        r = checked(fchmod(fd, step->mode & ALLPERMS));
    if (r == 0 && !merge_plan_syncs_in_bulk(plan))
        r = checked(fsync(fd));
    return r;
}

static int stage_link(struct step *step, const struct spot *spot)
{
    const struct change *old = predecessor(step->change);
    const char *target = step->change->target;
    int r = checked(symlinkat(target, spot->dir_fd, spot->name));

    step->digest = digest_of(target, strlen(target));
    return r == 0 && old ? keep_owner(spot, old) : r;
}

/* A directory stays open to its owner until the merge has filled it. */
static int stage_node(mode_t mode, const struct spot *spot)
{
    int r = S_ISDIR(mode) ? mkdirat(spot->dir_fd, spot->name, 0700)
                          : mkfifoat(spot->dir_fd, spot->name, 0600);

    if (r < 0)
        return negative_errno();
    mode_t permissions = (mode & ALLPERMS) | (S_ISDIR(mode) ? S_IRWXU : 0);
    return checked(fchmodat(spot->dir_fd, spot->name, permissions, AT_SYMLINK_NOFOLLOW));
}

static int stage_at(const struct merge_plan *plan, struct step *step, const struct spot *spot)
{
    if (step->original.mode)
        return keep_fetch(plan, step, spot);
    if (S_ISREG(step->mode))
        return stage_file(plan, step, spot);
    return S_ISLNK(step->mode) ? stage_link(step, spot) : stage_node(step->mode, spot);
}

int stage_step(const struct merge_plan *plan, struct step *step)
{
    if (!step_brings(step))
        return 0;

    AUTO_SPOT struct spot spot = spot_open(plan->project_fd, step->spare);
    struct stat st;
    int r = spot.dir_fd < 0 ? spot.dir_fd : stage_at(plan, step, &spot);

    if (r == 0)
        r = checked(fstatat(spot.dir_fd, spot.name, &st, AT_SYMLINK_NOFOLLOW));
    if (r == 0)
        step->after = identity_of(&st);
    return r;
}
