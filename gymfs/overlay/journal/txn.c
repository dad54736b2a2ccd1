#include "overlay/journal/txn.h"

#include "lib/log.h"
#include "overlay/journal/record.h"
#include "overlay/read_log.h"
#include "overlay/upper.h"

void txn_release(struct txn *txn)
{
    buf_clear(&txn->records);
}

static void queue_frame(struct layer *layer, enum frame_kind kind, const struct buf *payload)
{
    if (layer->writable)
        frame_add(&layer->journal.pending, kind, payload);
}

void txn_declare(struct layer *layer, struct source *source)
{
    AUTO_VEC struct vec unknown = {0};
    AUTO_BUF struct buf records = {0};

    for (; source && !source->id; source = source->parent)
        vec_push(&unknown, source);
    while ((source = vec_pop(&unknown))) {
        source_register(layer, source, layer->last_id + 1);
        record_source(&records, source);
    }
    if (records.length > 0)
        queue_frame(layer, FRAME_CHANGE, &records);
}

void txn_cover(struct txn *txn, struct source *source, const struct cover *cover)
{
    txn_declare(txn->layer, source);
    record_cover(&txn->records, source, cover);
}

uint64_t txn_new_node(struct txn *txn, mode_t type, struct source *origin,
                      const struct attrs *attrs)
{
    txn_declare(txn->layer, origin);
    record_node(&txn->records, ++txn->layer->last_id, type, origin, attrs);
    return txn->layer->last_id;
}

void txn_update(struct txn *txn, const struct node *node, struct source *origin,
                const struct attrs *attrs)
{
    txn_declare(txn->layer, origin);
    record_node(&txn->records, node->id, node->type, origin, attrs);
}

void txn_name(struct txn *txn, const struct node *dir, const char *name, uint64_t id)
{
    record_name(&txn->records, dir, name, id);
}

static void apply(struct txn *txn)
{
    if (txn->records.length > 0 &&
        records_apply(txn->layer, txn->records.data, txn->records.length) < 0) {
        log_error("internal error: a change of session %s is void", txn->layer->session->name);
        abort();
    }
    txn->records.length = 0;
    txn->layer->changed = true;
}

int txn_check_room(struct txn *txn)
{
    return txn->layer->writable ? journal_reserve(&txn->layer->journal, txn->claim) : 0;
}

static int append(struct txn *txn, enum frame_kind kind, const struct buf *payload)
{
    struct layer *layer = txn->layer;

    if (!layer->writable)
        return 0;
    reads_flush(layer);
    int r = txn_check_room(txn);
    if (r == 0)
        r = journal_append(&layer->journal, kind, payload);
    if (r == 0)
        layer->intent_open = kind == FRAME_INTENT;
    return r;
}

int txn_commit(struct txn *txn)
{
    int r = append(txn, FRAME_CHANGE, &txn->records);

    if (r == 0)
        apply(txn);
    return r;
}

void txn_queue(struct txn *txn)
{
    queue_frame(txn->layer, FRAME_CHANGE, &txn->records);
    apply(txn);
}

int txn_intend(struct txn *txn, struct node *dir, const char *name)
{
    AUTO_BUF struct buf payload = {0};
    uint64_t ino;
    int r = upper_ino(txn->layer, dir, name, &ino);

    if (r < 0)
        return r;
    witness_encode(&payload, dir, name, ino);
    buf_add(&payload, txn->records.data, txn->records.length);
    return append(txn, FRAME_INTENT, &payload);
}

int txn_finish(struct txn *txn, int step)
{
    if (step >= 0) {
        apply(txn);
        return step;
    }
    /* If this cannot be written now it stays pending, and until then the witness tells. */
    queue_frame(txn->layer, FRAME_CANCEL, &(struct buf){0});
    journal_flush(&txn->layer->journal);
    return step;
}

int txn_confirm_last(struct layer *layer)
{
    AUTO_TXN struct txn nothing = {.layer = layer, .claim = RESERVE_FOR_DELETING};

    return layer->intent_open || layer->journal.pending.length > 0 ? txn_commit(&nothing) : 0;
}
