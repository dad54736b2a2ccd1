#include "review/ui/filepairs.h"

#include "git/git_cmd.h"
#include "lib/alloc.h"
#include "lib/file.h"
#include "lib/log.h"
#include "lib/process.h"
#include "review/ui/status_list.h"

#include <fcntl.h>
#include <string.h>
#include <sys/param.h>

enum {
    /* So the first lines come soon, and the copies are gone before they reach the disk. */
    BATCH_SIZE = 1000
};

static void warn_left_out(const struct change *change, const char *reason)
{
    AUTO_FREE char *name = status_list_name(change);

    log_warning("not in the patch: %s %s (%s)", change_kind_name(change->kind), name, reason);
}

static void warn_of_mode(const struct change *change)
{
    mode_t old = change_base_mode(change);
    mode_t carried = git_mode(old) == git_mode(change->mode) ? 0 : S_IXUSR | S_IXGRP | S_IXOTH;

    if (((old ^ change->mode) & ~carried) == 0)
        return;
    AUTO_FREE char *name = status_list_name(change);
    log_warning("not in the patch: mode %s (%o -> %o; a patch knows only the executable bit)", name,
                old & ALLPERMS, change->mode & ALLPERMS);
}

static void add_change(struct filepairs *pairs, const struct change *change)
{
    const struct change *old = change->kind == CHANGE_RENAMED ? change->origin : change;
    mode_t old_mode = git_mode(old->touched->base.mode);
    mode_t new_mode = git_mode(change->mode);

    if (change->touched->origin_lost && !change->moved_to) {
        warn_left_out(change, conflict_reason(CONFLICT_ORIGIN_LOST));
    } else if (!old_mode && !new_mode) {
        warn_left_out(change, "a patch knows only files and symlinks");
    } else if (same_type(old_mode, new_mode)) {
        warn_of_mode(change);
        if (change->kind != CHANGE_MODE || old_mode != new_mode)
            vec_push(&pairs->items, NEW(struct filepair, .old = old, .new = change));
    } else {
        if (old_mode)
            vec_push(&pairs->items, NEW(struct filepair, .old = old));
        if (new_mode)
            vec_push(&pairs->items, NEW(struct filepair, .new = change));
    }
}

static bool has_same_contents(const struct filepair *pair)
{
    if (!pair->old || !pair->new)
        return false;
    return pair->new->kind == CHANGE_MODE ||
           (pair->new->kind == CHANGE_RENAMED && pair->new->touched->data_in_lower);
}

static bool has_big_side(const struct filepair *pair)
{
    return (pair->old && pair->old->touched->base.size > MAX_TEXT_SIZE) ||
           (pair->new && pair->new->touched->now.st_size > MAX_TEXT_SIZE);
}

/* To compare with the project's version instead would show the user's edit as the session's. */
static void leave_out(struct filepair *pair, int error)
{
    warn_left_out(pair->new ?: pair->old,
                  error == -ENODATA ? "the project has changed it, and its old bytes are gone"
                                    : "it has just been removed");
    pair->left_out = true;
}

/* git would hold both sides of a big file in memory, several times over. */
static void compare_big(struct changeset *changeset, struct filepair *pair)
{
    AUTO_BUF struct buf none = {0};

    if (pair->old && content_read(changeset, pair->old, VERSION_BASE, 0, &none) == -ENODATA)
        leave_out(pair, -ENODATA);
    else
        pair->is_big = !pair->old || !pair->new || content_differs(changeset, pair->old, pair->new);
}

bool filepair_has_new_name_or_mode(const struct filepair *pair)
{
    return pair->old != pair->new ||
           git_mode(pair->old->touched->base.mode) != git_mode(pair->new->mode);
}

int filepair_store(const struct tmpdir *tmpdir, struct changeset *changeset, struct filepair *pair,
                   const char *old_name, const char *new_name)
{
    const struct change *change = pair->new ? pair->new : pair->old;
    int r = pair->old ? content_store(tmpdir, old_name, changeset, pair->old, VERSION_BASE) : 0;

    if (r == 0 && pair->new)
        r = content_store(tmpdir, new_name, changeset, pair->new, VERSION_VIEW);
    if (r != -ENODATA && r != -ENOENT)
        return r < 0 ? fail_errno(r, "cannot compare %s", change->path) : 0;
    leave_out(pair, r);
    unlinkat(tmpdir->fd, old_name, 0);
    return 0;
}

