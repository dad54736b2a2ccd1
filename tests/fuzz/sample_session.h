/*
 * A small project, and a session that has changed it in each way:
 *
 *   kept  link  dir/kept   unchanged            new  new-dir/file   added; "twin" is "new" too
 *   gone                   deleted              lib                 renamed to "moved"
 *   edited                 replaced             mode                given another mode
 */
#pragma once

#include "overlay/overlay.h"

#define SAMPLE_PROJECT "project"
#define SAMPLE_SESSION "session"

/* Makes the session anew, and returns it locked. The project is made once. */
struct session *sample_start(void);
/* Appends all that the view shows, but for times and inode numbers. */
void sample_describe(struct overlay *overlay, struct buf *out);
/* Requires that the stopped session opens with nothing to mend, and is as described. */
void sample_require_reopens(struct session *session, const struct buf *description);
