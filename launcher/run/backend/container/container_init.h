/*
 * gym, as the first process of a container.
 *
 *   PID 1 ─┬─ init (init.h) ── command
 *          └─ netns helper (netns_helper.h)
 *
 * init cannot be PID 1 here. The engine makes that the leader of a terminal session, and the kernel
 * lets no Ctrl-Z stop the process group of a leader.
 */
#pragma once

/* The argv[0] by which gym knows that it is in this place. */
#define CONTAINER_INIT "gym-container-init"

/* Returns the status to exit with. */
int container_init_main(void);
