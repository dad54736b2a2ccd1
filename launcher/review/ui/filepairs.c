#include "review/ui/filepairs.h"

#include "git/git_cmd.h"
#include "lib/alloc.h"
#include "lib/file.h"
#include "lib/log.h"
#include "review/changes/content.h"
#include "review/ui/status_list.h"

#include <fcntl.h>
#include <string.h>

static void add_pair(struct pairs *pairs, const struct change *old, const struct change *new)
{
    struct pair *pair = xzalloc(sizeof *pair);

    *pair = (struct pair){.old = old, .new = new};
    vec_push(&pairs->items, pair);
}

static void warn_left_out(const struct change *change, const char *reason)
{
    AUTO_FREE char *name = listing_name(change);

    log_warning("not in the patch: %s %s (%s)", change_kind_name(change->kind), name, reason);
}

static void warn_of_mode(const struct change *change)
{
    mode_t old = change_base_mode(change);
    mode_t carried = git_mode(old) == git_mode(change->mode) ? 0 : S_IXUSR | S_IXGRP | S_IXOTH;

    if (((old ^ change->mode) & ~carried) == 0)
        return;
    AUTO_FREE char *name = listing_name(change);
    log_warning("not in the patch: mode %s (%o -> %o; a patch knows only the executable bit)", name,
                old & ALLPERMS, change->mode & ALLPERMS);
}

static void add_change(struct pairs *pairs, const struct change *change)
{
    const struct change *old = change->kind == CHANGE_RENAMED ? change->origin : change;
    mode_t old_mode = git_mode(old->delta->base.mode);
    mode_t new_mode = git_mode(change->mode);

    if (change->delta->origin_lost) {
        warn_left_out(change, conflict_reason(CONFLICT_ORIGIN_LOST));
    } else if (!old_mode && !new_mode) {
        warn_left_out(change, "a patch knows only files and symlinks");
    } else if (same_type(old_mode, new_mode)) {
        warn_of_mode(change);
        if (change->kind != CHANGE_MODE || old_mode != new_mode)
            add_pair(pairs, old, change);
    } else {
        if (old_mode)
            add_pair(pairs, old, NULL);
        if (new_mode)
            add_pair(pairs, NULL, change);
    }
}

static bool has_same_contents(const struct pair *pair)
{
    if (!pair->old || !pair->new)
        return false;
    return pair->new->kind == CHANGE_MODE ||
           (pair->new->kind == CHANGE_RENAMED && pair->new->delta->borrowed);
}

static bool has_big_side(const struct pair *pair)
{
    return (pair->old && pair->old->delta->base.size > MAX_TEXT_SIZE) ||
           (pair->new && pair->new->delta->now.st_size > MAX_TEXT_SIZE);
}

/* To compare with the host's version would show the host's edit as the session's. */
static void leave_out(struct pair *pair, int error)
{
    warn_left_out(pair->new ?: pair->old,
                  error == -ENODATA ? "the project has changed it, and its old bytes are gone"
                                    : "it has just been removed");
    pair->left_out = true;
}

/* git would hold both sides in memory, several times over. */
static void set_aside(struct snapshot *snapshot, struct pair *pair)
{
    AUTO_BUF struct buf none = {0};

    if (pair->old && content_read(snapshot, pair->old, VERSION_BASE, 0, &none) == -ENODATA)
        leave_out(pair, -ENODATA);
    else
        pair->is_big = !pair->old || !pair->new || content_differs(snapshot, pair->old, pair->new);
}

static int export_pair(const struct scratch *scratch, struct snapshot *snapshot, struct pair *pair,
                       size_t index)
{
    AUTO_FREE char *old_name = xasprintf("a/%010zu", index);
    AUTO_FREE char *new_name = xasprintf("b/%010zu", index);
    const struct change *change = pair->new ? pair->new : pair->old;
    int r = pair->old ? content_store(scratch, old_name, snapshot, pair->old, VERSION_BASE) : 0;

    if (r == 0 && pair->new)
        r = content_store(scratch, new_name, snapshot, pair->new, VERSION_VIEW);
    if (r != -ENODATA && r != -ENOENT)
        return r < 0 ? fail_errno(r, "cannot compare %s", change->path) : 0;
    leave_out(pair, r);
    unlinkat(scratch->fd, old_name, 0);
    return 0;
}

