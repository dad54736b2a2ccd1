/* Counts the files and lines that each checkpoint has changed. */
#include "review/history/history.h"

#include "git/ignore.h"
#include "lib/alloc.h"
#include "lib/file.h"

#include "overlay/usage.h"
#include "review/changes/content.h"
#include "review/changes/vcs/unsaved_work.h"
#include "review/text/line_diff.h"

#include <string.h>

enum {
    MAX_BATCH_BYTES = 64 << 20
};

/* Two texts that wait for git to compare them, along with the others of their batch. */
struct text_pair {
    struct buf old;
    struct buf new;
    struct comparison comparison;
    struct checkpoint_counts *counts;
};

DEFINE_VEC(text_pair_vec, struct text_pair);

struct counter {
    struct changeset *changeset;
    struct ignore view_rules;
    struct checkpoint_counts *next;
    struct text_pair_vec batch;
    size_t batch_bytes;
};

static void pair_free(struct text_pair *pair)
{
    comparison_clear(&pair->comparison);
    buf_clear(&pair->old);
    buf_clear(&pair->new);
    free(pair);
}

static int count_batch(struct counter *counter)
{
    AUTO_VEC struct comparison_vec comparisons = {0};

    VEC_EACH (struct text_pair *, pair, &counter->batch)
        vec_push(&comparisons, &pair->comparison);
    int r = comparisons.count > 0 ? comparisons_run(&comparisons, EDITS_AS_IN_DIFF) : 0;
    VEC_EACH (struct text_pair *, pair, &counter->batch) {
        for (size_t i = 0; i < pair->comparison.count; i++) {
            const struct edit *edit = &pair->comparison.edits[i];
            pair->counts->removed += edit->old.end - edit->old.start;
            pair->counts->added += edit->new.end - edit->new.start;
        }
        pair_free(pair);
    }
    vec_clear(&counter->batch);
    counter->batch_bytes = 0;
    return r;
}

static bool read_text(struct version_reader *reader, const struct step_side *side, struct buf *text)
{
    buf_add(text, "", 0);
    return step_side_read(reader, side, MAX_TEXT_SIZE, text) == 0;
}

/* Permissions that are the project's are not known. */
static bool has_same_name_and_mode(const struct file_step *step)
{
    return step->old.path && step->new.path &&strcmp(step->old.path, step->new.path) == 0 &&
           (step->old.mode == step->new.mode || !(step->new.mode &ALLPERMS));
}

static void count_step(struct counter *counter, const struct file_step *step,
                       struct version_reader *reader)
{
    struct text_pair *pair = NEW(struct text_pair, .counts = counter->next);
    bool is_read =
        read_text(reader, &step->old, &pair->old) && read_text(reader, &step->new, &pair->new);
    bool is_same = is_read && buf_equal(&pair->old, &pair->new);

    pair->counts->files += !is_same || !has_same_name_and_mode(step);
    if (!is_read || is_same || looks_binary(pair->old.data, pair->old.length) ||
        looks_binary(pair->new.data, pair->new.length)) {
        pair_free(pair);
        return;
    }
    pair->comparison = comparison_of(&pair->old, &pair->new);
    if (pair->old.length == 0 || pair->new.length == 0) {
        pair->counts->removed += pair->comparison.old.count;
        pair->counts->added += pair->comparison.new.count;
        pair_free(pair);
        return;
    }
    counter->batch_bytes += pair->old.length + pair->new.length;
    vec_push(&counter->batch, pair);
}

static bool is_ignored(struct counter *counter, const struct step_side *side)
{
    return usage_path_is_ignored(counter->changeset->overlay, side->path, S_ISDIR(side->mode)) ||
           (!side_mode(counter->changeset, SIDE_PROJECT, side->path) &&
            ignore_match(&counter->view_rules, side->path, S_ISDIR(side->mode)) > 0);
}

/* A merge and an undo move changes between the session and the project, and the view stays. */
static int count_checkpoint(void *context, const struct checkpoint *checkpoint,
                            const struct file_step_vec *steps, struct version_reader *reader)
{
    struct counter *counter = context;
    bool changes_view = checkpoint->kind != CHECKPOINT_MERGE && checkpoint->kind != CHECKPOINT_UNDO;
    int r = 0;

    for (size_t i = 0; r == 0 && changes_view && i < steps->count; i++) {
        const struct file_step *step = steps->items[i];
        const struct step_side *side = step->new.path ? &step->new : &step->old;
        if (after_store(side->path))
            counter->next->has_git = true;
        else if (is_ignored(counter, side))
            counter->next->ignored_files++;
        else
            count_step(counter, step, reader);
        r = counter->batch_bytes > MAX_BATCH_BYTES ? count_batch(counter) : 0;
    }
    counter->next++;
    return r;
}

int history_count(struct session *session, const struct history_log *log,
                  struct checkpoint_counts **counts)
{
    AUTO_CHANGESET struct changeset *changeset = NULL;
    AUTO_REPOSITORY struct repository repository = {0};
    AUTO_FREE struct checkpoint_counts *all = xzalloc((log->checkpoints.count + 1) * sizeof *all);
    int r = changeset_read(session, &changeset);

    if (r < 0)
        return r;
    struct counter counter = {changeset, .next = all};
    repository_discover(session->project, &repository);
    ignore_start(&counter.view_rules, side_read_view, changeset, &repository);
    r = history_walk(session, log, count_checkpoint, &counter);
    r = count_batch(&counter) ?: r;
    ignore_clear(&counter.view_rules);
    uint64_t git_number = 0;
    VEC_EACH (const struct checkpoint *, checkpoint, &log->checkpoints) {
        all[checkpoint_at].has_git |= checkpoint->git_number != git_number && !checkpoint->label;
        git_number = checkpoint->git_number;
    }
    if (r == 0)
        *counts = TAKE_PTR(all);
    return r;
}
