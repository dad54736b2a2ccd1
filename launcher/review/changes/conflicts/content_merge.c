#include "review/changes/conflicts/content_merge.h"

#include "lib/alloc.h"
#include "lib/file.h"

enum {
    BATCH_BYTES = 32 << 20, /* how much text is gathered for one git process */
};

/* One file to be merged. Without a base, `by_session` leads from the project's text. */
struct file_merge {
    struct change *change;
    struct buf base;
    struct buf project;
    struct comparison by_project;
    struct comparison by_session;
};

DEFINE_VEC(file_merge_vec, struct file_merge);

struct merge_batch {
    struct changeset *changeset;
    enum conflict_strategy strategy;
    void (*finish)(struct file_merge *file, enum conflict_strategy strategy);
    struct file_merge_vec files;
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

    /* A file that was only moved already shows the project's lines, whatever its new mode. */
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

/* A set-id bit that the user gave to their own contents does not pass to other contents. */
mode_t content_merge_modes(const struct change *old, mode_t session,
                           enum conflict_strategy strategy)
{
    mode_t base = old->touched->base.mode;
    mode_t project = old->project.st_mode;

    if (project == base || project == session)
        return session;
    if (session == base && !(project & (S_ISUID | S_ISGID)))
        return project;
    if (strategy == STRATEGY_PROJECT || strategy == STRATEGY_SESSION)
        return strategy == STRATEGY_PROJECT ? project : session;
    return 0;
}

static void finish_with_base(struct file_merge *file, enum conflict_strategy strategy)
{
    struct change *old = change_old_end(file->change);
    struct merged_text *merged_text = file->change->merged_text;
    bool conflicts =
        merge3(&file->by_project, &file->by_session, strategy, &merged_text->result) > 0;

    if (conflicts && strategy == STRATEGY_NONE)
        return;
    merged_text->mode = content_merge_modes(old, merged_text->session_mode, strategy);
    merged_text->has_markers = conflicts && strategy == STRATEGY_MARKERS;
    if (merged_text->mode)
        old->conflict = CONFLICT_NONE;
}

static void finish_without_base(struct file_merge *file, enum conflict_strategy strategy)
{
    struct change *contested = change_contested_end(file->change);
    struct merged_text *merged_text = file->change->merged_text;

    merge3_without_base(&file->by_session, &merged_text->result);
    merged_text->mode = content_merge_modes(contested, merged_text->session_mode, strategy);
    merged_text->has_markers = file->by_session.count > 0;
    if (merged_text->mode)
        contested->conflict = CONFLICT_NONE;
}

static void file_merge_free(struct file_merge *file)
{
    comparison_clear(&file->by_project);
    comparison_clear(&file->by_session);
    buf_clear(&file->base);
    buf_clear(&file->project);
    free(file);
}

static void batch_run(struct merge_batch *batch)
{
    int r = comparisons_run(&batch->comparisons, EDITS_AS_IN_MERGE);

    VEC_EACH (struct file_merge *, file, &batch->files) {
        if (r == 0) {
            buf_clear(&file->change->merged_text->result);
            batch->finish(file, batch->strategy);
        }
        file_merge_free(file);
    }
    vec_clear(&batch->files);
    vec_clear(&batch->comparisons);
    batch->bytes = 0;
}

static void batch_add(struct merge_batch *batch, struct file_merge *file)
{
    vec_push(&batch->files, file);
    vec_push(&batch->comparisons, &file->by_session);
    batch->bytes += file->base.length + file->project.length;
    if (batch->bytes >= BATCH_BYTES)
        batch_run(batch);
}

static struct file_merge *file_merge_new(struct change *change)
{
    struct file_merge *file = xzalloc(sizeof *file);

    file->change = change;
    return file;
}

static void add_with_base(struct merge_batch *batch, struct change *change)
{
    struct change *old = change_old_end(change);
    struct file_merge *file = file_merge_new(change);

    old->conflict = CONFLICT_PROJECT_CHANGED;
    if (!content_merge_read_text(batch->changeset, old, VERSION_BASE, &file->base) ||
        !content_merge_read_text(batch->changeset, old, VERSION_PROJECT, &file->project)) {
        file_merge_free(file);
        return;
    }
    file->by_project = comparison_of(&file->base, &file->project);
    file->by_session = comparison_of(&file->base, &change->merged_text->session_text);
    vec_push(&batch->comparisons, &file->by_project);
    batch_add(batch, file);
}

static void take_session_text(struct merged_text *merged_text)
{
    buf_clear(&merged_text->result);
    buf_add(&merged_text->result, merged_text->session_text.data ?: "",
            merged_text->session_text.length);
    merged_text->mode = merged_text->session_mode;
}

void content_merge_run(struct changeset *changeset, const struct change_vec *changes,
                       enum conflict_strategy strategy)
{
    struct merge_batch batch = {changeset, strategy, .finish = finish_with_base};

    VEC_EACH (struct change *, change, changes) {
        if (!change->merged_text || change->merged_text->mode || change_old_end(change)->conflict)
            continue;
        if (change->merged_text->is_three_way)
            add_with_base(&batch, change);
        else
            take_session_text(change->merged_text);
    }
    batch_run(&batch);
}

static void add_without_base(struct merge_batch *batch, struct change *change)
{
    struct file_merge *file = file_merge_new(change);

    if (!content_merge_read_text(batch->changeset, change_contested_end(change), VERSION_PROJECT,
                                 &file->project) ||
        !content_merge_start(batch->changeset, change)) {
        file_merge_free(file);
        return;
    }
    file->by_session = comparison_of(&file->project, &change->merged_text->session_text);
    batch_add(batch, file);
}

void content_merge_without_base(struct changeset *changeset, const struct change_vec *changes)
{
    struct merge_batch batch = {changeset, STRATEGY_MARKERS, .finish = finish_without_base};

    VEC_EACH (struct change *, change, changes)
        add_without_base(&batch, change);
    batch_run(&batch);
}
