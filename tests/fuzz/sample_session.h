/*
 * A small project, and a session that has changed it in each way:
 *
 *   kept  link  dir/kept   unchanged            new  new-dir/file   added; "twin" is "new" too
 *   gone                   deleted              lib                 renamed to "moved"
 *   edited                 replaced             mode                given another mode
 */
#pragma once

#include "layer/layer.h"

#define SCENE_PROJECT "project"
#define SCENE_SESSION "session"

/* Makes the session anew, and returns it locked. The project is made once. */
struct session *scene_start(void);
/* Appends all that the view shows, but for times and inode numbers. */
void scene_describe(struct layer *layer, struct buf *out);
/* Requires that the stopped session opens with nothing to mend, and is as described. */
void scene_require_reopens(struct session *session, const struct buf *description);
