#include "daemon/view_events.h"

#include "daemon/kernel_cache.h"
#include "lib/alloc.h"
#include "lib/clock.h"

#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/inotify.h>
#include <sys/param.h>
#include <sys/socket.h>

enum {
    MAX_QUEUED = 256 * 1024, /* reached only if the raiser is stopped */
    MAX_ATTEMPTS = 3,
    NEW_DIR_MS = 20,
};

/*
 * What a new directory gains before it has a watch is reported by nobody. So a watcher gets a
 * moment to add its own watch, and then events for all that is there. A directory that nobody has
 * looked up by then has no watcher, and is spared the work.
 */
struct new_dir {
    struct node *dir;
    int64_t due_ms;
};

int view_events_start(struct daemon *daemon)
{
    return daemon->events.epoll_fd = checked(epoll_create1(EPOLL_CLOEXEC));
}

void view_events_add_raiser(struct daemon *daemon, int connection)
{
    struct raiser_connection *raiser = NEW(struct raiser_connection, .fd = connection);
    struct epoll_event readable = {.events = EPOLLIN, .data.ptr = raiser};

    vec_push(&daemon->events.raisers, raiser);
    epoll_ctl(daemon->events.epoll_fd, EPOLL_CTL_ADD, connection, &readable);
}

bool view_events_are_wanted(const struct daemon *daemon)
{
    return daemon->events.raisers.count > 0 && daemon->events.count < MAX_QUEUED;
}

/* A reference to `node`, or to a stand-in that was never in the view. */
static struct node *ref_or_stand_in(struct overlay *overlay, struct node *node, bool is_dir)
{
    if (node && S_ISDIR(node->type) == is_dir)
        return node_ref(node);
    node = node_ref(node_new(is_dir ? S_IFDIR : S_IFREG));
    node_unlink(overlay, node);
    return node;
}

/* The kernel has to look such a name up, so that the raiser can be given what used to be there. */
static bool needs_lookups(const struct view_event *event)
{
    return event->action == RAISE_REMOVAL || event->action == RAISE_RENAME;
}

static void hold_name(struct daemon *daemon, const struct view_event *event, struct view_name *at)
{
    *at = (struct view_name){ref_or_stand_in(daemon->overlay, at->dir, true),
                             at->dir ? at->name : "outside"};
    at->dir->pending_events += needs_lookups(event);
}

static void release_name(struct daemon *daemon, const struct view_event *event, struct view_name at)
{
    if (!at.dir)
        return;
    at.dir->pending_events -= needs_lookups(event);
    node_unref(daemon->overlay, at.dir, 1);
}

static void invalidate_names(struct daemon *daemon, struct queued_event *queued)
{
    const struct view_event *event = &queued->event;

    queued->number = ++daemon->events.last_number;
    if (needs_lookups(event))
        invalidate_name(daemon, event->from.dir, event->from.name);
    if (event->action == RAISE_RENAME)
        invalidate_name(daemon, event->to.dir, event->to.name);
}

static void push(struct daemon *daemon, struct view_event event)
{
    struct view_events *events = &daemon->events;
    struct queued_event *queued = NEW(struct queued_event, .event = event);

    queued->event.from.name = queued->from_name = xstrdup(event.from.name ?: "");
    queued->event.to.name = queued->to_name = xstrdup(event.to.name ?: "");
    *(events->last ? &events->last->next : &events->first) = queued;
    events->last = queued;
    events->count++;
    invalidate_names(daemon, queued);
}

static void pop(struct daemon *daemon)
{
    struct view_events *events = &daemon->events;
    AUTO_FREE struct queued_event *queued = events->first;
    struct view_event *event = &queued->event;

    events->first = queued->next;
    events->last = events->first ? events->last : NULL;
    events->count--;
    if (event->action == RAISE_CREATION && event->node->is_new_dir)
        vec_push(&events->new_dirs,
                 NEW(struct new_dir, node_ref(event->node), monotonic_ms() + NEW_DIR_MS));
    release_name(daemon, event, event->from);
    release_name(daemon, event, event->to);
    free(queued->from_name);
    free(queued->to_name);
    node_unref(daemon->overlay, event->node, 1);
    if (event->replaced)
        node_unref(daemon->overlay, event->replaced, 1);
}

