/*
 * Where git gets to see a session's objects. It never runs on the session's .git, but in the two
 * repositories of quarantine_objects.h, and in a tool sandbox (tool_sandbox.h) if they hold any
 * file that the session wrote.
 *
 * Nothing that it answers is trusted. What leaves for the destination is one pack, which the host's
 * git hashes again and checks with fsck before the destination gets any of it.
 */
#pragma once

#include "review/export/quarantine_objects.h"

struct quarantine {
    struct quarantine_objects store;
    struct tool_sandbox sandbox;
    struct git session_git;
    struct git work_git;
};

/* Fills `quarantine`, which starts as all zeros. Logs its failures. */
int quarantine_open(const struct dest_repo *dest, const struct git_files *files,
                    struct quarantine *quarantine);
/* Moves its git from the host into a tool sandbox. Fails as quarantine_objects_confine() does. */
int quarantine_confine(struct quarantine *quarantine, const struct session *session);
/* Fails if git was killed, whose answers since then mean nothing. Logs that. */
int quarantine_check(const struct quarantine *quarantine);
void quarantine_close(struct quarantine *quarantine);

/* An empty file with no name, for what may be too large for memory. Logs its failures. */
int quarantine_temporary(const struct quarantine *quarantine);
/* Whether the session wrote this object. */
bool quarantine_session_wrote(const struct quarantine *quarantine, const char *id);
/* The id of the "commit" or "tree" that `name` leads to, for the caller to free; or NULL. */
char *quarantine_peel(const struct quarantine *quarantine, const char *name, const char *type);
/* Gives the destination the objects that `revisions` select, after a check. Logs its failures. */
int quarantine_migrate(const struct quarantine *quarantine, const struct buf *revisions,
                       const struct dest_repo *dest);
