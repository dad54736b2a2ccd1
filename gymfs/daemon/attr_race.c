#include "daemon/attr_race.h"

#include "daemon/invalidate.h"

#include <linux/fuse.h>

#define NOBODY 0
#define ANYBODY UINT32_MAX

/* A thread outside the mount's PID namespace has no number. */
static uint32_t current_thread(const struct daemon *daemon)
{
    const struct fuse_in_header *request = daemon->parking.current.message;

    return request->pid ? request->pid : ANYBODY;
}

void attr_race_note_asker(const struct daemon *daemon, struct node *node)
{
    uint32_t thread = current_thread(daemon);

    node->kernel_cached.asker =
        node->kernel_cached.asker == NOBODY || node->kernel_cached.asker == thread ? thread
                                                                                   : ANYBODY;
}

void attr_race_discard(struct daemon *daemon, struct node *node)
{
    uint32_t asker = node->kernel_cached.asker;

    node->kernel_cached.asker = NOBODY;
    if (asker == ANYBODY || (asker != NOBODY && asker != current_thread(daemon)))
        invalidate_attrs_now(daemon, node);
}
