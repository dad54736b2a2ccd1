#include "review/changes/review.h"

#include "lib/log.h"
#include "review/changes/agent_noise.h"
#include "review/changes/classify.h"
#include "review/changes/content.h"
#include "review/changes/content_merge.h"
#include "review/changes/databases.h"
#include "review/changes/groups.h"
#include "review/changes/kept_files.h"
#include "review/changes/link_changes.h"
#include "review/changes/lost_edits.h"
#include "review/changes/pending_refs.h"
#include "review/changes/stores.h"

int review_check(const struct review *review)
{
    int r = io_error_since(review->io_error_seq);

    return r < 0 ? fail_errno(r, "cannot review session %s", review->session->name) : 0;
}

int review_quick(struct session *session, struct review *review)
{
    review->session = session;
    review->io_error_seq = io_error_seq();
    review->is_final = session->lock_fd >= 0;
    int r = changeset_read(session, &review->changeset);

    if (r == 0)
        r = classify_changes(review);
    if (r < 0)
        return r;
    agent_noise_drop(review->changeset, &review->changes);
    link_changes(review);
    stores_find_pending(review);
    return review_check(review);
}

static void flag_hidden(struct review *review)
{
    VEC_EACH (struct change *, change, &review->changes) {
        if (change->host.st_mode && changeset_hides(review->changeset, change->touched))
            change->conflict = CONFLICT_HIDDEN;
    }
}

int review_full(struct session *session, struct review *review)
{
    int r = review_quick(session, review);

    if (r < 0 || review->changes.count == 0)
        return r;
    databases_join(review);
    r = groups_assign(review);
    if (r < 0)
        return r;
    databases_share_group(review);
    flag_hidden(review);
    lost_edits_find(review);
    content_merge_find(review);
    content_merge_run(review->changeset, &review->changes, STRATEGY_NONE);
    return review_check(review);
}

static void free_changes(struct change_vec *changes)
{
    VEC_EACH (struct change *, change, changes)
        change_free(change);
    vec_clear(changes);
}

void review_clear(struct review *review)
{
    free_changes(&review->changes);
    free_changes(&review->already_merged);
    free_changes(&review->stale);
    vec_free_items(&review->kept_paths);
    VEC_EACH (struct pending_ref *, ref, &review->waiting)
        pending_ref_free(ref);
    vec_clear(&review->waiting);
    changeset_release(&review->changeset);
}

size_t review_count(const struct review *review)
{
    size_t count = 0;

    VEC_EACH (const struct change *, change, &review->changes)
        count += change_is_listed(change);
    return count;
}

bool review_is_clean(const struct review *review)
{
    return review->changes.count == 0 && review->waiting.count == 0 &&
           !kept_files_have_work(review->session);
}

bool review_is_own_work(const struct review *review, const struct change *agreed)
{
    return agreed->mode != agreed->touched->base.mode ||
           !content_same(review->changeset, agreed, VERSION_VIEW, VERSION_BASE);
}

bool review_is_empty(const struct review *review)
{
    if (!review_is_clean(review) || review->wrote_store)
        return false;
    VEC_EACH (const struct change *, agreed, &review->already_merged) {
        if (review_is_own_work(review, agreed))
            return false;
    }
    return true;
}
