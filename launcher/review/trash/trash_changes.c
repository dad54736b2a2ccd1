#include "lib/alloc.h"
#include "lib/file.h"
#include "lib/log.h"
#include "review/changes/content.h"
#include "review/changes/select.h"
#include "review/trash/disposable.h"
#include "review/trash/expiry.h"
#include "review/trash/link_tree.h"
#include "review/trash/trash.h"
#include "review/trash/trash_entry.h"

#include <fcntl.h>
#include <string.h>
#include <sys/param.h>

struct saver {
    struct changeset *changeset;
    struct trash_entry *entry;
    struct strvec names; /* of the files, which the steps point to */
    struct buf steps;
};

static void saver_clear(struct saver *saver)
{
    vec_free_items(&saver->names);
    buf_clear(&saver->steps);
}

/* `bytes` may be NULL, for the view's version. */
static int save(struct saver *saver, const struct change *change, const struct buf *bytes,
                const char **file)
{
    char *name = xasprintf("%zu", saver->names.count);
    struct stat st;

    vec_push(&saver->names, name);
    AUTO_CLOSE int fd =
        open_beneath(saver->entry->contents_fd, name, O_WRONLY | O_CREAT | O_EXCL, 0600);
    if (fd < 0)
        return fd;
    int r = bytes ? write_all(fd, bytes->data, bytes->length)
                  : content_copy(saver->changeset, change, VERSION_VIEW, fd);
    if (r == 0 && fstat(fd, &st) == 0)
        saver->entry->bytes += (uint64_t)st.st_blocks * S_BLKSIZE;
    saver->entry->has_copies = true;
    *file = name;
    return r;
}

static int save_change(struct saver *saver, const struct change *change)
{
    const struct touched_path *touched = change->touched;
    struct update_step step = {
        .path = change->path,
        .base = touched->base,
        .version.mode = change->mode,
        .from = S_ISDIR(change->mode) ? NULL : touched->from,
        .unmerge = UNMERGE_VERSION,
        .remake = touched->remake,
        .is_cut_short = touched->is_cut_short,
    };
    AUTO_BUF struct buf base = {0};
    int r = touched->base.mode ? changeset_read_base(saver->changeset, touched, &base) : -ENODATA;

    r = r == 0 ? save(saver, change, &base, &step.base_file) : r == -ENODATA ? 0 : r;
    if (r == 0 && (S_ISREG(change->mode) || S_ISLNK(change->mode)))
        r = save(saver, change, NULL, &step.version.file);
    buf_add(&saver->steps, &step, sizeof step);
    saver->entry->changes += change_is_listed(change);
    return r;
}

/* Without these, a change from an old copy of a file would pass for one from its base. */
static int save_seen(const struct session *session, struct trash_entry *entry)
{
    static const char *const names[] = {"reads", "versions", "merged"};
    int r = checked(mkdirat(entry->contents_fd, TRASH_SEEN, 0700));
    AUTO_CLOSE int fd = r < 0 ? r : open_beneath(entry->contents_fd, TRASH_SEEN, O_RDONLY, 0);
    AUTO_TREE_LINKER struct tree_linker linker = {.from_fd = session->dir_fd, .to_fd = fd};

    r = MIN(fd, 0);
    for (size_t i = 0; r == 0 && i < LENGTH(names); i++)
        r = link_tree(&linker, names[i]);
    entry->bytes += linker.bytes;
    entry->has_copies |= linker.has_copies;
    return r;
}

static int compare_paths(const void *a, const void *b)
{
    return strcmp((*(struct change *const *)a)->path, (*(struct change *const *)b)->path);
}

/* A file whose bytes the host has taken away has none to keep. */
static void choose(struct review *review, const struct strvec *paths, struct change_vec *chosen)
{
    AUTO_OWNED struct strvec disposable = {0};

    disposable_list(review, &disposable);
    VEC_EACH (struct change *, change, &review->changes) {
        if (path_args_match(paths, change->path) && !path_args_match(&disposable, change->path) &&
            (!change->touched->origin_lost || S_ISDIR(change->mode)))
            vec_push(chosen, change);
    }
    VEC_EACH (struct change *, agreed, &review->already_merged) {
        if (path_args_match(paths, agreed->path) && !path_args_match(&disposable, agreed->path) &&
            review_is_own_work(review, agreed))
            vec_push(chosen, agreed);
    }
    vec_sort(chosen, compare_paths);
}

int trash_changes(struct review *review, const struct strvec *paths)
{
    AUTO_TRASH_ENTRY struct trash_entry entry = NO_TRASH_ENTRY;
    AUTO(saver_clear) struct saver saver = {.changeset = review->changeset, .entry = &entry};
    AUTO_VEC struct change_vec chosen = {0};

    choose(review, paths, &chosen);
    if (chosen.count == 0)
        return 0;
    int r = trash_entry_begin(review->session, TRASH_CHANGES, &entry);
    for (size_t i = 0; r == 0 && i < chosen.count; i++)
        r = save_change(&saver, chosen.items[i]);
    if (r == 0)
        r = save_seen(review->session, &entry);
    if (r == 0)
        r = trash_entry_store_steps(&entry, review->session, &saver.steps);
    if (r == 0)
        r = trash_entry_finish(&entry);
    if (r < 0)
        return fail_errno(r, "nothing was discarded, since it cannot be put in the trash (`gym gc "
                             "--now` empties that, and `gym discard --now` does without)");
    trash_trim();
    return 1;
}
