/* Transactions: how a change is written to the journal, and then applied. See journal.h. */

#include "lib/log.h"
#include "overlay/overlay_internal.h"

void txn_release(struct txn *txn)
{
    buf_clear(&txn->records);
}

static void queue_frame(struct overlay *overlay, enum frame_kind kind, const struct buf *payload)
{
    if (overlay->writable)
        frame_add(&overlay->journal.pending, kind, payload);
}

void lower_assign_id(struct overlay *overlay, struct lower *lower)
{
    AUTO_VEC struct lower_vec unknown = {0};
    AUTO_BUF struct buf records = {0};

    for (; lower && !lower->id; lower = lower->parent)
        vec_push(&unknown, lower);
    while ((lower = vec_pop(&unknown))) {
        lower_register(overlay, lower, overlay->last_id + 1);
        encode_lower(&records, lower);
    }
    if (records.length > 0)
        queue_frame(overlay, FRAME_CHANGE, &records);
}

void txn_mask(struct txn *txn, struct lower *lower, const struct mask *mask)
{
    lower_assign_id(txn->overlay, lower);
    encode_mask(&txn->records, lower, mask);
}

uint64_t txn_new_node(struct txn *txn, mode_t type, struct lower *origin, const struct attrs *attrs)
{
    lower_assign_id(txn->overlay, origin);
    encode_node(&txn->records, ++txn->overlay->last_id, type, origin, attrs);
    return txn->overlay->last_id;
}

void txn_update(struct txn *txn, const struct node *node, struct lower *origin,
                const struct attrs *attrs)
{
    lower_assign_id(txn->overlay, origin);
    encode_node(&txn->records, node->id, node->type, origin, attrs);
}

void txn_name(struct txn *txn, const struct node *dir, const char *name, uint64_t id)
{
    encode_name(&txn->records, dir, name, id);
}

static void apply(struct txn *txn)
{
    if (txn->records.length > 0 &&
        records_apply(txn->overlay, txn->records.data, txn->records.length) < 0) {
        log_error("internal error: a change of session %s is void", txn->overlay->session->name);
        abort();
    }
    txn->records.length = 0;
    txn->overlay->changed = true;
}

int txn_check_room(struct txn *txn)
{
    return txn->overlay->writable ? journal_reserve(&txn->overlay->journal, txn->reserve) : 0;
}

static int append(struct txn *txn, enum frame_kind kind, const struct buf *payload)
{
    struct overlay *overlay = txn->overlay;

    if (!overlay->writable)
        return 0;
    read_log_flush(overlay);
    int r = txn_check_room(txn);
    if (r < 0)
        return r;
    r = journal_append(&overlay->journal, kind, payload);
    if (r < 0)
        return r;
    overlay->intent_open = kind == FRAME_INTENT;
    return 0;
}

int txn_commit(struct txn *txn)
{
    int r = append(txn, FRAME_CHANGE, &txn->records);

    if (r < 0)
        return r;
    apply(txn);
    return 0;
}

int mask_store(struct overlay *overlay, struct lower *lower, const struct mask *mask,
               enum reserve_level reserve)
{
    AUTO_TXN struct txn txn = {.overlay = overlay, .reserve = reserve};

    txn_mask(&txn, lower, mask);
    return txn_commit(&txn);
}

void txn_queue(struct txn *txn)
{
    queue_frame(txn->overlay, FRAME_CHANGE, &txn->records);
    apply(txn);
}

int txn_prepare(struct txn *txn, struct node *dir, const char *name)
{
    AUTO_BUF struct buf payload = {0};
    uint64_t ino;
    int r = upper_ino(txn->overlay, dir, name, &ino);

    if (r < 0)
        return r;
    intent_check_encode(&payload, dir, name, ino);
    buf_add(&payload, txn->records.data, txn->records.length);
    return append(txn, FRAME_INTENT, &payload);
}

int txn_complete(struct txn *txn, int step)
{
    assert(txn->overlay->intent_open || !txn->overlay->writable);
    if (step >= 0) {
        apply(txn);
        return step;
    }
    /* If the cancel cannot be written, it stays pending; until then the intent check decides. */
    queue_frame(txn->overlay, FRAME_CANCEL, &(struct buf){0});
    journal_flush(&txn->overlay->journal);
    return step;
}

int txn_flush(struct overlay *overlay)
{
    AUTO_TXN struct txn nothing = {.overlay = overlay, .reserve = RESERVE_FOR_DELETING};

    return overlay->intent_open || overlay->journal.pending.length > 0 ? txn_commit(&nothing) : 0;
}
