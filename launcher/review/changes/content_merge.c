#include "review/changes/content_merge.h"

#include "lib/alloc.h"
#include "lib/file.h"

enum {
    BATCH_BYTES = 32 << 20, /* how much text is gathered for one git process */
};

/* One file on its way through git. Without a base, `by_session` leads from the host's text. */
struct job {
    struct change *change;
    struct buf base;
    struct buf host;
    struct comparison by_host;
    struct comparison by_session;
};

struct batch {
    struct snapshot *snapshot;
    enum remedy remedy;
    void (*finish)(struct job *job, enum remedy remedy);
    struct vec jobs;
    struct vec comparisons;
    size_t bytes;
};

bool combine_read_text(struct snapshot *snapshot, const struct change *change, enum version version,
                       struct buf *out)
{
    return S_ISREG(content_identity(change, version).mode) &&
           content_read(snapshot, change, version, MAX_TEXT_SIZE, out) == 0 &&
           !looks_binary(out->data, out->length);
}

bool combine_start(struct snapshot *snapshot, struct change *change)
{
    AUTO_BUF struct buf view = {0};

    if (change->blend)
        return true;
    if (!combine_read_text(snapshot, change, VERSION_VIEW, &view))
        return false;
    change->blend = xzalloc(sizeof *change->blend);
    *change->blend = (struct blend){.taken = view, .taken_mode = change->mode};
    view = (struct buf){0};
    return true;
}

static bool has_text(struct snapshot *snapshot, const struct change *change, enum version version)
{
    AUTO_BUF struct buf text = {0};

    return combine_read_text(snapshot, change, version, &text);
}

bool combine_start_three_way(struct snapshot *snapshot, struct change *change)
{
    const struct change *old = change_old_end(change);

    /* A file that was only moved shows the host's lines as it is, whatever its new mode. */
    if (change->delta->borrowed)
        return change != old && old->host.st_mode == old->delta->base.mode;
    if (!has_text(snapshot, old, VERSION_BASE) || !has_text(snapshot, old, VERSION_HOST) ||
        !combine_start(snapshot, change))
        return false;
    change->blend->is_three_way = true;
    return true;
}

void combine_find(struct review *review)
{
    VEC_EACH (struct change *, change, &review->changes) {
        struct change *old = change_old_end(change);
        if (old->conflict == CONFLICT_HOST_CHANGED && S_ISREG(change->mode) &&
            combine_start_three_way(review->snapshot, change))
            old->conflict = CONFLICT_NONE;
    }
}

/* A set-id bit that the host gave its own contents does not pass to others. */
mode_t combine_modes(const struct change *old, mode_t session, enum remedy remedy)
{
    mode_t base = old->delta->base.mode;
    mode_t host = old->host.st_mode;

    if (host == base || host == session)
        return session;
    if (session == base && !(host & (S_ISUID | S_ISGID)))
        return host;
    if (remedy == REMEDY_HOST || remedy == REMEDY_SESSION)
        return remedy == REMEDY_HOST ? host : session;
    return 0;
}

static void finish_with_base(struct job *job, enum remedy remedy)
{
    struct change *old = change_old_end(job->change);
    struct blend *blend = job->change->blend;
    bool clashes = weave(&job->by_host, &job->by_session, remedy, &blend->result) > 0;

    if (clashes && remedy == REMEDY_NONE)
        return;
    blend->mode = combine_modes(old, blend->taken_mode, remedy);
    blend->has_markers = clashes && remedy == REMEDY_MARKERS;
    if (blend->mode)
        old->conflict = CONFLICT_NONE;
}

static void finish_without_base(struct job *job, enum remedy remedy)
{
    struct change *contested = change_contested_end(job->change);
    struct blend *blend = job->change->blend;

    weave_without_base(&job->by_session, &blend->result);
    blend->mode = combine_modes(contested, blend->taken_mode, remedy);
    blend->has_markers = job->by_session.count > 0;
    if (blend->mode)
        contested->conflict = CONFLICT_NONE;
}

static void job_free(struct job *job)
{
    comparison_clear(&job->by_host);
    comparison_clear(&job->by_session);
    buf_clear(&job->base);
    buf_clear(&job->host);
    free(job);
}

static void batch_run(struct batch *batch)
{
    int r = comparisons_run(&batch->comparisons, EDITS_AS_IN_MERGE);

    VEC_EACH (struct job *, job, &batch->jobs) {
        if (r == 0) {
            buf_clear(&job->change->blend->result);
            batch->finish(job, batch->remedy);
        }
        job_free(job);
    }
    vec_clear(&batch->jobs);
    vec_clear(&batch->comparisons);
    batch->bytes = 0;
}

static void batch_add(struct batch *batch, struct job *job)
{
    vec_push(&batch->jobs, job);
    vec_push(&batch->comparisons, &job->by_session);
    batch->bytes += job->base.length + job->host.length;
    if (batch->bytes >= BATCH_BYTES)
        batch_run(batch);
}

static struct job *job_new(struct change *change)
{
    struct job *job = xzalloc(sizeof *job);

    job->change = change;
    return job;
}

static void add_with_base(struct batch *batch, struct change *change)
{
    struct change *old = change_old_end(change);
    struct job *job = job_new(change);

    old->conflict = CONFLICT_HOST_CHANGED;
    if (!combine_read_text(batch->snapshot, old, VERSION_BASE, &job->base) ||
        !combine_read_text(batch->snapshot, old, VERSION_HOST, &job->host)) {
        job_free(job);
        return;
    }
    job->by_host = comparison_of(&job->base, &job->host);
    job->by_session = comparison_of(&job->base, &change->blend->taken);
    vec_push(&batch->comparisons, &job->by_host);
    batch_add(batch, job);
}

static void take_as_it_is(struct blend *blend)
{
    buf_clear(&blend->result);
    buf_add(&blend->result, blend->taken.data ?: "", blend->taken.length);
    blend->mode = blend->taken_mode;
}

void combine_blends(struct snapshot *snapshot, const struct vec *changes, enum remedy remedy)
{
    struct batch batch = {snapshot, remedy, .finish = finish_with_base};

    VEC_EACH (struct change *, change, changes) {
        if (!change->blend || change->blend->mode || change_old_end(change)->conflict)
            continue;
        if (change->blend->is_three_way)
            add_with_base(&batch, change);
        else
            take_as_it_is(change->blend);
    }
    batch_run(&batch);
}

static void add_without_base(struct batch *batch, struct change *change)
{
    struct job *job = job_new(change);

    if (!combine_read_text(batch->snapshot, change_contested_end(change), VERSION_HOST,
                           &job->host) ||
        !combine_start(batch->snapshot, change)) {
        job_free(job);
        return;
    }
    job->by_session = comparison_of(&job->host, &change->blend->taken);
    batch_add(batch, job);
}

void combine_without_base(struct snapshot *snapshot, const struct vec *changes)
{
    struct batch batch = {snapshot, REMEDY_MARKERS, .finish = finish_without_base};

    VEC_EACH (struct change *, change, changes)
        add_without_base(&batch, change);
    batch_run(&batch);
}
