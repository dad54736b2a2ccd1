/*
 * Attributes enter the kernel's cache when the thread that asked for them runs again. Another
 * thread's change can overtake them, and they would then stay cached for good. The kernel guards
 * against that for a file that is written or unlinked, but not for a directory whose names change,
 * an entry that is renamed, a mapped page that is written back, a hole that is punched, or an
 * extended attribute. A notice makes it discard all that is on its way.
 *
 * A thread cannot overtake itself, so the usual run of changes from one thread needs no notice.
 */
#pragma once

#include "daemon/daemon.h"

/* The node's attributes go to whoever sent the request that is being served. */
void attr_race_note_asker(const struct daemon *daemon, struct node *node);
/* After that request has changed the node, and before its answer. */
void attr_race_discard(struct daemon *daemon, struct node *node);
