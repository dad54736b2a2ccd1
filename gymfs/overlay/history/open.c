/* Loading the history of an overlay that is to be written. */
#include "lib/alloc.h"
#include "lib/file.h"
#include "lib/log.h"
#include "overlay/history/history_internal.h"

#include <fcntl.h>

static int open_dirs(struct overlay *overlay)
{
    struct history *history = overlay->history;

    close_fd(&history->dir_fd);
    history->dir_fd =
        open_beneath(overlay->session->dir_fd, HISTORY_DIR, O_RDONLY | O_DIRECTORY, 0);
    if (history->dir_fd < 0)
        return history->dir_fd;
    if (mkdirat(history->dir_fd, HISTORY_FILES, 0700) < 0 && errno != EEXIST)
        return negative_errno();
    history->files_fd = open_beneath(history->dir_fd, HISTORY_FILES, O_RDONLY | O_DIRECTORY, 0);
    return history->files_fd < 0 ? history->files_fd : 0;
}

int history_make_dirs(struct overlay *overlay)
{
    if (overlay->history->files_fd >= 0)
        return 0;
    if (mkdirat(overlay->session->dir_fd, HISTORY_DIR, 0700) < 0 && errno != EEXIST)
        return negative_errno();
    return open_dirs(overlay);
}

static int load_log(struct overlay *overlay)
{
    struct history *history = overlay->history;
    AUTO_HISTORY_LOG struct history_log log = {0};
    int r = history_log_read(overlay->session->dir_fd, &log);

    if (r < 0)
        return r;
    if (log.is_damaged)
        log_warning("session %s: its history is damaged, and ends at checkpoint %llu. Its files "
                    "are not affected.",
                    overlay->session->name, (unsigned long long)log.last_number);
    history->log_length = (off_t)log.file.length;
    history->last_number = log.last_number;
    history->last_version = log.last_version;
    VEC_EACH (const struct checkpoint *, checkpoint, &log.checkpoints) {
        history->expirable += !checkpoint->label;
        history->newest = checkpoint->number;
        history->same_as = checkpoint->same_as;
        history->git_number = checkpoint->git_number;
    }
    log_state_at(&log, CHECKPOINT_NOW, &history->state);
    return 0;
}

int history_open(struct overlay *overlay)
{
    AUTO_PLAN struct rewind_plan plan = {0};

    if (overlay->is_kept)
        return 0;
    overlay->history = NEW(struct history, .dir_fd = -1, .files_fd = -1, .is_all_dirty = true,
                           .saved_bytes = -1, .has_grown = true);
    int r = open_dirs(overlay);
    if (r == -ENOENT)
        return versions_reconcile(overlay, &plan.entries);
    r = r ?: load_log(overlay);
    if (r < 0)
        return r;
    int pending = plan_read(overlay->session->dir_fd, &plan);
    if (pending < 0 && pending != -ENOENT)
        return pending;
    r = versions_reconcile(overlay, &plan.entries);
    return r < 0 || pending < 0 ? r : rewind_finish(overlay, &plan, NULL);
}

void history_close(struct overlay *overlay)
{
    AUTO_FREE struct history *history = TAKE_PTR(overlay->history);

    if (!history)
        return;
    close_fd(&history->dir_fd);
    close_fd(&history->files_fd);
    state_clear(&history->state);
    strmap_clear(&history->unlogged);
    strmap_clear(&history->dirty);
    free(history->prompt);
    free(history->command);
}
