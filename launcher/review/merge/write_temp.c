#include "review/merge/step.h"

#include "lib/file.h"
#include "lib/hash.h"
#include "lib/log.h"
#include "review/changes/content.h"
#include "review/merge/copy_entry.h"
#include "review/merge/undo_files.h"

#include <endian.h>
#include <fcntl.h>
#include <string.h>

static int keep_owner(const struct at_path *at, const struct change *old)
{
    int r = copy_owner(at, &old->project);

    if (r > KEPT_OWNER)
        log_warning("%s cannot keep its %s", old->path,
                    r == KEPT_GROUP ? "owner" : "owner and group");
    return r < 0 ? r : 0;
}

/* The project's entry that this one succeeds, under the same name or an older one; or NULL. */
static const struct change *predecessor(const struct change *change)
{
    const struct change *old = change->kind == CHANGE_RENAMED ? change->origin : change;

    return same_type(old->project.st_mode, change->mode) ? old : NULL;
}

static int inherit(int project_fd, const struct at_path *at, int fd, const struct change *old)
{
    AUTO_CLOSE int old_fd = open_beneath(project_fd, old->path, O_PATH | O_NOFOLLOW, 0);
    int r = old_fd < 0 ? old_fd : keep_owner(at, old);

    return r < 0 ? r : copy_attrs(old_fd, fd, false);
}

static int write_bytes(struct step *step, int fd, const struct buf *bytes)
{
    step->hash = content_hash(bytes->data, bytes->length);
    return write_all(fd, bytes->data, bytes->length);
}

static int fill(struct changeset *changeset, struct step *step, int fd)
{
    const struct change *change = step->change;
    const struct stat *st = &change->touched->now;
    AUTO_BUF struct buf bytes = {0};
    bool has_holes = st->st_blocks * S_BLKSIZE < st->st_size;

    if (change->merged_text)
        return write_bytes(step, fd, &change->merged_text->result);
    int r = has_holes || st->st_size > MAX_HASHED_SIZE
                ? -EFBIG
                : content_read(changeset, change, VERSION_VIEW, MAX_HASHED_SIZE, &bytes);
    if (r == -EFBIG)
        return content_copy(changeset, change, VERSION_VIEW, fd);
    return r < 0 ? r : write_bytes(step, fd, &bytes);
}

/* The file gets the time of the merge, so that the host's build sees that it is new. */
static int stage_file(const struct merge_plan *plan, struct step *step, const struct at_path *at)
{
    const struct change *old = predecessor(step->change);
    AUTO_CLOSE int fd = open_beneath(at->dir_fd, at->name, O_WRONLY | O_CREAT | O_EXCL, 0600);
    int r = fd < 0 ? fd : fill(plan->review->changeset, step, fd);

    if (r == -ENOENT && fd >= 0 && !step->change->touched->data_in_lower)
        return -EIDRM;
    if (r == 0 && old)
        r = inherit(plan->project_fd, at, fd, old);
    if (r == 0)
        r = checked(fchmod(fd, step->mode & ALLPERMS));
    if (r == 0 && !merge_plan_syncs_in_bulk(plan))
        r = checked(fsync(fd));
    return r;
}

static int stage_link(struct step *step, const struct at_path *at)
{
    const struct change *old = predecessor(step->change);
    const char *target = step->change->target;
    int r = checked(symlinkat(target, at->dir_fd, at->name));

    step->hash = content_hash(target, strlen(target));
    return r == 0 && old ? keep_owner(at, old) : r;
}

/* A directory stays open to its owner until the merge has filled it. */
static int stage_node(mode_t mode, const struct at_path *at)
{
    int r =
        S_ISDIR(mode) ? mkdirat(at->dir_fd, at->name, 0700) : mkfifoat(at->dir_fd, at->name, 0600);

    if (r < 0)
        return negative_errno();
    mode_t permissions = (mode & ALLPERMS) | (S_ISDIR(mode) ? S_IRWXU : 0);
    return checked(fchmodat(at->dir_fd, at->name, permissions, AT_SYMLINK_NOFOLLOW));
}

static int stage_at(const struct merge_plan *plan, struct step *step, const struct at_path *at)
{
    if (step->original.mode)
        return undo_fetch(plan, step, at);
    if (S_ISREG(step->mode))
        return stage_file(plan, step, at);
    return S_ISLNK(step->mode) ? stage_link(step, at) : stage_node(step->mode, at);
}

int step_write_temp(const struct merge_plan *plan, struct step *step)
{
    if (!step_installs(step))
        return 0;

    AUTO_AT_PATH struct at_path at = at_path_open(plan->project_fd, step->temp_path);
    struct stat st;
    int r = at.dir_fd < 0 ? at.dir_fd : stage_at(plan, step, &at);

    if (r == 0)
        r = checked(fstatat(at.dir_fd, at.name, &st, AT_SYMLINK_NOFOLLOW));
    if (r == 0)
        step->after = stat_data_of(&st);
    return r;
}

/* A word at a time, since it goes over all that is merged. Stored plans depend on the values. */
uint64_t content_hash(const char *bytes, size_t length)
{
    uint64_t word;
    size_t rest = length % sizeof word;
    uint64_t hash = hash_bytes(bytes, rest);

    for (size_t at = rest; at < length; at += sizeof word) {
        memcpy(&word, bytes + at, sizeof word);
        hash = hash_number(hash ^ le64toh(word));
    }
    return hash | 1;
}

bool content_hash_matches(int project_fd, const char *path, uint64_t hash)
{
    AUTO_CLOSE int fd = open_beneath(project_fd, path, O_PATH | O_NOFOLLOW, 0);
    AUTO_FREE char *target = NULL;
    AUTO_BUF struct buf bytes = {0};

    if (fd >= 0 && read_link(fd, "", &target) == 0)
        return content_hash(target, strlen(target)) == hash;
    return read_file(project_fd, path, SIZE_MAX, &bytes) == 0 &&
           content_hash(bytes.data, bytes.length) == hash;
}