void view_events_add(struct daemon *daemon, struct view_event event)
{
    bool creates = event.action == RAISE_CREATION;

    if (!view_events_are_wanted(daemon) || (creates && event.to.dir->is_new_dir))
        return;
    if (creates && event.node && !event.is_dir && !S_ISREG(event.node->type))
        event.node = NULL;
    if (!creates)
        hold_name(daemon, &event, &event.from);
    if (event.action != RAISE_REMOVAL)
        hold_name(daemon, &event, &event.to);
    event.node = ref_or_stand_in(daemon->overlay, event.node, event.is_dir);
    if (event.replaced)
        event.replaced = ref_or_stand_in(daemon->overlay, event.replaced, event.is_dir);
    if (creates && event.is_dir) {
        event.node->is_new_dir = true;
        event.node->was_looked_up = false;
    }
    push(daemon, event);
}

void view_events_add_changes(struct daemon *daemon, struct node *node, uint32_t changes)
{
    struct view_events *events = &daemon->events;
    const struct queued_event *last = events->last;
    const char *name;
    const struct node *dir = node_parent(node, &name);

    changes &= IN_MODIFY | IN_ATTRIB | IN_CLOSE_WRITE;
    if (!changes || !view_events_are_wanted(daemon) || (dir && dir->is_new_dir))
        return;
    /* Changes can join the last event only while that still waits for its invalidations. */
    if (!last || last->event.action != RAISE_CHANGES || last->event.node != node ||
        last->number <= MAX(events->invalidated, events->barrier_number))
        push(daemon, (struct view_event){RAISE_CHANGES, .node = node_ref(node)});
    events->last->changes |= changes;
}

void view_events_add_new(struct daemon *daemon, struct view_name at, struct node *node)
{
    view_events_add(daemon, (struct view_event){RAISE_CREATION, .to = at, .node = node,
                                                .is_dir = S_ISDIR(node->type)});
    if (S_ISREG(node->type))
        view_events_add_changes(daemon, node, IN_MODIFY | IN_CLOSE_WRITE);
}

static void finish_new_dir(struct daemon *daemon, struct node *dir)
{
    AUTO_OWNED struct strvec names = {0};

    dir->is_new_dir = false;
    if (dir->was_looked_up && view_events_are_wanted(daemon))
        view_list(daemon->overlay, dir, &names);
    VEC_EACH (const char *, name, &names) {
        AUTO_REF struct node_ref child = {.overlay = daemon->overlay};
        if (view_find(&child, dir, name) == 0)
            view_events_add_new(daemon, (struct view_name){dir, name}, child.node);
    }
    node_unref(daemon->overlay, dir, 1);
}

static void finish_new_dirs(struct daemon *daemon, int64_t now_ms)
{
    struct new_dir_vec *dirs = &daemon->events.new_dirs;

    while (dirs->count > 0 && dirs->items[0]->due_ms <= now_ms) {
        AUTO_FREE struct new_dir *due = dirs->items[0];
        vec_remove(dirs, due);
        finish_new_dir(daemon, due->dir);
    }
}

static bool copy_path(char out[PATH_MAX], const struct node *dir, const char *name)
{
    AUTO_FREE char *path = node_path(dir, name);

    return snprintf(out, PATH_MAX, "%s", path) < PATH_MAX;
}

static bool describe_name(struct overlay *overlay, struct view_name at, const char *dir_name,
                          char out[PATH_MAX])
{
    struct stat st;

    if (!at.dir)
        return true;
    /* This finds out whether the user has removed the directory since. */
    node_stat(overlay, at.dir, &st);
    if (at.dir->unlinked)
        return snprintf(out, PATH_MAX, "%s/%s", dir_name, at.name) < PATH_MAX;
    return copy_path(out, at.dir, at.name);
}

static bool describe(struct overlay *overlay, const struct queued_event *queued,
                     struct raiser_call *call)
{
    const struct view_event *event = &queued->event;

    *call = (struct raiser_call){event->action, queued->changes, .is_dir = event->is_dir};
    if (event->action != RAISE_CHANGES)
        return describe_name(overlay, event->from, FROM_DIR_NAME, call->from) &&
               describe_name(overlay, event->to, TO_DIR_NAME, call->to);
    return !event->node->unlinked && copy_path(call->to, event->node, "");
}