static int write_pair(const struct tmpdir *tmpdir, struct changeset *changeset,
                      struct filepair *pair, size_t index)
{
    AUTO_FREE char *old_name = xasprintf("a/%010zu", index);
    AUTO_FREE char *new_name = xasprintf("b/%010zu", index);

    return filepair_store(tmpdir, changeset, pair, old_name, new_name);
}

static void add_diff_args(struct strvec *args, const char *format,
                          const struct diff_options *options)
{
    argv_add(args, WORDS("diff", "--no-index", "--no-renames", format));
    if (options->ignores_space)
        argv_add(args, WORDS("--ignore-all-space"));
    /* In this form each line has a sign, so that contents cannot pass for a header. */
    if (options->by_words)
        argv_add(args, WORDS("--word-diff=porcelain"));
    if (options->context)
        vec_push(args, xasprintf("--unified=%s", options->context));
    argv_add(args, WORDS("a", "b"));
}

/* The output outlives `tmpdir`, which is gone before a slow reader can hold gym up. */
static int run_diff(const struct tmpdir *tmpdir, const char *const *args, struct filepairs *pairs)
{
    AUTO_CLOSE int fd = open_beneath(tmpdir->fd, "output", O_RDWR | O_CREAT | O_EXCL, 0600);

    if (fd < 0)
        return fail_errno(fd, "cannot write to %s", tmpdir->dir);
    int status = git_run(&(struct git_cmd){.dir = tmpdir->dir, .args = args, .pristine = true}, fd);
    if (status < 0)
        return fail_errno(status, "a diff needs the git program, which did not run");
    if (status > 1)
        return fail(-EIO, "git diff failed with status %d; is %s full?", status, tmpdir->dir);
    if (pairs->diff_output)
        fclose(pairs->diff_output);
    pairs->diff_output = allocated(fdopen(take_fd(&fd), "r"));
    filepairs_seek(pairs, 0);
    return 0;
}

void filepairs_list(const struct review *review, struct filepairs *pairs)
{
    AUTO_VEC struct change_vec changes = {0};

    status_list_of_selection(review, SELECT_MERGE, &changes);
    VEC_EACH (const struct change *, change, &changes)
        add_change(pairs, change);
}

void filepairs_start(const struct review *review, const char *format,
                     const struct diff_options *options, struct filepairs *pairs)
{
    filepairs_list(review, pairs);
    pairs->changeset = review->changeset;
    add_diff_args(&pairs->diff_args, format, options);
}

int filepairs_compare(struct filepairs *pairs, size_t index)
{
    AUTO_TMPDIR struct tmpdir tmpdir = {0};

    if (index < pairs->compared)
        return 0;
    int r = tmpdir_open(&tmpdir);
    if (r < 0)
        return r;
    if (mkdirat(tmpdir.fd, "a", 0700) < 0 || mkdirat(tmpdir.fd, "b", 0700) < 0)
        return fail_errno(negative_errno(), "cannot write to %s", tmpdir.dir);
    pairs->compared = MIN(index + BATCH_SIZE, pairs->items.count);
    for (; index < pairs->compared; index++) {
        struct filepair *pair = pairs->items.items[index];
        if (has_same_contents(pair))
            continue;
        if (has_big_side(pair))
            compare_big(pairs->changeset, pair);
        else if ((r = write_pair(&tmpdir, pairs->changeset, pair, index)) < 0)
            return r;
    }
    return run_diff(&tmpdir, WORDS_OF(&pairs->diff_args), pairs);
}

void filepairs_advance(struct filepairs *pairs)
{
    ssize_t length = getline(&pairs->line, &pairs->capacity, pairs->diff_output);

    pairs->length = length < 0 ? 0 : (size_t)length;
    if (length < 0 && ferror(pairs->diff_output))
        io_error_note(-errno);
    if (length < 0)
        free(TAKE_PTR(pairs->line));
}

void filepairs_seek(struct filepairs *pairs, off_t offset)
{
    if (fseeko(pairs->diff_output, offset, SEEK_SET) < 0)
        io_error_note(-errno);
    filepairs_advance(pairs);
}

bool filepairs_names(const char *text, size_t index)
{
    return strtoull(text + strcspn(text, "0123456789"), NULL, 10) == index;
}

void filepairs_clear(struct filepairs *pairs)
{
    vec_free_items(&pairs->items);
    vec_free_items(&pairs->diff_args);
    free(pairs->line);
    if (pairs->diff_output)
        fclose(pairs->diff_output);
}
