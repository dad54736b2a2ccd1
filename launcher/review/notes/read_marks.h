/*
 * What the user has marked as read. A path has a set of *read marks*: hashes, each of which stands
 * for a version of its change or for one edit in that. The caller decides what goes into them.
 */
#pragma once

#include "lib/json.h"
#include "session/session.h"

struct read_marks {
    json_t *paths;
    json_t *unsaved; /* the paths that read_marks_save() has yet to write */
};

void read_marks_load(const struct session *session, struct read_marks *marks);
bool read_marks_any(const struct read_marks *marks, const char *path);
bool read_marks_have(const struct read_marks *marks, const char *path, uint64_t mark);
/* Replaces the path's marks, in memory. */
void read_marks_set(struct read_marks *marks, const char *path, const uint64_t *hashes,
                    size_t count);
/* Logs its failures. */
int read_marks_save(const struct session *session, struct read_marks *marks);
void read_marks_clear(struct read_marks *marks);
