/*
 * Where git gets to see a session's objects. It never runs on the session's .git, but in the two
 * repositories of quarantine_objects.h, and in a cell (tool_sandbox.h) if they hold any file that
 * the session wrote.
 *
 * Nothing that it answers is trusted. What leaves for the target is one pack, which the host's git
 * hashes again and checks with fsck before the target gets any of it.
 */
#pragma once

#include "review/export/quarantine_objects.h"

struct workshop {
    struct stock stock;
    struct cell cell;
    struct git theirs;
    struct git bench;
};

/* Fills `workshop`, which starts as all zeros. Logs its failures. */
int workshop_open(const struct target *target, const struct git_files *files,
                  struct workshop *workshop);
/* Moves its git from the host into a cell. Fails as stock_confine() does. */
int workshop_confine(struct workshop *workshop, const struct session *session);
/* Fails if git was killed, whose answers since then mean nothing. Logs that. */
int workshop_check(const struct workshop *workshop);
void workshop_close(struct workshop *workshop);

/* An empty file with no name, for what may be too large for memory. Logs its failures. */
int workshop_temporary(const struct workshop *workshop);
/* Whether the session wrote this object. */
bool workshop_session_wrote(const struct workshop *workshop, const char *id);
/* The id of the "commit" or "tree" that `name` leads to, for the caller to free; or NULL. */
char *workshop_peel(const struct workshop *workshop, const char *name, const char *type);
/* Gives the target the objects that `revisions` select, after a check. Logs its failures. */
int workshop_deliver(const struct workshop *workshop, const struct buf *revisions,
                     const struct target *target);
