#include "overlay/update/update.h"

#include "lib/alloc.h"
#include "lib/io_error.h"
#include "lib/log.h"
#include "lib/path.h"
#include "overlay/copy_batch.h"
#include "overlay/update/expand_redirects.h"
#include "overlay/update/passes.h"
#include "overlay/update/update_json.h"
#include "session/control_client.h"

enum {
    PATIENCE_MS = 30 * 1000,
    RETRY_MS = 10,
    MOST_PASSES = 5,
};

struct pass {
    int (*take)(struct layer *layer, const struct amend_step *step);
    bool children_first;
    int (*take_all)(struct layer *layer, const struct amend_step *steps, size_t count);
};

/* Each pass goes over all steps before the next begins. */
static const struct pass PASSES[AMENDMENTS][MOST_PASSES] = {
    [AMEND_RELEASE] = {{.take = layer_release}},
    [AMEND_SETTLE] = {{.take = layer_settle}},
    [AMEND_YIELD] = {{.take = layer_yield_entry, .children_first = true},
                     {.take = layer_yield_cover},
                     {.take = layer_drop_abandoned}},
    [AMEND_RECLAIM] = {{.take = layer_hold_shown, .children_first = true},
                       {.take = layer_disown_shown},
                       {.take_all = layer_hold_versions},
                       {.take = layer_restore_base},
                       {.take = layer_restore_origin}},
    [AMEND_DISCARD] = {{.take = layer_drop_entries},
                       {.take = layer_restore},
                       {.take = layer_drop_abandoned}},
};

static bool is_plain_or_absent(const char *path)
{
    return !path || path_is_plain(path);
}

static bool names_plain_files(const struct amend_step *step)
{
    return is_plain_or_absent(step->from) && is_plain_or_absent(step->base_file) &&
           is_plain_or_absent(step->version.file) && is_plain_or_absent(step->keep_as);
}

static bool has_type_or_is_absent(mode_t mode)
{
    return mode == 0 || mode & S_IFMT;
}

/* A name that the journal could not hold, or that leaves the session, must never get that far. */
static bool is_sound(const struct amend_request *request)
{
    for (size_t i = 0; i < request->count; i++) {
        const struct amend_step *step = &request->steps[i];
        if (!step->path || !names_plain_files(step) || !has_type_or_is_absent(step->version.mode))
            return false;
        if (*step->path ? !path_is_plain(step->path) : request->amendment != AMEND_DISCARD)
            return false;
    }
    return true;
}

/* One that fails does not stop the others, which may have been begun. Returns the first failure. */
static int make_pass(struct layer *layer, const struct amend_request *request,
                     const struct pass *pass)
{
    int r = pass->take_all ? pass->take_all(layer, request->steps, request->count) : 0;

    for (size_t i = 0; pass->take && i < request->count; i++) {
        size_t next = pass->children_first ? request->count - 1 - i : i;
        int result = pass->take(layer, &request->steps[next]);
        r = r < 0 ? r : result;
    }
    int published = copy_batch_publish(layer);
    return r < 0 || published == -ESTALE ? r : published;
}

static int make_passes(struct layer *layer, const struct amend_request *request)
{
    uint64_t files = layer->usage.files;
    int r = is_sound(request) ? layer_unfold(layer) : -EINVAL;

    if (r == 0 && request->amendment == AMEND_FOLLOW)
        return layer_follow(layer, request->steps, request->count);
    for (size_t i = 0; r == 0 && i < MOST_PASSES; i++)
        r = make_pass(layer, request, &PASSES[request->amendment][i]);
    if (r == 0)
        r = journal_flush(&layer->journal);
    /* The project is about to lose what the session has just taken over. */
    bool took_over = request->amendment == AMEND_RECLAIM ||
                     (request->amendment == AMEND_RELEASE && layer->usage.files != files);
    return r == 0 && took_over ? checked(syncfs(layer->upper_fd)) : r;
}

/* A step leaves alone what it cannot read, so after a mishap the amendment must be made again. */
static int apply(struct layer *layer, const struct amend_request *request)
{
    unsigned mark = mishap_mark();
    int r = make_passes(layer, request);

    return r < 0 ? r : mishap_since(mark);
}

int layer_amend(struct layer *layer, const json_t *request)
{
    AUTO_AMEND_STORAGE struct amend_storage storage = {0};
    struct amend_request received;
    int r = amend_from_json(request, &storage, &received);

    return r < 0 ? r : apply(layer, &received);
}

static int explained(const struct session *session, int r)
{
    if (r == -ENOTDIR)
        return fail(r,
                    "session %s has a file in place of a directory above that path; name that "
                    "file too",
                    session->name);
    return r < 0 ? fail_errno(r, "cannot update session %s", session->name) : 0;
}

/*
 * Returns 1 once this process has the lock, and the work is left to it. The lock's holder may be a
 * daemon that is starting or ending, or another review command.
 */
static int lock_or_ask(struct session *session, const json_t *request)
{
    for (int waited = 0; waited < PATIENCE_MS; waited += RETRY_MS) {
        int r = session_lock(session);
        if (r == 0)
            return 1;
        if (r == -EBUSY)
            r = control_call(session, request, NULL);
        if (r != -ECONNREFUSED)
            return explained(session, r);
        usleep(RETRY_MS * 1000);
    }
    return fail(-EBUSY, "session %s is in use by another gym command; try again when that is done",
                session->name);
}

int session_amend(struct session *session, enum amendment amendment, const struct amend_step *steps,
                  size_t count)
{
    const struct amend_request request = {amendment, steps, count};
    AUTO_JSON json_t *json = session->lock_fd < 0 ? amend_to_json(&request) : NULL;
    AUTO_LAYER struct layer *layer = NULL;
    int r = lock_or_ask(session, json);

    if (r <= 0)
        return r;
    r = layer_open(session, LAYER_WRITE, &layer);
    return r < 0 ? r : explained(session, apply(layer, &request));
}

int session_take_limits(struct session *session, const json_t *request)
{
    struct limits old = session->limits;

    for (enum limit limit = 0; limit < LIMIT_COUNT; limit++) {
        if (!json_object_get(request, limit_key(limit)))
            continue;
        session->limits.max[limit] = json_get_count(request, limit_key(limit));
        session->limits.chosen |= 1U << limit;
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
    int r = lock_or_ask(session, request);
    if (r <= 0)
        return r;
    /* The caller's copy is from before the lock, and would undo what was stored since. */
    AUTO_SESSION struct session *stored = NULL;
    r = session_open(session->dir, &stored);
    if (r == 0)
        r = explained(session, session_take_limits(stored, request));
    if (r == 0)
        session->limits = stored->limits;
    return r;
}
