#include "config/project_trust.h"

#include "lib/alloc.h"
#include "lib/dir.h"
#include "lib/env.h"
#include "lib/file.h"
#include "lib/hash.h"
#include "lib/log.h"
#include "lib/path.h"

#include <fcntl.h>
#include <inttypes.h>

enum {
    MAX_RECORD_SIZE = 2 << 20
};

/* NULL without a state directory, or if it lies in the project, which could then trust itself. */
static char *record_path(const char *project)
{
    AUTO_FREE char *dir = user_path(USER_STATE, "gym/trusted");
    AUTO_FREE char *real = NULL;

    if (!dir || path_resolve(dir, &real) < 0 || path_is_within(real, project))
        return NULL;
    return xasprintf("%s/%016" PRIx64, real, hash_string(project));
}

/* The record names its project, because two projects may have the same hash. */
static void make_record(const char *project, const struct buf *text, struct buf *record)
{
    buf_add_field(record, project);
    if (text->length > 0)
        buf_add(record, text->data, text->length);
}

enum project_trust project_trust_of(const char *project, const struct buf *text)
{
    AUTO_FREE char *path = record_path(project);
    AUTO_BUF struct buf stored = {0};
    AUTO_BUF struct buf wanted = {0};

    if (!path || read_path(path, MAX_RECORD_SIZE, &stored) < 0)
        return PROJECT_UNTRUSTED;
    make_record(project, text, &wanted);
    return buf_equal(&stored, &wanted) ? PROJECT_TRUSTED : PROJECT_TRUST_ENDED;
}

int project_trust_accept(const char *project, const struct buf *text)
{
    AUTO_FREE char *path = record_path(project);
    AUTO_BUF struct buf record = {0};

    if (!path)
        return fail(-EPERM, "gym needs a state directory outside the project; set XDG_STATE_HOME");
    AUTO_FREE char *dir = path_dirname(path);
    make_record(project, text, &record);
    AUTO_CLOSE int dir_fd =
        make_dirs(dir, 0700) ?: checked(open(dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    int r = dir_fd < 0
                ? dir_fd
                : replace_file(dir_fd, path_basename(path), record.data, record.length, true);
    return r < 0 ? fail_errno(r, "cannot write in %s", dir) : 0;
}

int project_trust_revoke(const char *project)
{
    AUTO_FREE char *path = record_path(project);
    int r = path ? checked(unlink(path)) : -ENOENT;

    if (r == -ENOENT)
        return 0;
    return r < 0 ? fail_errno(r, "cannot remove %s", path) : 1;
}
