#include "run/acp/turn_changes.h"

#include "lib/alloc.h"
#include "lib/hash.h"
#include "review/changes/review.h"
#include "review/changes/vcs/unsaved_work.h"

#include <string.h>

struct tally {
    uint64_t fingerprint;
    size_t changes;
};

static void mix(struct tally *tally, uint64_t number)
{
    tally->fingerprint = hash_number(tally->fingerprint + number);
}

/* A directory's times also move for what is no change, such as opencode's housekeeping. */
static void mix_change(struct tally *tally, const struct change *change)
{
    const struct stat *now = &change->touched->now;

    mix(tally, hash_string(change->path));
    mix(tally, change->mode);
    if (S_ISDIR(change->mode))
        return;
    mix(tally, (uint64_t)now->st_size);
    mix(tally, (uint64_t)now->st_ctim.tv_sec);
    mix(tally, (uint64_t)now->st_ctim.tv_nsec);
}

static struct tally take_tally(struct session *session)
{
    AUTO_REVIEW struct review review = {0};
    struct tally tally = {0};

    if (review_quick(session, &review) < 0)
        return tally;
    VEC_EACH (const struct change *, change, &review.changes)
        mix_change(&tally, change);
    VEC_EACH (const struct pending_ref *, ref, &review.pending_refs)
        mix(&tally, hash_string(ref->id));
    tally.changes = review_count(&review);
    return tally;
}

uint64_t turn_changes_hash(const char *session_dir)
{
    AUTO_SESSION struct session *session = NULL;

    return session_open(session_dir, &session) < 0 ? 0 : take_tally(session).fingerprint;
}

char *turn_changes_line(const char *session_dir, uint64_t before)
{
    AUTO_SESSION struct session *session = NULL;

    if (session_open(session_dir, &session) < 0)
        return NULL;
    struct tally tally = take_tally(session);
    if (tally.fingerprint == 0 || tally.fingerprint == before)
        return NULL;
    AUTO_FREE char *flag = session_flag(session);
    const char *fence = strchr(flag, '`') ? "```" : "`";
    if (tally.changes == 0)
        return xasprintf("gym: commits wait in the sandbox. Review: %sgym status %s%s", fence, flag,
                         fence);
    return xasprintf("gym: %zu %s in the sandbox. Review: %sgym diff %s%s", tally.changes,
                     tally.changes == 1 ? "change waits" : "changes wait", fence, flag, fence);
}
