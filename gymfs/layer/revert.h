/* The ways in which a session lets go of a path. Each needs an unfolded layer; see amend.h. */
#pragma once

#include "layer/node.h"

int layer_release(struct layer *layer, const char *path);
int layer_settle(struct layer *layer, const char *path, const struct identity *landed);
/* Discarding takes these two, the first for all paths, so that no dropped file is copied first. */
int layer_drop_entries(struct layer *layer, const char *path);
int layer_restore(struct layer *layer, const char *path);

/* The rest is what those three share. */

/* Makes the source nobody's origin. Whatever was moved away from it keeps its contents. */
int source_disown(struct layer *layer, struct source *source);
/* Writes a new cover, or with NULL none, in place of the source's. */
int source_replace_cover(struct layer *layer, struct source *source, const struct cover *cover);
/* Both: the project's entry shows again. */
int source_uncover(struct layer *layer, struct source *source);
/* Lets the project's directory show through `dir`, which has the same path. */
int dir_adopt(struct layer *layer, struct node *dir, struct source *source, bool keep_mode);
/* Makes each directory above `path` that the project has show in the view, and adopt it. */
int open_way_to(struct layer *layer, const char *path);
/* Removes the entry and its file in upper/. In the same step it uncovers `beneath`, if given. */
int entry_drop(struct layer *layer, struct entry *entry, struct source *beneath);
/* The source at `path`, declared, so that it stays. */
struct source *source_at(struct layer *layer, const char *path);
void announce_name(struct layer *layer, struct node *dir, const char *name);
void announce_node(struct layer *layer, struct node *node);
