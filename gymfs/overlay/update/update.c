#include "overlay/update/update.h"

#include "lib/alloc.h"
#include "lib/io_error.h"
#include "lib/log.h"
#include "lib/path.h"
#include "overlay/pin/pin.h"
#include "overlay/update/passes.h"
#include "session/control_client.h"

enum {
    TIMEOUT_MS = 30 * 1000,
    RETRY_MS = 10,
    MAX_PASSES = 6,
};

struct pass {
    int (*run)(struct overlay *overlay, const struct update_step *step);
    bool children_first;
    int (*run_all)(struct overlay *overlay, const struct update_step *steps, size_t count);
};

static int pass_pin_merged(struct overlay *overlay, const struct update_step *step)
{
    return pin_take_project(overlay, step->path);
}

static int pass_pin_base(struct overlay *overlay, const struct update_step *step)
{
    pin_go_back(overlay, step->path, &step->base);
    return 0;
}

/*
 * Each pass goes over all steps before the next begins. A discard drops all dentries first, so that
 * no file is copied up only to be dropped. Pruning comes last, because the kernel would not look up
 * again a directory that now stands for no change.
 */
static const struct pass PASSES[UPDATE_OPS][MAX_PASSES] = {
    [UPDATE_PRE_MERGE] = {{.run = pass_copy_up_renamed}},
    [UPDATE_POST_MERGE] = {{.run = pass_pin_merged, .children_first = true},
                           {.run = pass_drop_carried},
                           {.run = pass_drop_merged}},
    [UPDATE_TAKE_PROJECT] = {{.run = pass_pin_merged, .children_first = true},
                             {.run = pass_take_project_dentry, .children_first = true},
                             {.run = pass_take_project_mask},
                             {.run = pass_prune}},
    [UPDATE_PRE_UNDO] = {{.run_all = pass_record_shown},
                         {.run = pass_detach_shown},
                         {.run = pass_pin_base},
                         {.run_all = pass_restore_versions},
                         {.run = pass_restore_base},
                         {.run = pass_restore_origin}},
    [UPDATE_DISCARD] = {{.run = pass_drop_dentries},
                        {.run = pass_restore_lower},
                        {.run = pass_prune}},
    [UPDATE_BRING_EDITS] = {{.run = pass_bring_edits},
                            {.run = pass_drop_moved_dirs, .children_first = true},
                            {.run = pass_prune}},
    [UPDATE_REWRITE] = {{.run = pass_rewrite}},
};

/* A name that the journal could not hold, or that leaves the session, must never get that far. */
static bool is_valid(const struct update_request *request)
{
    for (size_t i = 0; i < request->count; i++) {
        const struct update_step *step = &request->steps[i];
        const char *const files[] = {step->from, step->base_file, step->version.file, step->keep_as,
                                     step->old_version.file};
        for (size_t f = 0; f < LENGTH(files); f++) {
            if (files[f] && !path_is_safe(files[f]))
                return false;
        }
        if (step->moved_to && !path_is_safe(step->moved_to))
            return false;
        if (!step->path || (step->version.mode && !(step->version.mode & S_IFMT)))
            return false;
        if (*step->path ? !path_is_safe(step->path) : request->op != UPDATE_DISCARD)
            return false;
    }
    return true;
}

/* Reports that `done` steps of the pass with this number are done. */
static void report_progress(const struct update_request *request, const struct pass *passes,
                            size_t number, size_t done)
{
    size_t count = 0;

    while (count < MAX_PASSES && (passes[count].run || passes[count].run_all))
        count++;
    if (request->on_progress && request->count > 0 && number < count)
        request->on_progress(request->context, number * request->count + done,
                             count * request->count);
}

/* A step that fails does not stop the others, which may have begun. Returns the first failure. */
static int run_pass(struct overlay *overlay, const struct update_request *request,
                    const struct pass *passes, size_t number)
{
    const struct pass *pass = &passes[number];
    int r = pass->run_all ? pass->run_all(overlay, request->steps, request->count) : 0;

    for (size_t i = 0; pass->run && i < request->count; i++) {
        size_t next = pass->children_first ? request->count - 1 - i : i;
        int result = pass->run(overlay, &request->steps[next]);
        r = r ?: result;
        report_progress(request, passes, number, i + 1);
    }
    int pinned = pin_flush(overlay);
    int published = copy_batch_publish(overlay);
    r = r ?: pinned;
    return r < 0 || published == -ESTALE ? r : published;
}

