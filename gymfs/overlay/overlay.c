#include "overlay/overlay.h"

#include "git/index.h"
#include "lib/alloc.h"
#include "lib/dir.h"
#include "lib/file.h"
#include "lib/log.h"
#include "overlay/overlay_internal.h"
#include "overlay/pin/pin.h"
#include "overlay/secrets/secrets.h"
#include "overlay/usage.h"
#include "session/session_dir.h"

#include <fcntl.h>

enum {
    CACHED_LOWER_FDS = 128,
    CACHED_NODE_FDS = 256,
    /* A review reads each file about once, and one command may have several reviews open. */
    CACHED_FDS_OF_READER = 48,
};

static struct overlay *new_overlay(struct session *session, bool writable)
{
    struct overlay *overlay =
        NEW(struct overlay, .session = session, .writable = writable, .uid = geteuid(),
            .gid = getegid(), .project_fd = -1, .upper_fd = -1, .work_fd = -1, .bases_fd = -1,
            .journal.fd = -1, .project = lower_new(""), .root = node_new(S_IFDIR),
            .secrets = secrets_new(session));

    overlay->is_kept = overlay->project->graft.has_points = session_is_kept(session);
    fd_cache_init(&overlay->lower_fds, writable ? CACHED_LOWER_FDS : CACHED_FDS_OF_READER);
    fd_cache_init(&overlay->node_fds, writable ? CACHED_NODE_FDS : CACHED_FDS_OF_READER);
    lower_register(overlay, overlay->project, ROOT_ID);
    node_register(overlay, overlay->root, ROOT_ID);
    node_set_origin(overlay, overlay->root, overlay->project);
    node_set_in_upper(overlay, overlay->root, true);
    patterns_add_all(&overlay->large, &session->patterns[PATTERNS_LARGE]);
    return overlay;
}

static int open_project(struct overlay *overlay)
{
    const struct session *session = overlay->session;
    struct stat st;

    overlay->project_fd = open(session->project, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (overlay->project_fd >= 0 && fstat(overlay->project_fd, &st) == 0) {
        overlay->project_dev = st.st_dev;
        overlay->is_git_dir = project_is_git_dir(overlay->project_fd);
        return pin_open(overlay);
    }
    return fail_errno(negative_errno(),
                      "session %s needs its project back at %s (the files that it wrote are in "
                      "%s/upper)",
                      session->name, session->project, session->dir);
}

static int open_subdir(const struct session *session, const char *name, int *fd)
{
    *fd = open_beneath(session->dir_fd, name, O_RDONLY | O_DIRECTORY, 0);
    if (*fd == -ENOENT) {
        AUTO_FREE char *cause = xasprintf("its directory %s/ is missing", name);
        return session_damaged(session, cause);
    }
    return *fd < 0 ? fail_errno(*fd, "cannot open %s/%s", session->dir, name) : 0;
}

static int begin_writing(struct overlay *overlay)
{
    int r = journal_begin_writing(overlay->session, &overlay->journal);

    if (r == 0)
        r = empty_dir(overlay->work_fd) ?: read_log_begin(overlay);
    if (r < 0)
        return fail_errno(r, "cannot write to the session in %s", overlay->session->dir);
    VEC_EACH (const char *, repair, &overlay->repairs)
        log_warning("session %s: %s", overlay->session->name, repair);
    if (overlay->is_kept)
        graft_merge_dirs(overlay);
    merge_bases_gc(overlay);
    backups_gc(overlay);
    overlay_compact(overlay);
    r = history_open(overlay);
    return r < 0 ? fail_errno(r, "cannot open the history of session %s", overlay->session->name)
                 : 0;
}

int overlay_open(struct session *session, enum overlay_access access, struct overlay **overlay)
{
    if (access == OVERLAY_READ && rewind_is_pending(session))
        return image_open_rewound(session, overlay);
    AUTO_OVERLAY struct overlay *opened = new_overlay(session, access == OVERLAY_WRITE);
    int r = open_project(opened);
    if (r < 0)
        return r;
    if (access == OVERLAY_READ_NOTHING) {
        *overlay = TAKE_PTR(opened);
        return 0;
    }
    r = open_subdir(session, "upper", &opened->upper_fd);
    if (r < 0)
        return r;
    r = open_subdir(session, "work", &opened->work_fd);
    if (r < 0)
        return r;
    r = open_subdir(session, "bases", &opened->bases_fd);
    if (r < 0)
        return r;
    r = overlay_replay(opened);
    if (r < 0)
        return r;
    r = overlay_scan_upper(opened);
    if (r < 0)
        return fail_errno(r, "cannot read %s/upper", session->dir);
    r = opened->writable ? begin_writing(opened) : 0;
    if (r < 0)
        return r;
    *overlay = TAKE_PTR(opened);
    return 0;
}

const struct index_table *overlay_index(struct overlay *overlay)
{
    if (!overlay->index)
        overlay->index = index_table_load(overlay->session->project);
    return overlay->index;
}

void overlay_close(struct overlay **overlay)
{
    struct overlay *closed = TAKE_PTR(*overlay);
    AUTO_VEC struct node_vec nodes = {0};
    AUTO_VEC struct lower_vec lowers = {0};

    if (!closed)
        return;
    closed->observer = NULL;
    backups_finish(closed);
    history_maybe_expire(closed);
    history_close(closed);
    image_close(closed);
    if (closed->compact_at > 0) /* it was opened for writing, and with success */
        overlay_compact(closed);
    journal_close(&closed->journal);
    read_log_close(closed);
    index_table_free(closed->index);
    usage_forget_rules(closed);
    id_map_list(&closed->nodes, &nodes.raw);
    id_map_list(&closed->open_unlinked, &nodes.raw);
    VEC_EACH (struct node *, node, &nodes) {
        while (node->names)
            dentry_remove(closed, node->names);
    }
    VEC_EACH (struct node *, node, &nodes)
        node_free(closed, node);
    lower_collect(closed->project, &lowers);
    for (struct lower *lower; (lower = vec_pop(&lowers));) {
        if (lower->node) {
            lower->node->origin = NULL;
            node_free(closed, lower->node);
        }
        id_map_remove(&closed->lowers, lower->id, lower);
        lower_free(closed, lower);
    }
    close_fd(&closed->project_fd);
    close_fd(&closed->upper_fd);
    close_fd(&closed->work_fd);
    close_fd(&closed->bases_fd);
    patterns_clear(&closed->large);
    id_map_clear(&closed->absent_names);
    secrets_free(closed->secrets);
    pin_close(closed);
    vec_free_items(&closed->repairs);
    free(closed);
}
