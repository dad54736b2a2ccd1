#include "overlay/view.h"

#include "overlay/journal/journal.h"
#include "overlay/merge_base.h"

static bool is_lack_of_room(int result)
{
    return result == -EDQUOT || result == -EFBIG || result == -ENOSPC;
}

void cut_short_set(struct overlay *overlay, struct node *file, bool is_cut_short)
{
    AUTO_TXN struct txn txn = {.overlay = overlay, .claim = RESERVE_FOR_DELETING};
    struct attrs attrs = node_attrs(file);

    if (!file->in_upper || file->unlinked || is_cut_short == ((attrs.overrides & CUT_SHORT) != 0))
        return;
    attrs.overrides ^= CUT_SHORT;
    txn_update(&txn, file, file->origin, &attrs);
    if (txn_commit(&txn) < 0)
        txn_queue(&txn);
}

int cut_short_note_write(struct overlay *overlay, struct node *file, int result)
{
    if (is_lack_of_room(result))
        cut_short_set(overlay, file, true);
    return result;
}

int cut_short_note_create(struct overlay *overlay, const struct node *dir, const char *name,
                          int result)
{
    if (is_lack_of_room(result))
        merge_base_note_refusal(overlay, dir, name);
    return result;
}
