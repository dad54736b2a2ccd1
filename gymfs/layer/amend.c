#include "layer/amend.h"

#include "base/alloc.h"
#include "base/log.h"
#include "base/path.h"
#include "layer/control.h"
#include "layer/revert.h"
#include "layer/unfold.h"

#include <limits.h>
#include <string.h>

enum {
    PATIENCE_MS = 30 * 1000,
    RETRY_MS = 10,
};

#define IDENTITY_FORMAT "[IIIIIII]"

static json_t *step_to_json(const struct amend_step *step)
{
    const struct identity *is = &step->landed;
    json_t *object = allocated(
        json_pack("{s" IDENTITY_FORMAT "}", "landed", (json_int_t)is->mode, (json_int_t)is->ino,
                  (json_int_t)is->size, (json_int_t)is->mtime.tv_sec, (json_int_t)is->mtime.tv_nsec,
                  (json_int_t)is->ctime.tv_sec, (json_int_t)is->ctime.tv_nsec));

    json_set_text(object, "path", step->path);
    return object;
}

static struct identity identity_from_json(json_t *array)
{
    json_int_t n[7] = {0};

    json_unpack(array, IDENTITY_FORMAT, &n[0], &n[1], &n[2], &n[3], &n[4], &n[5], &n[6]);
    return (struct identity){
        (uint32_t)n[0], (uint64_t)n[1], (uint64_t)n[2], {n[3], n[4]}, {n[5], n[6]}};
}

/* A name that the journal could not hold must never get that far. */
static bool is_view_path(const char *path)
{
    AUTO_STRINGS struct vec names = {0};

    path_split(path, &names);
    VEC_EACH (const char *, name, &names) {
        if (strlen(name) > NAME_MAX || strcmp(name, ".") == 0 || strcmp(name, "..") == 0)
            return false;
    }
    return *path != '/';
}

typedef int step_taker(struct layer *layer, const char *path, const struct identity *landed);

static int release(struct layer *layer, const char *path, UNUSED const struct identity *landed)
{
    return layer_release(layer, path);
}

static int settle(struct layer *layer, const char *path, const struct identity *landed)
{
    return *path ? layer_settle(layer, path, landed) : 0;
}

static int drop(struct layer *layer, const char *path, UNUSED const struct identity *landed)
{
    return layer_drop_entries(layer, path);
}

static int restore(struct layer *layer, const char *path, UNUSED const struct identity *landed)
{
    return layer_restore(layer, path);
}

/* One that fails does not stop the others, which may have been begun. Returns the first failure. */
static int take_steps(struct layer *layer, const json_t *steps, step_taker *take)
{
    int r = 0;

    for (size_t i = 0; i < json_array_size(steps); i++) {
        const json_t *step = json_array_get(steps, i);
        AUTO_FREE char *path = json_get_text(step, "path");
        struct identity landed = identity_from_json(json_object_get(step, "landed"));
        int result = path && is_view_path(path) ? take(layer, path, &landed) : -EINVAL;
        r = r < 0 ? r : result;
    }
    return r;
}

int layer_amend(struct layer *layer, const json_t *request)
{
    const json_t *steps = json_object_get(request, "steps");
    uint64_t files = layer->usage.files;
    int r = layer_unfold(layer);

    if (r < 0)
        return r;
    switch (json_get_count(request, "amendment")) {
    case AMEND_RELEASE:
        r = take_steps(layer, steps, release);
        /* The project is about to lose what these copies replace. */
        return r == 0 && layer->usage.files != files ? checked(syncfs(layer->upper_fd)) : r;
    case AMEND_SETTLE:
        return take_steps(layer, steps, settle);
    case AMEND_DISCARD:
        r = take_steps(layer, steps, drop);
        return r < 0 ? r : take_steps(layer, steps, restore);
    default:
        return -EINVAL;
    }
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

static int amend_here(struct session *session, const json_t *request)
{
    AUTO_LAYER struct layer *layer = NULL;
    int r = layer_open(session, LAYER_WRITE, &layer);

    return r < 0 ? r : explained(session, layer_amend(layer, request));
}

/* The lock's holder may be a daemon that is starting or ending, or another review command. */
static int deliver(struct session *session, const json_t *request,
                   int (*here)(struct session *, const json_t *))
{
    for (int waited = 0; waited < PATIENCE_MS; waited += RETRY_MS) {
        int r = session_lock(session);
        if (r == 0)
            return here(session, request);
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
    json_t *list = allocated(json_array());
    AUTO_JSON json_t *request =
        allocated(json_pack("{sssiso}", "op", "amend", "amendment", amendment, "steps", list));

    for (size_t i = 0; i < count; i++)
        json_array_append_new(list, step_to_json(&steps[i]));
    return deliver(session, request, amend_here);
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

static int limit_here(struct session *session, const json_t *request)
{
    return explained(session, session_take_limits(session, request));
}

int session_set_limits(struct session *session, const struct limits *limits)
{
    AUTO_JSON json_t *request = allocated(json_pack("{ss}", "op", "limit"));

    for (enum limit limit = 0; limit < LIMIT_COUNT; limit++) {
        if (limits->chosen & 1U << limit)
            json_set_count(request, limit_key(limit), limits->max[limit]);
    }
    return deliver(session, request, limit_here);
}
