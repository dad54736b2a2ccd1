/*
 * Tells the written files that a review would show from those that it would pass over, because the
 * two have different quotas.
 *
 * A path is *ignored* if it lies in a git directory, or if the project's own ignore rules match it
 * and its index lacks it. The rules in the view count for nothing, as the session can write those.
 * A file is ignored if all its names are.
 *
 * Judging a path reads files and may start git. So a file stays USAGE_UNJUDGED until the answer
 * matters, which it never does in a session that is well within its limits.
 */
#pragma once

#include "overlay/node.h"

bool usage_path_is_ignored(struct overlay *overlay, const char *path, bool is_dir);
enum usage_class usage_class_of(struct overlay *overlay, struct node *node);
/* The exact bytes of one class. It judges all written files that are unjudged. */
uint64_t usage_bytes_of(struct overlay *overlay, enum usage_class class);
/* The bytes of the written files at or beneath `node` that would be reviewed only at `new_path`. */
uint64_t usage_bytes_exposed(struct overlay *overlay, struct node *node, const char *new_path,
                             void (*visit)(void *context, struct node *file, const char *path),
                             void *context);

/* Adds to the bytes that count for the node. */
void usage_charge(struct overlay *overlay, struct node *node, int64_t bytes);
/* Call when the node gains or loses a name. */
void usage_note_names(struct overlay *overlay, struct node *node);
/* Forgets the rules and all judgements. Call it when the project's rules may have changed. */
void usage_forget_rules(struct overlay *overlay);
