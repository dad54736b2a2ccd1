#include "review/changes/conflicts/content_merge.h"

#include "lib/alloc.h"
#include "lib/file.h"

enum {
    BATCH_BYTES = 32 << 20, /* how much text is gathered for one git process */
};

/* One file on its way through git. Without a base, `by_session` leads from the host's text. */
struct job {
    struct change *change;
    struct buf base;
    struct buf project;
    struct comparison by_host;
    struct comparison by_session;
};

DEFINE_VEC(job_vec, struct job);

struct batch {
    struct changeset *changeset;
    enum conflict_strategy strategy;
    void (*finish)(struct job *job, enum conflict_strategy strategy);
    struct job_vec jobs;
    struct comparison_vec comparisons;
    size_t bytes;
};

bool content_merge_read_text(struct changeset *changeset, const struct change *change,
                             enum version version, struct buf *out)
{
    return S_ISREG(content_stat_data(change, version).mode) &&
           content_read(changeset, change, version, MAX_TEXT_SIZE, out) == 0 &&
           !looks_binary(out->data, out->length);
}

bool content_merge_start(struct changeset *changeset, struct change *change)
{
    AUTO_BUF struct buf view = {0};

    if (change->merged_text)
        return true;
    if (!content_merge_read_text(changeset, change, VERSION_VIEW, &view))
        return false;
    change->merged_text = xzalloc(sizeof *change->merged_text);
    *change->merged_text = (struct merged_text){.session_text = view, .session_mode = change->mode};
    view = (struct buf){0};
    return true;
}

static bool has_text(struct changeset *changeset, const struct change *change, enum version version)
{
    AUTO_BUF struct buf text = {0};

    return content_merge_read_text(changeset, change, version, &text);
}

bool content_merge_start_three_way(struct changeset *changeset, struct change *change)
{
    const struct change *old = change_old_end(change);

    /* A file that was only moved shows the host's lines as it is, whatever its new mode. */
    if (change->touched->data_in_lower)
        return change != old && old->project.st_mode == old->touched->base.mode;
    if (!has_text(changeset, old, VERSION_BASE) || !has_text(changeset, old, VERSION_PROJECT) ||
        !content_merge_start(changeset, change))
        return false;
    change->merged_text->is_three_way = true;
    return true;
}

void content_merge_find(struct review *review)
{
    VEC_EACH (struct change *, change, &review->changes) {
        struct change *old = change_old_end(change);
        if (old->conflict == CONFLICT_PROJECT_CHANGED && S_ISREG(change->mode) &&
            content_merge_start_three_way(review->changeset, change))
            old->conflict = CONFLICT_NONE;
    }
}

/* A set-id bit that the host gave its own contents does not pass to others. */
mode_t content_merge_modes(const struct change *old, mode_t session,
                           enum conflict_strategy strategy)
{
    mode_t base = old->touched->base.mode;
    mode_t host = old->project.st_mode;

    if (host == base || host == session)
        return session;
    if (session == base && !(host & (S_ISUID | S_ISGID)))
        return host;
    if (strategy == STRATEGY_PROJECT || strategy == STRATEGY_SESSION)
        return strategy == STRATEGY_PROJECT ? host : session;
    return 0;
}

static void finish_with_base(struct job *job, enum conflict_strategy strategy)
{
    struct change *old = change_old_end(job->change);
    struct merged_text *merged_text = job->change->merged_text;
    bool clashes = merge3(&job->by_host, &job->by_session, strategy, &merged_text->result) > 0;

    if (clashes && strategy == STRATEGY_NONE)
        return;
    merged_text->mode = content_merge_modes(old, merged_text->session_mode, strategy);
    merged_text->has_markers = clashes && strategy == STRATEGY_MARKERS;
    if (merged_text->mode)
        old->conflict = CONFLICT_NONE;
}

static void finish_without_base(struct job *job, enum conflict_strategy strategy)
{
    struct change *contested = change_contested_end(job->change);
    struct merged_text *merged_text = job->change->merged_text;

    merge3_without_base(&job->by_session, &merged_text->result);
    merged_text->mode = content_merge_modes(contested, merged_text->session_mode, strategy);
    merged_text->has_markers = job->by_session.count > 0;
    if (merged_text->mode)
        contested->conflict = CONFLICT_NONE;
}

static void job_free(struct job *job)
{
    comparison_clear(&job->by_host);
    comparison_clear(&job->by_session);
    buf_clear(&job->base);
    buf_clear(&job->project);
    free(job);
}

static void batch_run(struct batch *batch)
{
    int r = comparisons_run(&batch->comparisons, EDITS_AS_IN_MERGE);

    VEC_EACH (struct job *, job, &batch->jobs) {
        if (r == 0) {
            buf_clear(&job->change->merged_text->result);
            batch->finish(job, batch->strategy);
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
    batch->bytes += job->base.length + job->project.length;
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

    old->conflict = CONFLICT_PROJECT_CHANGED;
    if (!content_merge_read_text(batch->changeset, old, VERSION_BASE, &job->base) ||
        !content_merge_read_text(batch->changeset, old, VERSION_PROJECT, &job->project)) {
        job_free(job);
        return;
    }
    job->by_host = comparison_of(&job->base, &job->project);
    job->by_session = comparison_of(&job->base, &change->merged_text->session_text);
    vec_push(&batch->comparisons, &job->by_host);
    batch_add(batch, job);
}

static void take_as_it_is(struct merged_text *merged_text)
{
    buf_clear(&merged_text->result);
    buf_add(&merged_text->result, merged_text->session_text.data ?: "",
            merged_text->session_text.length);
    merged_text->mode = merged_text->session_mode;
}

void content_merge_run(struct changeset *changeset, const struct change_vec *changes,
                       enum conflict_strategy strategy)
{
    struct batch batch = {changeset, strategy, .finish = finish_with_base};

    VEC_EACH (struct change *, change, changes) {
        if (!change->merged_text || change->merged_text->mode || change_old_end(change)->conflict)
            continue;
        if (change->merged_text->is_three_way)
            add_with_base(&batch, change);
        else
            take_as_it_is(change->merged_text);
    }
    batch_run(&batch);
}

static void add_without_base(struct batch *batch, struct change *change)
{
    struct job *job = job_new(change);

    if (!content_merge_read_text(batch->changeset, change_contested_end(change), VERSION_PROJECT,
                                 &job->project) ||
        !content_merge_start(batch->changeset, change)) {
        job_free(job);
        return;
    }
    job->by_session = comparison_of(&job->project, &change->merged_text->session_text);
    batch_add(batch, job);
}

void content_merge_without_base(struct changeset *changeset, const struct change_vec *changes)
{
    struct batch batch = {changeset, STRATEGY_MARKERS, .finish = finish_without_base};

    VEC_EACH (struct change *, change, changes)
        add_without_base(&batch, change);
    batch_run(&batch);
}
