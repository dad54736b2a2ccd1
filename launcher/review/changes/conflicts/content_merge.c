#include "review/changes/conflicts/content_merge.h"

#include "lib/alloc.h"
#include "lib/file.h"

enum {
    BATCH_BYTES = 32 << 20, /* how much text is gathered for one git process */
};

/* One file to be merged. Without a base, `by_session` leads from the project's text. */
struct file_merge {
    struct change *change;
    struct change *contested; /* the end of the change at which the project has its text */
    struct buf base;
    struct buf project;
    struct comparison by_project;
    struct comparison by_session;
};

DEFINE_VEC(file_merge_vec, struct file_merge);

struct merge_batch {
    struct changeset *changeset;
    enum conflict_strategy strategy;
    bool has_bases;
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
    change->merged_text =
        NEW(struct merged_text, .session_text = view, .session_mode = change->mode);
    view = (struct buf){0};
    return true;
}

bool content_merge_has_text(struct changeset *changeset, const struct change *change,
                            enum version version)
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
    if (!content_merge_has_text(changeset, old, VERSION_BASE) ||
        !content_merge_has_text(changeset, old, VERSION_PROJECT) ||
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

static void finish(const struct merge_batch *batch, struct file_merge *file)
{
    struct change *contested = file->contested;
    struct merged_text *merged_text = file->change->merged_text;
    size_t conflicts = file->by_session.count;

    buf_clear(&merged_text->result);
    if (batch->has_bases)
        conflicts =
            merge3(&file->by_project, &file->by_session, batch->strategy, &merged_text->result);
    else
        merge3_without_base(&file->by_session, &merged_text->result);
    if (conflicts > 0 && batch->strategy == STRATEGY_NONE)
        return;
    merged_text->mode = content_merge_modes(contested, merged_text->session_mode, batch->strategy);
    merged_text->has_markers = conflicts > 0 && batch->strategy == STRATEGY_MARKERS;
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
        if (r == 0)
            finish(batch, file);
        file_merge_free(file);
    }
    vec_clear(&batch->files);
    vec_clear(&batch->comparisons);
    batch->bytes = 0;
}

static void batch_add(struct merge_batch *batch, struct change *change, struct change *contested)
{
    struct changeset *changeset = batch->changeset;
    struct file_merge *file = NEW(struct file_merge, change, .contested = contested);

    if ((batch->has_bases &&
         !content_merge_read_text(changeset, contested, VERSION_BASE, &file->base)) ||
        !content_merge_read_text(changeset, contested, VERSION_PROJECT, &file->project) ||
        !content_merge_start(changeset, change)) {
        file_merge_free(file);
        return;
    }
    if (batch->has_bases) {
        file->by_project = comparison_of(&file->base, &file->project);
        vec_push(&batch->comparisons, &file->by_project);
    }
    file->by_session = comparison_of(batch->has_bases ? &file->base : &file->project,
                                     &change->merged_text->session_text);
    vec_push(&batch->comparisons, &file->by_session);
    vec_push(&batch->files, file);
    batch->bytes += file->base.length + file->project.length;
    if (batch->bytes >= BATCH_BYTES)
        batch_run(batch);
}

void content_merge_run(struct changeset *changeset, const struct change_vec *changes,
                       enum conflict_strategy strategy)
{
    struct merge_batch batch = {changeset, strategy, .has_bases = true};

    VEC_EACH (struct change *, change, changes) {
        struct merged_text *text = change->merged_text;
        struct change *old = change_old_end(change);
        if (!text || text->mode || old->conflict)
            continue;
        if (text->is_three_way) {
            old->conflict = CONFLICT_PROJECT_CHANGED;
            batch_add(&batch, change, old);
        } else {
            buf_clear(&text->result);
            buf_add(&text->result, text->session_text.data, text->session_text.length);
            text->mode = text->session_mode;
        }
    }
    batch_run(&batch);
}

void content_merge_without_base(struct changeset *changeset, const struct change_vec *changes)
{
    struct merge_batch batch = {changeset, .strategy = STRATEGY_MARKERS};

    VEC_EACH (struct change *, change, changes)
        batch_add(&batch, change, change_contested_end(change));
    batch_run(&batch);
}
