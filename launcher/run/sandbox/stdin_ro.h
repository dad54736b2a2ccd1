/*
 * After `gym run ... < FILE`, the command could open FILE again through /proc/self/fd/0, this time
 * for writing. So it gets the same file on a read-only mount instead.
 */
#pragma once

/*
 * Swaps standard input, while the host's root is still there. Returns the original, or -1 if there
 * is nothing to protect: no file that was opened for reading alone and has a name.
 */
int stdin_protect(void);
/* That file's path, for the caller to free; or NULL. For a container, which mounts it read-only. */
char *stdin_locate(void);
/* stdin_protect() in the container, where the file is at `place`. */
int stdin_protect_with(const char *place);
/* Moves the original as far as the command has read, for whoever reads it next. */
void stdin_catch_up(int original);