static int run_passes(struct overlay *overlay, const struct update_request *request)
{
    enum update_op op = request->op == UPDATE_RESTORE ? UPDATE_PRE_UNDO : request->op;
    uint64_t files = overlay->usage.files;

    if (!is_valid(request))
        return -EINVAL;
    int r = overlay_expand_redirects(overlay);
    if (r < 0)
        return r;
    if (op == UPDATE_REFRESH_STAT)
        return pass_refresh_stat(overlay, request->steps, request->count);
    for (size_t i = 0; i < MAX_PASSES; i++) {
        r = run_pass(overlay, request, PASSES[op], i);
        if (r < 0)
            return r;
    }
    r = journal_flush(&overlay->journal);
    if (r < 0)
        return r;
    /* The project is about to lose what the session has just copied up. */
    bool copied_up =
        op == UPDATE_PRE_UNDO || (op == UPDATE_PRE_MERGE && overlay->usage.files != files);
    return copied_up || op == UPDATE_BRING_EDITS ? checked(syncfs(overlay->upper_fd)) : 0;
}

/* How each update shows in the history. */
static const struct {
    enum checkpoint_kind kind;
    const char *command;
} CAUSES[UPDATE_OPS] = {
    [UPDATE_PRE_MERGE] = {CHECKPOINT_REVIEW, "gym merge"},
    [UPDATE_POST_MERGE] = {CHECKPOINT_MERGE, "gym merge"},
    [UPDATE_TAKE_PROJECT] = {CHECKPOINT_REVIEW, "gym merge"},
    [UPDATE_REFRESH_STAT] = {CHECKPOINT_REVIEW, "gym merge"},
    [UPDATE_PRE_UNDO] = {CHECKPOINT_UNDO, "gym undo"},
    [UPDATE_DISCARD] = {CHECKPOINT_REVIEW, "gym discard"},
    [UPDATE_BRING_EDITS] = {CHECKPOINT_REVIEW, "gym update"},
    [UPDATE_REWRITE] = {CHECKPOINT_REVIEW, "gym review"},
    [UPDATE_RESTORE] = {CHECKPOINT_REVIEW, "gym restore"},
};

/* A step leaves alone what it cannot read, so after an I/O error the update must be made again. */
int overlay_update(struct overlay *overlay, const struct update_request *request)
{
    history_take(overlay);
    unsigned mark = io_error_seq();
    int r = run_passes(overlay, request) ?: io_error_since(mark);

    history_take_after(overlay, CAUSES[request->op].kind, CAUSES[request->op].command);
    return r;
}

static int log_failure(const struct session *session, int r)
{
    if (r == -ENOTDIR)
        return fail(r,
                    "session %s has a file in place of a directory above that path; name that "
                    "file too",
                    session->name);
    if (r == -EAGAIN)
        return fail(r, "session %s has just written that file again, so it stays", session->name);
    return r < 0 ? fail_errno(r, "cannot update session %s", session->name) : 0;
}

int session_lock_or_ask(struct session *session, const json_t *request, json_t **reply)
{
    for (int waited = 0; waited < TIMEOUT_MS; waited += RETRY_MS) {
        int r = session_lock(session);
        if (r == 0)
            return 1;
        if (r == -EBUSY)
            r = control_call(session, request, reply);
        if (r != -ECONNREFUSED)
            return log_failure(session, r);
        usleep(RETRY_MS * 1000);
    }
    return fail(-EBUSY, "session %s is in use by another gym command; try again when that is done",
                session->name);
}

int session_send_update(struct session *session, const struct update_request *request)
{
    AUTO_JSON json_t *json = session->lock_fd < 0 ? update_to_json(request) : NULL;
    AUTO_OVERLAY struct overlay *overlay = NULL;
    int r = session_lock_or_ask(session, json, NULL);

    if (r <= 0)
        return r;
    r = overlay_open(session, OVERLAY_WRITE, &overlay);
    if (r < 0)
        return r;
    return log_failure(session, overlay_update(overlay, request));
}

int session_update(struct session *session, enum update_op op, const struct update_step *steps,
                   size_t count)
{
    return session_send_update(session, &(struct update_request){op, steps, .count = count});
}

int session_take_limits(struct session *session, const json_t *request)
{
    struct limits old = session->limits;

    for (enum limit limit = 0; limit < LIMIT_COUNT; limit++) {
        if (!json_object_get(request, limit_key(limit)))
            continue;
        session->limits.max[limit] = json_get_count(request, limit_key(limit));
        session->limits.chosen |= 1U << limit;
        session->limits.has_allowance &= limit != LIMIT_DISK;
    }
    int r = session_save(session);
    if (r < 0)
        session->limits = old;
    return r;
}

int session_set_limits(struct session *session, const struct limits *limits)
{
    AUTO_JSON json_t *request = allocated(json_pack("{ss}", "op", "limit"));

    for (enum limit limit = 0; limit < LIMIT_COUNT; limit++) {
        if (limits->chosen & 1U << limit)
            json_set_count(request, limit_key(limit), limits->max[limit]);
    }
    int r = session_lock_or_ask(session, request, NULL);
    if (r <= 0)
        return r;
    /* The caller's copy is from before the lock, and would undo what was stored since. */
    AUTO_SESSION struct session *stored = NULL;
    r = session_open(session->dir, &stored);
    if (r < 0)
        return r;
    r = session_take_limits(stored, request);
    if (r < 0)
        return log_failure(session, r);
    session->limits = stored->limits;
    return 0;
}
