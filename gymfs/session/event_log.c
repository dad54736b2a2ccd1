#include "session/event_log.h"

#include "lib/alloc.h"
#include "lib/file.h"

#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>

#define FIRST_NAME "log"
#define GAP_NAME "log.gap"
#define OLDER_NAME "log.older"
#define LATEST_NAME "log.latest"

enum {
    FIRST_SIZE = 8 << 20,
    LATEST_SIZE = 2 << 20,
};

static bool has_reached(const struct session *session, const char *name, off_t size)
{
    struct stat st;

    return fstatat(session->dir_fd, name, &st, 0) == 0 && st.st_size >= size;
}

/* A crash or a full disk can cut a line short, and an event appended to it could not be read. */
static bool ends_in_torn_line(int fd)
{
    struct stat st;
    char last = '\n';

    return fstat(fd, &st) == 0 && st.st_size > 0 && pread(fd, &last, 1, st.st_size - 1) == 1 &&
           last != '\n';
}

static int append(const struct session *session, const char *name, const char *event,
                  json_t *fields)
{
    json_set_count(fields, "time", (uint64_t)time(NULL));
    json_set_text(fields, "event", event);
    AUTO_FREE char *text = allocated(json_dumps(fields, JSON_COMPACT));
    AUTO_CLOSE int fd = open_beneath(session->dir_fd, name, O_RDWR | O_CREAT | O_APPEND, 0600);

    if (fd < 0)
        return fd;
    AUTO_FREE char *line = xasprintf("%s%s\n", ends_in_torn_line(fd) ? "\n" : "", text);
    return write_all(fd, line, strlen(line));
}

/* The lock keeps a second writer that found the file full from rotating the new one too. */
static void rotate(const struct session *session)
{
    AUTO_JSON json_t *fields = json_object();
    AUTO_CLOSE int lock = open_beneath(session->dir_fd, FIRST_NAME, O_RDWR, 0);

    if ((flock(lock, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK) ||
        !has_reached(session, LATEST_NAME, LATEST_SIZE))
        return;
    if (has_reached(session, OLDER_NAME, 0) && !has_reached(session, GAP_NAME, 0))
        append(session, GAP_NAME, "gap", fields);
    renameat(session->dir_fd, LATEST_NAME, session->dir_fd, OLDER_NAME);
}

int event_log_add(const struct session *session, const char *event, json_t *fields)
{
    if (!has_reached(session, FIRST_NAME, FIRST_SIZE))
        return append(session, FIRST_NAME, event, fields);
    if (has_reached(session, LATEST_NAME, LATEST_SIZE))
        rotate(session);
    return append(session, LATEST_NAME, event, fields);
}

void event_log_note(const struct session *session, const char *event, const char *const *pairs)
{
    AUTO_JSON json_t *fields = json_object();

    for (; *pairs; pairs += 2)
        json_set_text(fields, pairs[0], pairs[1]);
    event_log_add(session, event, fields);
}

bool event_is(const json_t *item, const char *event)
{
    const char *kind = json_string_at(item, "event");

    return kind && (!event || strcmp(kind, event) == 0);
}

/* A line that a crash or a full disk cut short, or filled with zeros, is skipped. */
static void collect(int fd, const char *event, json_t *events)
{
    AUTO_BUF struct buf text = {0};

    if (fd < 0 || read_all(fd, SIZE_MAX, &text) < 0 || text.length == 0)
        return;
    const char *end = text.data + text.length;
    for (const char *line = text.data, *stop; line < end; line = stop + 1) {
        stop = memchr(line, '\n', (size_t)(end - line)) ?: end;
        /* To parse a long log takes a while, and `gym list` reads that of every session. */
        if (event && !memmem(line, (size_t)(stop - line), event, strlen(event)))
            continue;
        AUTO_JSON json_t *fields = json_loadb(line, (size_t)(stop - line), 0, NULL);
        if (event_is(fields, event))
            json_array_append(events, fields);
    }
}

static bool is_same_file(int a, int b)
{
    struct stat first;
    struct stat second;

    return a >= 0 && b >= 0 && fstat(a, &first) == 0 && fstat(b, &second) == 0 &&
           is_same_inode(&first, &second);
}

/* The files are opened newest first, so that a rotation meanwhile repeats one, and skips none. */
json_t *event_log_read(const struct session *session, const char *event)
{
    AUTO_CLOSE int latest = open_regular(session->dir_fd, LATEST_NAME);
    AUTO_CLOSE int older = open_regular(session->dir_fd, OLDER_NAME);
    AUTO_CLOSE int gap = open_regular(session->dir_fd, GAP_NAME);
    AUTO_CLOSE int first = open_regular(session->dir_fd, FIRST_NAME);
    json_t *events = allocated(json_array());

    collect(first, event, events);
    collect(gap, event, events);
    collect(older, event, events);
    if (!is_same_file(older, latest))
        collect(latest, event, events);
    return events;
}

void events_paths(const json_t *events, struct strvec *paths)
{
    JSON_EACH (event, events) {
        char *path = json_get_text(event, "path");
        if (path)
            vec_push(paths, path);
    }
    strvec_sort_unique(paths);
}
