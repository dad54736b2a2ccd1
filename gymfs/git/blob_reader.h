/* Reads blobs one at a time from one of the host's repositories, with one git for all of them. */
#pragma once

#include "git/objects.h"

/* `objects` is a directory in place of the repository's, or NULL. git starts at the first read. */
struct blob_reader *blob_reader_new(const char *git_dir, const char *objects);
/* Makes the empty file `to` hold the blob. -ENODATA if git cannot give it. */
int blob_reader_copy(struct blob_reader *reader, const struct object_id *id, int to);
/* `reader` may be NULL. */
void blob_reader_free(struct blob_reader *reader);
