#include "overlay/journal/repair.h"

#include "lib/log.h"
#include "overlay/journal/txn.h"
#include "overlay/merge_base.h"
#include "session/session_dir.h"

static int reopen(struct session *session, enum journal_repair salvage, struct overlay **overlay)
{
    int r = journal_truncate_damaged(session, salvage);

    return r < 0 ? r : overlay_open(session, OVERLAY_WRITE, overlay);
}

static int forget_lost_bases(struct overlay *overlay)
{
    AUTO_TXN struct txn txn = {.overlay = overlay};
    AUTO_VEC struct lower_vec lowers = {0};

    merge_bases_find_lost(overlay, &lowers);
    VEC_EACH (struct lower *, lower, &lowers)
        txn_mask(&txn, lower, &(struct mask){.was = lower->mask->was});
    return lowers.count > 0 ? txn_commit(&txn) : 0;
}

int session_repair(struct session *session)
{
    AUTO_OVERLAY struct overlay *overlay = NULL;
    int r = session_dir_make_subdirs(session);

    if (r < 0)
        return fail_errno(r, "cannot write to the session in %s", session->dir);
    r = reopen(session, KEEP_GOOD_FRAMES, &overlay);
    if (r == -EUCLEAN) /* their checksums are right, and yet they make no sense */
        r = reopen(session, KEEP_NO_FRAMES, &overlay);
    if (r < 0)
        return r;
    r = forget_lost_bases(overlay);
    return r < 0 ? fail_errno(r, "cannot write to the session in %s", session->dir) : 0;
}
