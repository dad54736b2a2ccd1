#include "daemon/project_events.h"

#include "daemon/daemon.h"
#include "lib/alloc.h"
#include "lib/clock.h"
#include "lib/hash.h"
#include "overlay/secrets/secrets.h"

#include <string.h>

enum {
    WAIT_MS = 20
};

/* A name that has left a directory. It holds references to both nodes. */
struct departure {
    struct table_link link;
    struct node *dir;
    struct node *node; /* NULL if the kernel does not know it */
    bool is_dir;
    char name[];
};

static uint64_t hash_name(struct view_name at)
{
    return hash_number((uintptr_t)at.dir) ^ hash_string(at.name);
}

static struct departure *departure_new(struct view_name at, struct node *node, bool is_dir)
{
    struct departure *departure = xzalloc(sizeof *departure + strlen(at.name) + 1);

    departure->dir = node_ref(at.dir);
    departure->node = node ? node_ref(node) : NULL;
    departure->is_dir = is_dir;
    memcpy(departure->name, at.name, strlen(at.name) + 1);
    return departure;
}

static void departure_free(struct overlay *overlay, struct departure *departure)
{
    if (!departure)
        return;
    if (departure->node)
        node_unref(overlay, departure->node, 1);
    node_unref(overlay, departure->dir, 1);
    free(departure);
}

static struct view_name name_of(const struct departure *departure)
{
    return (struct view_name){departure->dir, departure->name};
}

/* The caller frees the result, which may be NULL. */
static struct departure *take_departure(struct daemon *daemon, struct view_name at)
{
    struct table *departures = &daemon->project_events.departures;

    TABLE_MATCHES (link, departures, hash_name(at)) {
        struct departure *departure = CONTAINER_OF(link, struct departure, link);
        if (departure->dir == at.dir && strcmp(departure->name, at.name) == 0) {
            table_remove(departures, link);
            return departure;
        }
    }
    return NULL;
}

void project_events_note_moved(struct daemon *daemon, struct view_name from, struct node *node)
{
    struct project_events *events = &daemon->project_events;

    if (!view_events_are_wanted(daemon))
        return;
    table_add(&events->departures, &departure_new(from, node, S_ISDIR(node->type))->link,
              hash_name(from));
    events->due_ms = monotonic_ms() + WAIT_MS;
}

void project_events_note_leaving(struct daemon *daemon, struct node *node)
{
    struct view_name at = {0};

    at.dir = node_parent(node, &at.name);
    if (at.dir && !node->unlinked)
        project_events_note_moved(daemon, at, node);
}

static bool is_covered(struct view_name at)
{
    const struct lower *lower = at.dir->origin ? lower_find(at.dir->origin, at.name) : NULL;

    return dentry_find(at.dir, at.name) || (lower && lower->mask) || !dir_is_merged(at.dir);
}

/*
 * Whether the view shows the project's file of this name, or would if that were not gone already.
 * `found` gets that file. A name that the session covers is not looked up, which could prune it.
 */
static bool shows_through(struct view_name at, bool is_dir, struct node_ref *found)
{
    struct lower_status status;

    if (is_covered(at))
        return false;
    view_find(found, at.dir, at.name);
    return found->node ||
           (lower_stat_unfiltered(found->overlay, at.dir->origin, at.name, &status) < 0 &&
            !secrets_may_have_hidden(found->overlay, at.dir->origin, at.name, is_dir));
}

/* Queues a rename. Either end may be missing, because the view does not show it. */
static void add_rename(struct daemon *daemon, struct departure *from, struct view_name to,
                       bool is_dir)
{
    struct departure *replaced = to.dir ? take_departure(daemon, to) : NULL;

    if (from || to.dir)
        view_events_add(daemon, (struct view_event){
                                    .action = RAISE_RENAME,
                                    .from = from ? name_of(from) : (struct view_name){0},
                                    .to = to,
                                    .node = from ? from->node : NULL,
                                    .replaced = replaced ? replaced->node : NULL,
                                    .is_dir = is_dir,
                                });
    departure_free(daemon->overlay, replaced);
    departure_free(daemon->overlay, from);
}

static void add_removal(struct daemon *daemon, struct departure *gone)
{
    view_events_add(daemon, (struct view_event){RAISE_REMOVAL, name_of(gone), .node = gone->node,
                                                .is_dir = gone->is_dir});
    departure_free(daemon->overlay, gone);
}

static void finish_lone_rename(struct daemon *daemon)
{
    struct departure *from = TAKE_PTR(daemon->project_events.rename);

    if (from)
        add_rename(daemon, from, (struct view_name){0}, from->is_dir);
}

static void on_departure(struct daemon *daemon, struct view_name at,
                         const struct inotify_event *event)
{
    struct project_events *events = &daemon->project_events;
    AUTO_REF struct node_ref found = {.overlay = daemon->overlay};
    bool is_dir = event->mask & IN_ISDIR;
    bool is_shown = shows_through(at, is_dir, &found);
    struct departure *gone = take_departure(daemon, at);

    if (!gone && !is_shown)
        return;
    gone = gone ?: departure_new(at, NULL, is_dir);
    if (event->mask & IN_DELETE) {
        add_removal(daemon, gone);
        return;
    }
    events->rename = gone;
    events->cookie = event->cookie;
    events->due_ms = monotonic_ms() + WAIT_MS;
}

