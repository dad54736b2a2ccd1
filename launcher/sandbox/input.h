/*
 * After `gym run ... < FILE`, the command could open FILE again through /proc/self/fd/0, this time
 * for writing. So it gets the same file on a read-only mount instead.
 */
#pragma once

/*
 * Swaps standard input, while the host's root is still there. Returns the original, or -1 if there
 * is nothing to protect: no file that was opened for reading alone and has a name.
 */
int input_protect(void);
/* Moves the original as far as the command has read, for whoever reads it next. */
void input_catch_up(int original);
