/*
 * Grafts lay chosen directories of the host into the project of a kept session (session_dir.h).
 *
 * That project is a tree of *points*, which gym makes for each run. A directory there that holds
 * the symlink GRAFT_LINK shows the host's directory that the link names. Points beneath it take the
 * place of the host's entries: a file, a symlink or an empty directory covers the entry of its
 * name, and any other directory adds to it. Only gym writes the points, so nothing that happens in
 * the view can uncover more of the host.
 */
#pragma once

#include <stdbool.h>

struct lower;
struct overlay;

enum graft_kind {
    GRAFT_NONE,
    GRAFT_WHOLE = 'w', /* nothing is hidden */
    GRAFT_CACHE = 'c', /* secrets are hidden at the top; the rest is other people's packages */
    GRAFT_TOOLS = 't', /* secrets are hidden at any depth */
};

/* Where a lower directory's entries come from. */
struct graft_state {
    enum graft_kind kind; /* of the graft that it lies in */
    bool is_top;          /* of that graft */
    bool has_points;
};

/* Makes the directory `points_fd` show the host's `source`, unless it shows something already. */
int graft_make(int points_fd, enum graft_kind kind, const char *source);

/* Opens the directory `dir`, whose parent is open as `parent_fd`, for the caller to close. */
int graft_open_dir(struct overlay *overlay, const struct lower *dir, int parent_fd,
                   struct graft_state *state);
/* Like lower_dir_fd(), for the directory that provides the entry `name` of `dir`. */
int graft_entry_dir_fd(struct overlay *overlay, struct lower *dir, const char *name);
/* Whether the entry is one of the host's, and not a point. */
bool graft_is_from_host(struct overlay *overlay, const struct lower *entry);
/* The directory of the points of `dir`, which the overlay owns. */
int graft_points_fd(struct overlay *overlay, struct lower *dir);
/* Logs, once, a name that was looked up in vain outside the grafts. The host may have it. */
void graft_note_absent(struct overlay *overlay, const struct lower *entry);
/* Lets the lower side show through each directory that the session made while there was none. */
void graft_merge_dirs(struct overlay *overlay);
