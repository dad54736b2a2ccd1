/*
 * Raises inotify events in the view for what has changed there without a request: by the user's
 * edit in the project, or by an update of the session. The sources describe each change as a
 * `struct view_event`. A raiser (raiser/raiser.h) then makes the matching system call, and its
 * requests get the answers that make the call succeed (raiser_replies.h).
 *
 * Events are raised in order, one at a time, and only after the invalidations that were queued
 * before them. So a watcher that looks finds the change.
 */
#pragma once

#include "daemon/thread_pool.h"
#include "overlay/view.h"
#include "raiser/raiser.h"

struct daemon;

/* An event has the changed node in `node`, and for a removal or a rename its old name in `from`. */
struct view_event {
    enum raiser_action action;
    struct view_name from; /* for a rename, no directory means outside the view */
    struct view_name to;
    struct node *node;     /* NULL if the kernel does not know it */
    struct node *replaced; /* what had the name `to` before a rename, or NULL */
    bool is_dir;
};

struct queued_event {
    struct view_event event; /* has a reference to each node, and stand-ins for missing ones */
    char *from_name;
    char *to_name;
    struct queued_event *next;
    uint64_t number;
    uint32_t changes; /* for RAISE_CHANGES */
    unsigned attempts;
    bool from_was_looked_up;
    bool to_was_looked_up;
    bool is_done;
};

struct raiser_connection {
    int fd;
    uint32_t thread; /* 0 until the raiser has told it */
};

DEFINE_VEC(raiser_connection_vec, struct raiser_connection);
DEFINE_VEC(new_dir_vec, struct new_dir);

struct view_events {
    int epoll_fd; /* readable when view_events_receive() has something to do */
    struct raiser_connection_vec raisers;
    struct raiser_connection *busy;   /* the raiser that has the first event, or NULL */
    struct raiser_connection *caller; /* the raiser whose request is being served, or NULL */

    struct queued_event *first;
    struct queued_event *last;
    size_t count;
    uint64_t last_number;
    uint64_t invalidated;    /* the kernel's caches are ready for the events up to this number */
    uint64_t barrier_number; /* not 0 while `barrier` is queued */
    struct work_item barrier;
    struct new_dir_vec new_dirs;
};

/* The raiser reaches a directory that has no path, as one of these names in the view's top. */
#define FROM_DIR_NAME "\1from"
#define TO_DIR_NAME "\1to"

/* Returns `epoll_fd`, or an error. */
int view_events_start(struct daemon *daemon);
/* Takes over a raiser's connection. */
void view_events_add_raiser(struct daemon *daemon, int connection);
/* Whether events can be raised at all. If not, a source can save itself the work. */
bool view_events_are_wanted(const struct daemon *daemon);

/* Queues a copy of a creation, a removal or a rename. */
void view_events_add(struct daemon *daemon, struct view_event event);
/* Queues IN_MODIFY, IN_ATTRIB or IN_CLOSE_WRITE for a node. */
void view_events_add_changes(struct daemon *daemon, struct node *node, uint32_t changes);
/* Queues the creation of `node` at this name, and for a regular file its writing. */
void view_events_add_new(struct daemon *daemon, struct view_name at, struct node *node);

/* Sets `caller` for a request from this thread. */
void view_events_identify(struct daemon *daemon, uint32_t thread);
void view_events_receive(struct daemon *daemon);
/* Does what is due. Returns the milliseconds until more is, or -1. */
int view_events_advance(struct daemon *daemon);
void view_events_stop(struct daemon *daemon);
