#include "layer/events.h"

#include "base/alloc.h"
#include "base/file.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#define LOG_NAME "log"
#define OLDER_LOG_NAME "log.1"

enum {
    ROTATE_AT = 1 << 20
};

int events_add(const struct session *session, const char *event, json_t *fields)
{
    struct stat st;

    json_set_count(fields, "time", (uint64_t)time(NULL));
    json_set_text(fields, "event", event);
    AUTO_FREE char *text = allocated(json_dumps(fields, JSON_COMPACT));
    AUTO_FREE char *line = xasprintf("%s\n", text);

    if (fstatat(session->dir_fd, LOG_NAME, &st, 0) == 0 && st.st_size >= ROTATE_AT)
        renameat(session->dir_fd, LOG_NAME, session->dir_fd, OLDER_LOG_NAME);
    AUTO_CLOSE int fd =
        open_beneath(session->dir_fd, LOG_NAME, O_WRONLY | O_CREAT | O_APPEND, 0600);
    return fd < 0 ? fd : write_all(fd, line, strlen(line));
}

/* A line that a crash or a full disk cut short is skipped. */
static void collect(const struct session *session, const char *name, const char *event,
                    json_t *events)
{
    AUTO_BUF struct buf text = {0};
    char *rest = NULL;

    if (read_file(session->dir_fd, name, SIZE_MAX, &text) < 0)
        return;
    for (char *line = strtok_r(text.data, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
        AUTO_JSON json_t *fields = json_loads(line, 0, NULL);
        const char *kind = json_string_value(json_object_get(fields, "event"));
        if (kind && strcmp(kind, event) == 0)
            json_array_append(events, fields);
    }
}

json_t *events_read(const struct session *session, const char *event)
{
    json_t *events = allocated(json_array());

    collect(session, OLDER_LOG_NAME, event, events);
    collect(session, LOG_NAME, event, events);
    return events;
}
