#include "daemon/attr_batch.h"

void attr_batch_add(struct attr_batch *batch, const struct attr_reply *reply)
{
    batch->replies[batch->count++] = *reply;
    if (batch->count == ATTRS_IN_A_BATCH)
        attr_batch_send(batch);
}

void attr_batch_send(struct attr_batch *batch)
{
    for (size_t i = 0; i < batch->count; i++)
        fuse_reply_attr(batch->replies[i].req, &batch->replies[i].st, batch->replies[i].timeout);
    batch->count = 0;
}
