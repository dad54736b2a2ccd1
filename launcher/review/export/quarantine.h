/*
 * The only place where git sees a session's objects. git never runs on the session's .git, but in a
 * temporary directory with two repositories whose config, refs and alternates gym has written:
 *
 *   session.git   the object files that the session wrote, and nothing else of its .git
 *   work.git      those, the destination's objects, and the commits that gym makes
 *   borrowed/N    what is too large to copy: the destination's objects, and the session's packs
 *
 * N is a descriptor, since a running sandbox could put a symlink at a pack's path. If the session
 * wrote any object, git runs in a tool sandbox (tool_sandbox.h) that has these three in its root,
 * and can write only to work.git.
 *
 * No answer from the quarantine is trusted. What leaves for the destination is one pack, which the
 * host's git hashes again and checks with fsck before the destination gets any of it.
 */
#pragma once

#include "lib/tmpdir.h"
#include "review/export/dest_repo.h"

enum {
    MAX_BORROWED = 200 /* packs beyond these are copied */
};

/* A result beside 0 and a negative errno: the session's git got in between, so start over. */
enum {
    EXPORT_RETRY = 1
};

struct quarantine {
    struct tmpdir tmpdir;
    int borrowed[MAX_BORROWED];
    size_t borrowed_count;
    bool has_session_objects;
    struct tool_sandbox sandbox;
    struct git session_git;
    struct git work_git;
};

/*
 * Fills `quarantine`, which starts as all zeros. `pinned` is an object directory with what the
 * destination had when the session was pinned, or NULL. Logs its failures.
 */
int quarantine_open(const struct dest_repo *dest, const struct git_files *files, const char *pinned,
                    struct quarantine *quarantine);
/* Moves git into a tool sandbox. EXPORT_RETRY if a pack has just gone. Logs its failures. */
int quarantine_confine(struct quarantine *quarantine, const struct session *session);
/* Fails, and logs it, if git was killed: its answers since then mean nothing. */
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
