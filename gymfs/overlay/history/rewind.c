/*
 * A rewind takes a checkpoint, stores its plan, carries that out, and takes another checkpoint. To
 * store the plan is the step that decides: whoever opens the session next finishes the rest.
 */
#include "lib/alloc.h"
#include "lib/durable.h"
#include "lib/file.h"
#include "lib/log.h"
#include "lib/path.h"
#include "overlay/history/history_internal.h"
#include "session/session_dir.h"

#include <fcntl.h>
#include <inttypes.h>

void plan_clear(struct rewind_plan *plan)
{
    entries_clear(&plan->entries);
    free(plan->checkpoint.command);
    free(plan->notice);
}

static int read_plan_frame(void *context, const struct frame *frame)
{
    struct rewind_plan *plan = context;
    struct varint_reader in = {.at = frame->bytes, .end = frame->bytes + frame->length};

    if (plan->notice)
        return -EUCLEAN;
    plan->checkpoint.kind = CHECKPOINT_REWIND;
    plan->is_whole = get_number(&in);
    plan->checkpoint.same_as = get_number(&in);
    plan->checkpoint.git_number = get_number(&in);
    plan->checkpoint.command = get_text(&in);
    plan->notice = get_text(&in);
    entries_decode(&in, &plan->entries);
    return in.bad ? -EUCLEAN : 0;
}

/* A damaged plan counts as none. The checkpoints still lead to either state. */
int plan_read(int session_fd, struct rewind_plan *plan)
{
    AUTO_BUF struct buf file = {0};
    struct valid_range range;
    int r = read_file(session_fd, HISTORY_DIR "/" HISTORY_PLAN, MAX_JOURNAL_SIZE, &file);

    if (r < 0)
        return r;
    if (frames_visit(&file, read_plan_frame, plan, &range) == 0 && plan->notice)
        return 0;
    entries_clear(&plan->entries);
    return -ENOENT;
}

/* Syncs the directories in upper/ that lead to `path`, and what is there. */
static int sync_in_upper(struct overlay *overlay, const char *path)
{
    AUTO_FREE char *at = xstrdup(path);

    for (bool goes_on = true; goes_on; goes_on = path_pop(at)) {
        int r = sync_path(overlay->upper_fd, at);
        if (r < 0)
            return r;
    }
    return 0;
}

/* Makes all that the plan moves, and the journal, outlast a power cut. */
static int sync_moved(struct overlay *overlay, const struct rewind_plan *plan)
{
    const struct history *history = overlay->history;
    int r = txn_flush(overlay);

    if (r < 0 || plan->entries.count > MAX_SINGLE_SYNCS / 4)
        return r ?: checked(syncfs(history->dir_fd));
    VEC_EACH (const struct entry *, entry, &plan->entries) {
        r = entry->version.id
                ? sync_path(history->files_fd, saved_version_name(entry->version.id).text)
                : 0;
        r = r ?: sync_in_upper(overlay, entry->path);
        if (r < 0)
            return r;
    }
    r = sync_path(history->dir_fd, HISTORY_LOG);
    r = r ?: checked(fsync(history->files_fd));
    r = r ?: checked(fsync(history->dir_fd));
    return r ?: session_sync(overlay->session);
}

static int plan_write(struct overlay *overlay, const struct rewind_plan *plan)
{
    AUTO_BUF struct buf payload = {0};
    AUTO_BUF struct buf file = {0};
    int r = history_make_dirs(overlay) ?: sync_moved(overlay, plan);

    if (r < 0)
        return r;
    put_number(&payload, plan->is_whole);
    put_number(&payload, plan->checkpoint.same_as);
    put_number(&payload, plan->checkpoint.git_number);
    put_name(&payload, plan->checkpoint.command);
    put_name(&payload, plan->notice);
    VEC_EACH (const struct entry *, entry, &plan->entries)
        entry_encode(&payload, entry);
    frames_add_header(&file, 0);
    frame_add(&file, FRAME_CHANGE, &payload);
    int dir_fd = overlay->history->dir_fd;
    r = replace_file(dir_fd, HISTORY_PLAN, file.data, file.length, true) ?: checked(fsync(dir_fd));
    if (r < 0)
        unlinkat(dir_fd, HISTORY_PLAN, 0);
    return r;
}

/* After a power cut, a file that the plan replaces may be in no checkpoint. */
static bool would_lose_file(struct overlay *overlay, const struct rewind_plan *plan)
{
    VEC_EACH (const struct entry *, entry, &plan->entries) {
        const struct dentry *dentry = dentry_at(overlay, entry->path);
        if (dentry && node_is_written(dentry->node) && !node_version(dentry->node).id)
            return true;
    }
    return false;
}

