#include "daemon/project_path.h"

#include "lib/file.h"
#include "lib/log.h"
#include "overlay/secrets/secrets.h"
#include "session/event_log.h"

#include <fcntl.h>

static void record(const struct session *session, const char *event)
{
    AUTO_JSON json_t *fields = json_object();

    json_set_text(fields, "path", session->project);
    event_log_add(session, event, fields);
}

static void note_absence(struct daemon *daemon)
{
    const struct session *session = daemon->overlay->session;

    if (daemon->project_is_gone)
        return;
    daemon->project_is_gone = true;
    record(session, "project_gone");
    log_warning("%s was moved or removed. The session's work is safe, and can be reviewed once "
                "there is a project at that path again.",
                session->project);
}

/* Through no symlink: that could lead to a folder which was never meant to be shown. */
static int open_anew(const char *project)
{
    AUTO_CLOSE int root = checked(open("/", O_PATH | O_CLOEXEC));

    return root < 0 ? root : open_beneath(root, project + 1, O_PATH | O_DIRECTORY, 0);
}

bool project_path_follow(struct daemon *daemon)
{
    struct overlay *overlay = daemon->overlay;
    const struct session *session = overlay->session;
    struct stat shown;
    struct stat named;

    if (fstat(overlay->project_fd, &shown) == 0 && stat(session->project, &named) == 0 &&
        is_same_inode(&shown, &named)) {
        daemon->project_is_gone = false;
        return false;
    }
    AUTO_CLOSE int fd = open_anew(session->project);
    if (fd == -ENOENT || fd == -ENOTDIR || fd == -ELOOP)
        note_absence(daemon);
    if (fd < 0 || fstat(fd, &named) < 0 || dup3(fd, overlay->project_fd, O_CLOEXEC) < 0)
        return false;
    daemon->project_is_gone = false;
    overlay->project_dev = named.st_dev;
    secrets_notice_edit(overlay, ".gitignore");
    record(session, "project_replaced");
    log_warning("%s is a new directory; the view shows that from now on, with the session's "
                "changes on top",
                session->project);
    return true;
}