static void do_nothing(UNUSED struct work_item *job)
{
}

static void pass_barrier(struct work_item *job)
{
    struct view_events *events = CONTAINER_OF(job, struct view_events, barrier);

    events->invalidated = events->barrier_number;
    events->barrier_number = 0;
}

static bool is_invalidated(struct daemon *daemon, const struct queued_event *queued)
{
    struct view_events *events = &daemon->events;

    if (queued->number <= events->invalidated)
        return true;
    if (!events->barrier_number) {
        events->barrier_number = events->last_number;
        events->barrier = (struct work_item){.run = do_nothing, .done = pass_barrier};
        pool_submit(&daemon->notifier, &events->barrier);
    }
    return false;
}

static struct raiser_connection *find_ready_raiser(const struct view_events *events)
{
    VEC_EACH (struct raiser_connection *, raiser, &events->raisers) {
        if (raiser->thread)
            return raiser;
    }
    return NULL;
}

static void drop_all(struct daemon *daemon)
{
    while (daemon->events.first)
        pop(daemon);
}

static void send_next(struct daemon *daemon)
{
    struct view_events *events = &daemon->events;
    struct raiser_connection *raiser = find_ready_raiser(events);
    struct raiser_call call;

    if (events->raisers.count == 0)
        drop_all(daemon);
    while (raiser && events->first && !events->busy && is_invalidated(daemon, events->first)) {
        if (describe(daemon->overlay, events->first, &call) &&
            send(raiser->fd, &call, sizeof call, MSG_NOSIGNAL | MSG_DONTWAIT) == sizeof call)
            events->busy = raiser;
        else
            pop(daemon);
    }
}

int view_events_advance(struct daemon *daemon)
{
    struct view_events *events = &daemon->events;

    if (!events->first && events->new_dirs.count == 0)
        return -1;
    finish_new_dirs(daemon, monotonic_ms());
    send_next(daemon);
    return events->new_dirs.count > 0 ? NEW_DIR_MS / 4 : -1;
}

/* A call fails if a directory on its path has just been moved. */
static void finish_call(struct daemon *daemon)
{
    struct queued_event *queued = daemon->events.first;

    daemon->events.busy = NULL;
    if (queued->is_done || queued->event.action == RAISE_CHANGES ||
        ++queued->attempts == MAX_ATTEMPTS) {
        pop(daemon);
        return;
    }
    queued->from_was_looked_up = queued->to_was_looked_up = false;
    invalidate_names(daemon, queued);
}

/*
 * A raiser is forgotten only once it has exited. Until then, no request of its may count as real.
 */
void view_events_receive(struct daemon *daemon)
{
    struct view_events *events = &daemon->events;
    struct epoll_event ready;
    uint32_t message = 0;

    if (epoll_wait(events->epoll_fd, &ready, 1, 0) != 1)
        return;
    struct raiser_connection *raiser = ready.data.ptr;
    ssize_t length = recv(raiser->fd, &message, sizeof message, MSG_DONTWAIT);
    if (length < 0 && errno != ECONNRESET)
        return;
    if (events->busy == raiser)
        finish_call(daemon);
    if (length == sizeof message && !raiser->thread)
        raiser->thread = message;
    if (length > 0)
        return;
    epoll_ctl(events->epoll_fd, EPOLL_CTL_DEL, raiser->fd, NULL);
    close(raiser->fd);
    vec_remove(&events->raisers, raiser);
    free(raiser);
}

/* Once a raiser has exited, its number may be another thread's. */
void view_events_identify(struct daemon *daemon, uint32_t thread)
{
    daemon->events.caller = NULL;
    VEC_EACH (struct raiser_connection *, raiser, &daemon->events.raisers) {
        if (thread && raiser->thread == thread &&
            poll(&(struct pollfd){.fd = raiser->fd}, 1, 0) <= 0)
            daemon->events.caller = raiser;
    }
}

void view_events_stop(struct daemon *daemon)
{
    struct view_events *events = &daemon->events;

    VEC_EACH (struct raiser_connection *, raiser, &events->raisers)
        close(raiser->fd);
    vec_free_items(&events->raisers);
    drop_all(daemon);
    finish_new_dirs(daemon, INT64_MAX);
    vec_clear(&events->new_dirs);
    close_fd(&events->epoll_fd);
}
