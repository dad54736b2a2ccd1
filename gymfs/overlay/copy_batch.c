#include "overlay/copy_batch.h"

#include "lib/alloc.h"
#include "lib/durable.h"
#include "lib/file.h"
#include "overlay/copy_up.h"

#include <fcntl.h>
#include <sys/param.h>

int copy_batch_add(struct overlay *overlay, struct node *node)
{
    AUTO_FREE struct copy_up *copy = xzalloc(sizeof *copy);
    int r = copy_up_begin(overlay, node, INT64_MAX, copy);

    if (r < 0)
        return r;
    copy->forgoes_base = true;
    copy_up_run(copy);
    if (copy->result < 0)
        return copy_up_finish(overlay, copy);
    /* There may be more copies than a process has descriptors. */
    close_fd(&copy->from);
    close_fd(&copy->to);
    vec_push(&overlay->copy_batch, TAKE_PTR(copy));
    return 0;
}

static void reopen(const struct overlay *overlay, struct copy_up *copy)
{
    int flags = S_ISREG(copy->node->type) ? O_RDWR : O_PATH | O_NOFOLLOW;

    if (copy->to >= 0 || copy->result < 0)
        return;
    copy->to = open_beneath(overlay->work_fd, copy->staged, flags, 0);
    copy->result = MIN(copy->to, 0);
}

static bool has_bytes(const struct copy_up *copy)
{
    return copy->result == 0 && S_ISREG(copy->node->type) && copy->length > 0;
}

/* With all of them on their way before the first wait, the file system commits only once. */
static int sync_each(const struct overlay *overlay, const struct copy_up_vec *copies)
{
    VEC_EACH (struct copy_up *, copy, copies) {
        reopen(overlay, copy);
        if (has_bytes(copy))
            sync_file_range(copy->to, 0, 0, SYNC_FILE_RANGE_WRITE);
    }
    VEC_EACH (const struct copy_up *, copy, copies) {
        if (has_bytes(copy) && fdatasync(copy->to) < 0)
            return negative_errno();
    }
    return 0;
}

int copy_batch_publish(struct overlay *overlay)
{
    struct copy_up_vec *copies = &overlay->copy_batch;
    int synced = copies->count > MAX_SINGLE_SYNCS ? checked(syncfs(overlay->work_fd))
                                                  : sync_each(overlay, copies);
    int r = 0;

    VEC_EACH (struct copy_up *, copy, copies) {
        copy->result = synced < 0 ? synced : copy->result;
        reopen(overlay, copy);
        int result = copy_up_finish(overlay, copy);
        r = result < 0 && (r == 0 || r == -ESTALE) ? result : r;
    }
    vec_free_items(copies);
    return r;
}
