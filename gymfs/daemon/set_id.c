#include "daemon/set_id.h"

#include "daemon/invalidate.h"
#include "lib/alloc.h"
#include "overlay/view.h"

#include <limits.h>
#include <sys/param.h>

/* Where the caller's groups cannot be read, it is taken for a member. */
static bool is_outside_group(fuse_req_t req, gid_t group)
{
    if (daemon_of(req)->options.squash_owner || fuse_req_ctx(req)->gid == group)
        return false;
    AUTO_FREE gid_t *groups = xreallocarray(NULL, NGROUPS_MAX, sizeof *groups);
    int count = fuse_req_getgroups(req, NGROUPS_MAX, groups);

    for (int i = 0; i < MIN(count, NGROUPS_MAX); i++) {
        if (groups[i] == group)
            return false;
    }
    return count >= 0;
}

int set_id_adjust(fuse_req_t req, struct node *node, struct attr_change *change)
{
    uid_t caller = fuse_req_ctx(req)->uid;
    struct stat st;

    if (caller == 0 || S_ISDIR(node->type) || (change->sets_mode && !(change->mode & S_ISGID)))
        return 0;
    int r = node_stat(daemon_of(req)->overlay, node, &st);
    if (r < 0)
        return r;
    /* Anyone may chown(-1, -1), and that reaches us as the same request as a write's. */
    bool may_change = caller == st.st_uid || st.st_mode & S_IWOTH;
    if (st.st_mode & S_ISGID && may_change && is_outside_group(req, st.st_gid)) {
        change->mode = (change->sets_mode ? change->mode : st.st_mode) & ~(mode_t)S_ISGID;
        change->sets_mode = true;
    }
    return 0;
}

int set_id_drop(fuse_req_t req, struct node *node)
{
    mode_t mode = node_attrs(node).mode; /* upper/ holds no set-id file */
    mode_t lost = mode & S_IXGRP ? S_ISUID | S_ISGID : S_ISUID;
    struct attr_change change = attr_change_of_mode(mode & ~lost);

    if (!(mode & (S_ISUID | S_ISGID)) || fuse_req_ctx(req)->uid == 0)
        return 0;
    int r = set_id_adjust(req, node, &change);
    if (r < 0 || change.mode == mode)
        return r;
    r = view_set_attrs(daemon_of(req)->overlay, node, &change);
    invalidate_attrs_now(daemon_of(req), node);
    return r;
}
