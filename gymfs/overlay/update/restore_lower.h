/* Giving paths back to the project: what the passes (passes.h) share. */
#pragma once

#include "overlay/node.h"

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
/* Removes the entry and its file in upper/. */
int entry_drop(struct layer *layer, struct entry *entry);
/* The same, and in that step it uncovers `beneath`. For `keep_as`, see removal_commit_keeping(). */
int entry_hand_over(struct layer *layer, struct entry *entry, struct source *beneath,
                    const char *keep_as);
/* Removes it, but keeps a directory that the project has too: someone may be working in it. */
int entry_revert(struct layer *layer, struct entry *entry);
/* The source at `path`, declared, so that it stays. */
struct source *source_at(struct layer *layer, const char *path);
struct source *source_at_entry(struct layer *layer, const struct entry *entry);
