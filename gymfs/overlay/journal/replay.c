/* Rebuilds an overlay from its journal, and decides whether the last intent's step was taken. */
#include "lib/alloc.h"
#include "lib/file.h"
#include "lib/log.h"
#include "overlay/overlay_internal.h"

#include <fcntl.h>

struct replay {
    struct overlay *overlay;
    bool has_intent; /* the last frame was an intent, and waits for the next to decide it */
    struct intent_check check;
    struct buf *records; /* of that intent */
};

static int apply_intent(struct replay *replay)
{
    replay->has_intent = false;
    return records_apply(replay->overlay, replay->records->data, replay->records->length);
}

static int replay_frame(void *context, const struct frame *frame)
{
    struct replay *replay = context;

    if (frame->kind == FRAME_CANCEL) {
        replay->has_intent = false;
        return 0;
    }
    if (replay->has_intent && apply_intent(replay) < 0)
        return -EUCLEAN;
    if (frame->kind == FRAME_CHANGE)
        return records_apply(replay->overlay, frame->bytes, frame->length);
    if (frame->kind != FRAME_INTENT)
        return -EUCLEAN;
    int used = intent_check_decode(frame->bytes, frame->length, &replay->check);
    if (used < 0)
        return used;
    replay->records->length = 0;
    buf_add(replay->records, frame->bytes + used, frame->length - (size_t)used);
    replay->has_intent = true;
    return 0;
}

/* Directories that contain each other would be out of the root's reach. */
static int check_is_tree(const struct overlay *overlay)
{
    AUTO_VEC struct dentry_vec dentries = {0};
    size_t reached = 1;

    dentry_collect(overlay->root, &dentries);
    VEC_EACH (const struct dentry *, dentry, &dentries)
        reached += dentry == dentry->node->names;
    return reached == overlay->nodes.count ? 0 : -EUCLEAN;
}

/* The decision is queued as a frame, so that it stands whatever happens to upper/ next. */
static int decide_last_intent(struct replay *replay)
{
    struct overlay *overlay = replay->overlay;
    const struct node *dir = id_map_find(&overlay->nodes, replay->check.dir);
    struct stat st;

    if (!dir)
        return -EUCLEAN;
    AUTO_FREE char *path = node_path(dir, replay->check.name);
    AUTO_CLOSE int fd = open_beneath(overlay->upper_fd, path, O_PATH | O_NOFOLLOW, 0);
    int r = fd < 0 ? fd : checked(fstat(fd, &st));
    if (r < 0 && r != -ENOENT && r != -ENOTDIR && r != -ELOOP)
        return r;
    bool happened = (r < 0 ? 0 : st.st_ino) != replay->check.ino;
    frame_add(&overlay->journal.pending, happened ? FRAME_CHANGE : FRAME_CANCEL, &(struct buf){0});
    overlay->intent_open = true;
    r = happened ? apply_intent(replay) : 0;
    if (r < 0)
        return r;
    return check_is_tree(overlay);
}

int overlay_replay(struct overlay *overlay)
{
    const struct session *session = overlay->session;
    AUTO_BUF struct buf records = {0};
    struct replay replay = {.overlay = overlay, .records = &records};
    int r = journal_read(session, &overlay->journal, replay_frame, &replay);

    if (r < 0)
        return r;
    r = check_is_tree(overlay);
    if (r == 0 && replay.has_intent)
        r = decide_last_intent(&replay);
    if (r == -EUCLEAN)
        return session_damaged(session, "its journal contradicts itself");
    if (r < 0)
        return fail_errno(r, "cannot read %s/upper", session->dir);
    if (overlay->journal.ended_in_zeros)
        vec_push(&overlay->repairs,
                 xasprintf("the journal runs into zeros at byte %lld, as after a power cut; any "
                           "later deletions, renames and changes of mode are undone",
                           (long long)overlay->journal.length));
    return 0;
}
