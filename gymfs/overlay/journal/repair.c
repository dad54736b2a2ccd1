#include "overlay/journal/repair.h"

#include "lib/log.h"
#include "overlay/journal/txn.h"
#include "overlay/merge_base.h"
#include "session/session_dir.h"

static int reopen(struct session *session, enum salvage salvage, struct layer **layer)
{
    int r = journal_salvage(session, salvage);

    return r < 0 ? r : layer_open(session, LAYER_WRITE, layer);
}

static int forget_lost_bases(struct layer *layer)
{
    AUTO_TXN struct txn txn = {.layer = layer};
    AUTO_VEC struct vec sources = {0};

    merge_bases_find_lost(layer, &sources);
    VEC_EACH (struct source *, source, &sources)
        txn_cover(&txn, source, &(struct cover){.was = source->cover->was});
    return sources.count > 0 ? txn_commit(&txn) : 0;
}

int session_repair(struct session *session)
{
    AUTO_LAYER struct layer *layer = NULL;
    int r = folder_make_dirs(session);

    if (r < 0)
        return fail_errno(r, "cannot write to the session in %s", session->dir);
    r = reopen(session, SALVAGE_GOOD_FRAMES, &layer);
    if (r == -EUCLEAN) /* their checksums are right, and yet they make no sense */
        r = reopen(session, SALVAGE_NOTHING, &layer);
    if (r < 0)
        return r;
    r = forget_lost_bases(layer);
    return r < 0 ? fail_errno(r, "cannot write to the session in %s", session->dir) : 0;
}
