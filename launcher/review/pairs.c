#include "review/pairs.h"

#include "base/alloc.h"
#include "base/file.h"
#include "base/log.h"
#include "git/run.h"
#include "review/listing.h"
#include "review/scratch.h"

#include <fcntl.h>
#include <string.h>

mode_t git_mode(mode_t mode)
{
    if (S_ISREG(mode))
        return S_IFREG | (mode & S_IXUSR ? 0755 : 0644);
    return S_ISLNK(mode) ? S_IFLNK : 0;
}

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

static void add_change(struct pairs *pairs, const struct change *change)
{
    const struct change *old = change->kind == CHANGE_RENAMED ? change->origin : change;
    mode_t old_mode = git_mode(old->delta->base.mode);
    mode_t new_mode = git_mode(change->mode);

    if (change->delta->origin_lost) {
        warn_left_out(change, conflict_reason(CONFLICT_ORIGIN_LOST));
    } else if (!old_mode && !new_mode) {
        warn_left_out(change, "a patch knows only files and symlinks");
    } else if (change->kind == CHANGE_MODE && old_mode == new_mode) {
        warn_left_out(change, "a patch knows only the executable bit");
    } else if ((old_mode & S_IFMT) == (new_mode & S_IFMT)) {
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

static int export_pair(const struct scratch *scratch, struct snapshot *snapshot, struct pair *pair,
                       size_t index)
{
    AUTO_FREE char *old_name = xasprintf("a/%010zu", index);
    AUTO_FREE char *new_name = xasprintf("b/%010zu", index);
    const struct change *change = pair->new ? pair->new : pair->old;
    int r = pair->old ? scratch_add(scratch, old_name, snapshot, pair->old, VERSION_BASE) : 0;

    if (r == 0 && pair->new)
        r = scratch_add(scratch, new_name, snapshot, pair->new, VERSION_VIEW);
    if (r != -ENODATA && r != -ENOENT)
        return r < 0 ? fail_errno(r, "cannot compare %s", change->path) : 0;

    /* To compare with the host's version would show the host's edit as the session's. */
    warn_left_out(change, r == -ENODATA ? "the project has changed it, and its old bytes are gone"
                                        : "it has just been removed");
    unlinkat(scratch->fd, old_name, 0);
    pair->left_out = true;
    return 0;
}

static int export_pairs(const struct scratch *scratch, struct snapshot *snapshot,
                        const struct pairs *pairs)
{
    int r = 0;

    if (mkdirat(scratch->fd, "a", 0700) < 0 || mkdirat(scratch->fd, "b", 0700) < 0)
        return fail_errno(negative_errno(), "cannot write to %s", scratch->dir);
    for (size_t i = 0; r == 0 && i < pairs->items.count; i++) {
        if (!has_same_contents(pairs->items.items[i]))
            r = export_pair(scratch, snapshot, pairs->items.items[i], i);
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
    rewind(pairs->account);
    pairs_advance(pairs);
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

void pairs_advance(struct pairs *pairs)
{
    ssize_t length = getline(&pairs->line, &pairs->capacity, pairs->account);

    pairs->length = length < 0 ? 0 : (size_t)length;
    if (length < 0)
        free(TAKE_PTR(pairs->line));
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
