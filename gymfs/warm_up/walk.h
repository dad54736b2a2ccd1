/* The walk over a view's directories, which warm_up.c starts, pauses and stops. */
#pragma once

#include <stdbool.h>

struct walk;

/*
 * Lists the view's directories from threads of its own, except .git, those that the project's
 * rules ignore, and other mounts. It ends at a bound on the kernel's memory and on the user's
 * inotify watches. The descriptors stay the caller's.
 */
struct walk *walk_start(int view_fd, int project_fd);
/* The directories that are being listed are finished first. */
void walk_set_paused(struct walk *walk, bool is_paused);
bool walk_is_over(const struct walk *walk);
/* Does not wait for the end of a huge directory. Frees the walk. */
void walk_stop(struct walk *walk);
