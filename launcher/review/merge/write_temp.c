/* Writes the new entry of a merge's step under its temporary name. */
#include "lib/file.h"
#include "lib/hash.h"
#include "lib/log.h"
#include "review/changes/content.h"
#include "review/merge/copy_entry.h"
#include "review/merge/step.h"
#include "review/merge/undo_files.h"

#include <endian.h>
#include <fcntl.h>
#include <string.h>

enum {
    MAX_HASHED_SIZE = 1 << 20
};

/* It takes a word at a time, since it reads all that is merged. Stored plans have the values. */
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

/* Returns the change whose project entry this one succeeds, under its name or an older one. */
static const struct change *find_predecessor(const struct change *change)
{
    const struct change *old = change->kind == CHANGE_RENAMED ? change->origin : change;

    return same_type(old->project.st_mode, change->mode) ? old : NULL;
}

static int inherit_owner(const struct at_path *at, const struct change *old)
{
    int r = copy_owner(at, &old->project);

    if (r == KEPT_GROUP || r == KEPT_NEITHER)
        log_warning("%s cannot keep its %s", old->path,
                    r == KEPT_GROUP ? "owner" : "owner and group");
    return r < 0 ? r : 0;
}

static int write_contents(struct changeset *changeset, struct step *step, int fd)
{
    const struct change *change = step->change;
    const struct stat *st = &change->touched->now;
    AUTO_BUF struct buf bytes = {0};
    bool has_holes = st->st_blocks * S_BLKSIZE < st->st_size;

    if (!change->merged_text) {
        int r = has_holes || st->st_size > MAX_HASHED_SIZE
                    ? -EFBIG
                    : content_read(changeset, change, VERSION_VIEW, MAX_HASHED_SIZE, &bytes);
        if (r < 0)
            return r == -EFBIG ? content_copy(changeset, change, VERSION_VIEW, fd) : r;
    }
    const struct buf *text = change->merged_text ? &change->merged_text->result : &bytes;
    step->hash = content_hash(text->data, text->length);
    return write_all(fd, text->data, text->length);
}

/*
 * A file gets the time of the merge, so that the user's build sees that it is new. What a build has
 * made keeps its own, or it would pass for newer than a source that was edited after it.
 */
static int set_time(const struct change *change, int fd)
{
    const struct timespec times[] = {{.tv_nsec = UTIME_OMIT}, change->touched->now.st_mtim};

    if (change->group != GROUP_IGNORED || change->merged_text || times[1].tv_sec > time(NULL))
        return 0;
    return checked(futimens(fd, times));
}

static bool was_written_again(const struct review *review, const struct change *change)
{
    struct stat_data reviewed = stat_data_of(&change->touched->now);
    struct stat st;

    if (review->is_final || change->merged_text || change->touched->data_in_lower)
        return false;
    return changeset_stat(review->changeset, change->path, &st) < 0 ||
           !stat_data_matches(&reviewed, &st);
}

static int create_file(const struct merge_plan *plan, struct step *step, const struct at_path *at)
{
    const struct change *old = find_predecessor(step->change);

    AUTO_CLOSE int fd = open_beneath(at->dir_fd, at->name, O_WRONLY | O_CREAT | O_EXCL, 0600);
    if (fd < 0)
        return fd;
    int r = write_contents(plan->review->changeset, step, fd);
    if (r == 0 && plan->only_as_reviewed && was_written_again(plan->review, step->change))
        r = -EAGAIN;
    step->source_is_gone = (r == -ENOENT || r == -EAGAIN) && !step->change->touched->data_in_lower;
    if (r < 0)
        return r;
    if (old) {
        AUTO_CLOSE int old_fd =
            open_beneath(plan->project_fd, change_project_path(old), O_PATH | O_NOFOLLOW, 0);
        r = old_fd < 0 ? old_fd : inherit_owner(at, old) ?: copy_attrs(old_fd, fd, false);
        if (r < 0)
            return r;
    }
    if (fchmod(fd, step->mode & ALLPERMS) < 0)
        return negative_errno();
    r = set_time(step->change, fd);
    if (r < 0)
        return r;
    return merge_plan_syncs_in_bulk(plan) ? 0 : checked(fsync(fd));
}

static int create_symlink(struct step *step, const struct at_path *at)
{
    const struct change *old = find_predecessor(step->change);
    const char *target = step->change->target;

    step->hash = content_hash(target, strlen(target));
    if (symlinkat(target, at->dir_fd, at->name) < 0)
        return negative_errno();
    return old ? inherit_owner(at, old) : 0;
}

/* A directory stays writable by its owner until the merge has filled it. */
static int create_dir_or_fifo(mode_t mode, const struct at_path *at)
{
    mode_t permissions = (mode & ALLPERMS) | (S_ISDIR(mode) ? S_IRWXU : 0);

    int r =
        S_ISDIR(mode) ? mkdirat(at->dir_fd, at->name, 0700) : mkfifoat(at->dir_fd, at->name, 0600);
    if (r < 0)
        return negative_errno();
    return checked(fchmodat(at->dir_fd, at->name, permissions, AT_SYMLINK_NOFOLLOW));
}

static int create_entry(const struct merge_plan *plan, struct step *step, const struct at_path *at)
{
    if (step->original.mode)
        return undo_fetch(plan, step, at);
    if (S_ISREG(step->mode))
        return create_file(plan, step, at);
    return S_ISLNK(step->mode) ? create_symlink(step, at) : create_dir_or_fifo(step->mode, at);
}

int step_write_temp(const struct merge_plan *plan, struct step *step)
{
    struct stat st;

    if (!step_installs(step) || step->moves_dir)
        return 0;
    AUTO_AT_PATH struct at_path at = at_path_open(plan->project_fd, step->temp_path);
    int r = at.dir_fd < 0 ? at.dir_fd : create_entry(plan, step, &at);
    if (r < 0)
        return r;
    if (fstatat(at.dir_fd, at.name, &st, AT_SYMLINK_NOFOLLOW) < 0)
        return negative_errno();
    step->after = stat_data_of(&st);
    return 0;
}