static int restore_watched(struct overlay *overlay, const struct rewind_plan *plan,
                           const struct rewind_watcher *watcher)
{
    AUTO_VEC struct strvec paths = {0};

    VEC_EACH (const struct entry *, entry, &plan->entries)
        vec_push(&paths, entry->path);
    if (watcher)
        watcher->notify(watcher->context, &paths);
    int r = entries_restore(overlay, &plan->entries);
    if (watcher)
        watcher->notify(watcher->context, NULL);
    return r;
}

/* Only checks, unless it `acts`. */
static int rewind_git_dir(struct overlay *overlay, const struct rewind_plan *plan, bool acts)
{
    const struct rewind_request request = {plan->checkpoint.git_number,
                                           .command = plan->checkpoint.command};
    AUTO_HISTORY_LOG struct history_log log = {0};
    AUTO_SESSION struct session *git_dir = NULL;
    int r = plan->is_whole ? gitdir_session_open(overlay->session, &git_dir) : 0;

    if (r < 0 || !git_dir)
        return r;
    return acts ? session_rewind(git_dir, &request, &(struct rewind_result){0})
                : history_log_require(git_dir, request.number, &log);
}

/* Even after a failure the plan must go, or it would later undo what is written from now on. */
int rewind_finish(struct overlay *overlay, const struct rewind_plan *plan,
                  const struct rewind_watcher *watcher)
{
    int dir_fd = overlay->history->dir_fd;
    uint64_t before = overlay->history->newest;
    int r = would_lose_file(overlay, plan) ? history_take(overlay) : 0;

    r = r ?: restore_watched(overlay, plan, watcher);
    r = r ?: rewind_git_dir(overlay, plan, true);
    if (*plan->notice)
        session_add_notice(overlay->session, plan->notice);
    history_take_as(overlay, &plan->checkpoint, plan->is_whole && r == 0);
    overlay->history->staying_bytes = 0;
    int synced = sync_moved(overlay, plan);
    if (unlinkat(dir_fd, HISTORY_PLAN, 0) < 0 || fsync(dir_fd) < 0)
        synced = negative_errno();
    if (r == 0 && synced < 0)
        return fail_errno(synced, "the rewind of session %s is done, but may not be on the disk",
                          overlay->session->name);
    if (r < 0)
        return fail_errno(r,
                          "the rewind of session %s has stopped half-way. Nothing is lost: run it "
                          "again, or go back with `gym rewind %" PRIu64 "`",
                          overlay->session->name, before);
    return 0;
}

static struct rewind_plan plan_for(const struct history_log *log,
                                   const struct rewind_request *request)
{
    const struct checkpoint *target = history_log_find(log, request->number);

    return (struct rewind_plan){.checkpoint = {.kind = CHECKPOINT_REWIND,
                                               .command = xstrdup(request->command),
                                               .same_as = request->number,
                                               .git_number = target ? target->git_number : 0},
                                .is_whole = !request->paths,
                                .notice = xstrdup(request->notice ?: "")};
}

int overlay_rewind(struct overlay *overlay, const struct rewind_request *request,
                   const struct rewind_watcher *watcher, struct rewind_result *result)
{
    const char *name = overlay->session->name;
    AUTO_HISTORY_LOG struct history_log log = {0};
    AUTO_STATE struct table target = {0};
    int r = history_take(overlay);

    if (r < 0)
        return fail_errno(r, "session %s stays as it is, since no checkpoint can be taken", name);
    result->before = result->after = overlay->history->newest;
    r = history_log_require(overlay->session, request->number, &log)
            ?: plan_target(overlay->session, &log, request->number, &target);
    if (r < 0)
        return r;
    result->met_merge = r;
    AUTO_PLAN struct rewind_plan plan = plan_for(&log, request);
    r = overlay_expand_redirects(overlay) ?: history_refresh(overlay, CHECKPOINT_WRITES);
    if (r < 0)
        return fail_errno(r, "cannot read session %s", name);
    r = rewind_git_dir(overlay, &plan, false) ?: plan_make(overlay, &target, request, &plan);
    bool moves_git = plan.is_whole && plan.checkpoint.git_number != overlay->history->git_number;
    if (r < 0 || (plan.entries.count == 0 && !moves_git))
        return r;
    plan_renew_times(overlay, &plan);
    r = plan_write(overlay, &plan);
    if (r < 0)
        return fail_errno(r, "cannot rewind session %s", name);
    r = rewind_finish(overlay, &plan, watcher);
    result->after = overlay->history->newest;
    return r;
}