static int export_pairs(const struct scratch *scratch, struct snapshot *snapshot,
                        const struct pairs *pairs)
{
    int r = 0;

    if (mkdirat(scratch->fd, "a", 0700) < 0 || mkdirat(scratch->fd, "b", 0700) < 0)
        return fail_errno(negative_errno(), "cannot write to %s", scratch->dir);
    for (size_t i = 0; r == 0 && i < pairs->items.count; i++) {
        struct pair *pair = pairs->items.items[i];
        if (has_same_contents(pair))
            continue;
        if (has_big_side(pair))
            set_aside(snapshot, pair);
        else
            r = export_pair(scratch, snapshot, pair, i);
    }
    return r;
}

/* The account outlives the scratch folder, which is gone before a reader can hold gym up. */
static int run_diff(const struct scratch *scratch, const char *format, struct pairs *pairs)
{
    const char *args[] = {"diff", "--no-index", "--no-renames", format, "a", "b", NULL};
    AUTO_CLOSE int fd = open_beneath(scratch->fd, "account", O_RDWR | O_CREAT | O_EXCL, 0600);

    if (fd < 0)
        return fail_errno(fd, "cannot write to %s", scratch->dir);
    int status =
        git_run(&(struct git_job){.dir = scratch->dir, .args = args, .pristine = true}, fd);
    if (status < 0)
        return fail_errno(status, "a diff needs the git program, which did not run");
    if (status > 1)
        return fail(-EIO, "git diff failed with status %d; is %s full?", status, scratch->dir);
    pairs->account = allocated(fdopen(take_fd(&fd), "r"));
    pairs_seek(pairs, 0);
    return 0;
}

int pairs_compare(const struct review *review, const char *format, struct pairs *pairs)
{
    AUTO_VEC struct vec changes = {0};
    AUTO_SCRATCH struct scratch scratch = {0};

    listing_of_fate(review, FATE_TAKEN, &changes);
    VEC_EACH (const struct change *, change, &changes)
        add_change(pairs, change);
    if (pairs->items.count == 0)
        return 0;

    int r = scratch_open(&scratch);
    if (r == 0)
        r = export_pairs(&scratch, review->snapshot, pairs);
    return r < 0 ? r : run_diff(&scratch, format, pairs);
}

/* The descriptor of the copy. */
static int export_big(const struct scratch *scratch, struct snapshot *snapshot,
                      const struct change *change, enum version version, char *id)
{
    const char *name = version == VERSION_BASE ? "old" : "new";
    const char *args[] = {GIT_STREAM_BIG_FILES, "hash-object", "--no-filters", name, NULL};
    AUTO_BUF struct buf answer = {0};
    int r = content_store(scratch, name, snapshot, change, version);

    if (r == 0)
        r = git_capture(&(struct git_job){.dir = scratch->dir, .args = args, .pristine = true},
                        &answer);
    if (r != 0 || answer.length < SHA1_DIGITS)
        return r < 0 ? r : -EIO;
    memcpy(id, answer.data, SHA1_DIGITS);
    return open_regular(scratch->fd, name);
}

int pairs_open_big(const struct review *review, const struct pair *pair, struct big_pair *big)
{
    const struct change *sides[] = {pair->old, pair->new};
    AUTO_SCRATCH struct scratch scratch = {0};
    int r = scratch_open(&scratch);

    for (size_t i = 0; r == 0 && i < LENGTH(sides); i++) {
        memset(big->ids[i], '0', SHA1_DIGITS);
        if (!sides[i])
            continue;
        big->fds[i] = export_big(&scratch, review->snapshot, sides[i],
                                 i == 0 ? VERSION_BASE : VERSION_VIEW, big->ids[i]);
        if (big->fds[i] < 0)
            r = fail_errno(big->fds[i], "cannot compare %s", sides[i]->path);
    }
    return r;
}

void big_pair_close(struct big_pair *big)
{
    close_fd(&big->fds[0]);
    close_fd(&big->fds[1]);
}

void pairs_advance(struct pairs *pairs)
{
    ssize_t length = getline(&pairs->line, &pairs->capacity, pairs->account);

    pairs->length = length < 0 ? 0 : (size_t)length;
    if (length < 0 && ferror(pairs->account))
        mishap_note(-errno);
    if (length < 0)
        free(TAKE_PTR(pairs->line));
}

void pairs_seek(struct pairs *pairs, off_t offset)
{
    if (fseeko(pairs->account, offset, SEEK_SET) < 0)
        mishap_note(-errno);
    pairs_advance(pairs);
}

bool pairs_names(const char *text, size_t index)
{
    return strtoull(text + strcspn(text, "0123456789"), NULL, 10) == index;
}

void pairs_clear(struct pairs *pairs)
{
    vec_free_items(&pairs->items);
    free(pairs->line);
    if (pairs->account)
        fclose(pairs->account);
}
