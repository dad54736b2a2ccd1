#include "review/notes/notes_file.h"

#include "lib/alloc.h"
#include "lib/file.h"
#include "lib/log.h"
#include "lib/path.h"
#include "session/session_dir.h"

#include <fcntl.h>
#include <sys/file.h>

enum {
    MAX_NOTES_SIZE = 256 << 20
};

json_t *notes_read(const struct session *session, const char *name)
{
    AUTO_FREE char *path = path_join(NOTES_DIR, name);
    AUTO_BUF struct buf bytes = {0};

    if (read_file(session->dir_fd, path, MAX_NOTES_SIZE, &bytes) < 0)
        return NULL;
    return json_loadb(bytes.data ?: "", bytes.length, 0, NULL);
}

int notes_lock(const struct session *session)
{
    mkdirat(session->dir_fd, NOTES_DIR, 0700);
    AUTO_CLOSE int fd = open_beneath(session->dir_fd, NOTES_DIR, O_RDONLY | O_DIRECTORY, 0);
    int r = fd < 0 ? fd : checked(TEMP_FAILURE_RETRY(flock(fd, LOCK_EX)));

    return r < 0 ? fail_errno(r, "cannot keep notes in %s", session->dir) : take_fd(&fd);
}

int notes_write(int lock, const char *name, const json_t *value, bool durable)
{
    AUTO_FREE char *text = allocated(json_dumps(value, JSON_COMPACT));
    int r = replace_file(lock, name, text, strlen(text), durable);

    return r < 0 ? fail_errno(r, "cannot write the session's %s", name) : 0;
}
