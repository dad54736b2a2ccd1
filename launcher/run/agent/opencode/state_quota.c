#include "run/agent/opencode/state_quota.h"

#include "lib/alloc.h"
#include "lib/dir.h"
#include "lib/file.h"
#include "lib/log.h"
#include "lib/path.h"
#include "lib/units.h"
#include "run/agent/opencode/conversation.h"
#include "run/agent/opencode/login_copy.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

enum {
    /* A disk limit that suits a project's files may be too small for opencode to start. */
    SMALLEST_BOUND = 64 << 20,
    BYTES_PER_BLOCK = 512,
    BYTES_PER_ENTRY = 1024,
};

/* The size of what is directly in the folder. Appends the folders among that to `pending`. */
static uint64_t measure_folder(int session_fd, const char *path, struct strvec *pending)
{
    AUTO_CLOSE int fd = open_beneath(session_fd, path, O_PATH | O_DIRECTORY, 0);
    AUTO_OWNED struct strvec names = {0};
    uint64_t size = 0;
    struct stat st;

    if (fd < 0 || fstat(fd, &st) < 0)
        return 0;
    /* A folder that its owner cannot read would hide what it holds. */
    if ((st.st_mode & 0500) != 0500)
        chmod(fd_path(fd).text, 0700);
    list_dir(fd, "", &names);
    VEC_EACH (const char *, name, &names) {
        if (fstatat(fd, name, &st, AT_SYMLINK_NOFOLLOW) < 0)
            continue;
        size += BYTES_PER_ENTRY + (uint64_t)st.st_blocks * BYTES_PER_BLOCK;
        if (S_ISDIR(st.st_mode))
            vec_push(pending, path_join(path, name));
    }
    return size;
}

static bool exceeds(const struct session *session, uint64_t bound)
{
    AUTO_OWNED struct strvec pending = {0};
    uint64_t size = 0;

    vec_push(&pending, xstrdup(OPENCODE_STATE_DIR));
    vec_push(&pending, xstrdup(LOGIN_COPIES_DIR));
    while (pending.count > 0 && size <= bound) {
        AUTO_FREE char *path = vec_pop(&pending);
        /* opencode makes no such path, and to follow it could take without end. */
        if (strlen(path) > PATH_MAX)
            return true;
        size += measure_folder(session->dir_fd, path, &pending);
    }
    return size > bound;
}

/* 0 means none. */
static uint64_t present_bound(const struct session *session)
{
    AUTO_SESSION struct session *stored = NULL;
    bool is_stored = session_open(session->dir, &stored) == 0;
    uint64_t limit = (is_stored ? stored : session)->limits.max[LIMIT_DISK];

    return limit == 0 || limit > SMALLEST_BOUND ? limit : SMALLEST_BOUND;
}

bool state_is_too_large(const struct session *session)
{
    uint64_t bound = present_bound(session);

    return bound > 0 && exceeds(session, bound);
}

int state_quota_check(const struct session *session)
{
    AUTO_FREE char *flag = session_flag(session);

    if (!state_is_too_large(session))
        return 0;
    return fail(-EDQUOT,
                "opencode cannot go on in this session, because its history has grown past %s. "
                "Nothing was deleted. To continue, raise the limit: gym limit %s --max-disk SIZE",
                size_format(present_bound(session)).text, flag);
}