/* A file that the session has only renamed or touched goes on showing the project's contents. */
static struct node *metacopy_of(struct view_name at)
{
    const struct lower *lower = at.dir->origin ? lower_find(at.dir->origin, at.name) : NULL;
    struct node *node = lower ? lower->node : NULL;

    return node && node->id && !node->in_upper && !S_ISDIR(node->type) ? node : NULL;
}

static void on_arrival(struct daemon *daemon, struct view_name at,
                       const struct inotify_event *event)
{
    AUTO_REF struct node_ref found = {.overlay = daemon->overlay};
    bool is_dir = event->mask & IN_ISDIR;
    bool is_shown = shows_through(at, is_dir, &found);

    if (event->mask & IN_MOVED_TO)
        add_rename(daemon, TAKE_PTR(daemon->project_events.rename),
                   is_shown ? at : (struct view_name){0}, is_dir);
    else if (is_shown)
        view_events_add(daemon, (struct view_event){RAISE_CREATION, .to = at, .node = found.node,
                                                    .is_dir = is_dir});
    if (metacopy_of(at))
        view_events_add_changes(daemon, metacopy_of(at), IN_MODIFY | IN_CLOSE_WRITE);
}

static void on_changes(struct daemon *daemon, struct view_name at, uint32_t changes)
{
    AUTO_REF struct node_ref found = {.overlay = daemon->overlay};

    if (metacopy_of(at))
        view_events_add_changes(daemon, metacopy_of(at), changes);
    else if (!is_covered(at) && view_find(&found, at.dir, at.name) == 0)
        view_events_add_changes(daemon, found.node, changes);
}

void project_events_add(struct daemon *daemon, struct node *dir, const struct inotify_event *event)
{
    struct view_name at = {dir, event->name};

    if (!(event->mask & IN_MOVED_TO) || event->cookie != daemon->project_events.cookie)
        finish_lone_rename(daemon);
    if (!view_events_are_wanted(daemon) || event->len == 0)
        return;
    if (event->mask & (IN_DELETE | IN_MOVED_FROM))
        on_departure(daemon, at, event);
    else if (dir->is_new_dir && !(event->mask & IN_MOVED_TO))
        return;
    else if (event->mask & (IN_CREATE | IN_MOVED_TO))
        on_arrival(daemon, at, event);
    else
        on_changes(daemon, at, event->mask);
}

static void recover_dir(struct daemon *daemon, struct node *dir, time_t since)
{
    AUTO_OWNED struct strvec names = {0};

    view_list(daemon->overlay, dir, &names);
    VEC_EACH (const char *, name, &names) {
        struct view_name at = {dir, name};
        AUTO_REF struct node_ref found = {.overlay = daemon->overlay};
        struct stat st;
        if (is_covered(at) || view_lookup(daemon->overlay, dir, name, &found.node, &st) < 0 ||
            st.st_ctime < since)
            continue;
        if (found.node->refs == 1)
            view_events_add_new(daemon, at, found.node);
        else if (S_ISREG(st.st_mode))
            view_events_add_changes(daemon, found.node, IN_MODIFY | IN_CLOSE_WRITE);
    }
}

void project_events_recover(struct daemon *daemon, time_t since)
{
    AUTO_VEC struct lower_vec lowers = {0};
    struct node_vec dirs = {0};

    project_events_flush(daemon);
    if (view_events_are_wanted(daemon))
        lower_collect(daemon->overlay->project, &lowers);
    VEC_EACH (const struct lower *, lower, &lowers) {
        if (lower->node && S_ISDIR(lower->node->type))
            vec_push(&dirs, node_ref(lower->node));
    }
    VEC_EACH (struct node *, dir, &dirs)
        recover_dir(daemon, dir, since);
    nodes_unref(daemon->overlay, &dirs);
}

/* No event has claimed this departure: its directory has lost its watch, or events were lost. */
static void add_unexplained(struct daemon *daemon, struct departure *gone)
{
    AUTO_REF struct node_ref found = {.overlay = daemon->overlay};
    struct view_name at = name_of(gone);

    if (!gone->dir->unlinked && !shows_through(at, gone->is_dir, &found)) {
        departure_free(daemon->overlay, gone);
    } else if (found.node) {
        view_events_add(daemon, (struct view_event){RAISE_RENAME, .to = at, .replaced = gone->node,
                                                    .is_dir = S_ISDIR(found.node->type)});
        departure_free(daemon->overlay, gone);
    } else {
        add_removal(daemon, gone);
    }
}

void project_events_flush(struct daemon *daemon)
{
    struct table *departures = &daemon->project_events.departures;
    AUTO_VEC struct departure_vec all = {0};

    finish_lone_rename(daemon);
    TABLE_EACH (link, departures)
        vec_push(&all, CONTAINER_OF(link, struct departure, link));
    table_clear(departures);
    VEC_EACH (struct departure *, gone, &all)
        add_unexplained(daemon, gone);
}

int project_events_advance(struct daemon *daemon)
{
    struct project_events *events = &daemon->project_events;

    if (!events->rename && events->departures.count == 0)
        return -1;
    int64_t left_ms = events->due_ms - monotonic_ms();
    if (left_ms > 0)
        return (int)left_ms;
    project_events_flush(daemon);
    return 0;
}
