/*
 * opencode's history: the database, snapshots and logs that it keeps in a session.
 *
 * The sandbox wrote the database, so the host never parses it. A conversation's id stands in it as
 * plain text, and looking for that is enough. Titles come from gym's plugin, through the log.
 *
 * The history may take as much as the session's disk limit again. Nothing is deleted to make room.
 */
#include "lib/alloc.h"
#include "lib/dir.h"
#include "lib/file.h"
#include "lib/log.h"
#include "lib/path.h"
#include "lib/units.h"
#include "run/agent/opencode/opencode.h"
#include "session/event_log.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

#define DATABASE HISTORY_DIR "/opencode.db"
#define DATABASE_JOURNAL DATABASE "-wal"
#define ID_PREFIX "ses_"

enum {
    CHUNK = 64 * 1024,
    MAX_ID_LENGTH = 256,
    MAX_TO_SEARCH = 1 << 30,
    /* A disk limit that suits a project's files may be too small for opencode to start. */
    MIN_LIMIT = 64 << 20,
    BYTES_PER_BLOCK = 512,
    BYTES_PER_ENTRY = 1024,
};

static bool may_contain(int dir_fd, const char *path, const char *text)
{
    AUTO_CLOSE int fd = open_regular(dir_fd, path);
    char chunk[CHUNK + MAX_ID_LENGTH];

    if (fd < 0)
        return fd != -ENOENT;
    for (off_t offset = 0; offset < MAX_TO_SEARCH; offset += CHUNK) {
        ssize_t length = pread_full(fd, chunk, sizeof chunk, offset);
        if (length == 0)
            return false;
        if (length < 0 || memmem(chunk, (size_t)length, text, strlen(text)))
            return true;
    }
    return true;
}

bool history_has_conversation(UNUSED const struct agent *agent, const struct session *session,
                              const char *id)
{
    const char *text = id ? id : ID_PREFIX;

    return may_contain(session->dir_fd, DATABASE, text) ||
           may_contain(session->dir_fd, DATABASE_JOURNAL, text);
}

/* In seconds; 0 if there is no such file. */
static double written_at(const struct session *session, const char *path)
{
    AUTO_CLOSE int fd = open_regular(session->dir_fd, path);
    struct stat st;

    if (fd < 0 || fstat(fd, &st) < 0)
        return 0;
    return (double)st.st_mtim.tv_sec + (double)st.st_mtim.tv_nsec / 1e9;
}

double history_last_used(UNUSED const struct agent *agent, const struct session *session)
{
    double database = written_at(session, DATABASE);
    double journal = written_at(session, DATABASE_JOURNAL);

    return database > journal ? database : journal;
}

char *history_title(UNUSED const struct agent *agent, const struct session *session)
{
    AUTO_JSON json_t *titles = event_log_read(session, "title");

    return json_get_text(json_array_get(titles, json_array_size(titles) - 1), "text");
}

/* The size of the directory's own entries. Appends its subdirectories to `pending`. */
static uint64_t measure_dir(int session_fd, const char *path, struct strvec *pending)
{
    AUTO_CLOSE int fd = open_beneath(session_fd, path, O_PATH | O_DIRECTORY, 0);
    AUTO_OWNED struct strvec names = {0};
    uint64_t size = 0;
    struct stat st;

    if (fd < 0 || fstat(fd, &st) < 0)
        return 0;
    /* A directory that its owner cannot read would hide what it holds. */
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

static bool exceeds(const struct session *session, uint64_t limit)
{
    AUTO_OWNED struct strvec pending = {0};
    uint64_t size = 0;

    vec_push(&pending, xstrdup(HISTORY_DIR));
    while (pending.count > 0 && size <= limit) {
        AUTO_FREE char *path = vec_pop(&pending);
        /* opencode makes no such path, and to follow it could take without end. */
        if (strlen(path) > PATH_MAX)
            return true;
        size += measure_dir(session->dir_fd, path, &pending);
    }
    return size > limit;
}

/* `gym limit` may have changed the limit since the session was opened. 0 means none. */
static uint64_t present_limit(const struct session *session)
{
    AUTO_SESSION struct session *stored = NULL;
    bool is_stored = session_open(session->dir, &stored) == 0;
    uint64_t limit = (is_stored ? stored : session)->limits.max[LIMIT_DISK];

    return limit == 0 || limit > MIN_LIMIT ? limit : MIN_LIMIT;
}

bool history_is_too_large(const struct session *session)
{
    uint64_t limit = present_limit(session);

    return limit > 0 && exceeds(session, limit);
}

int history_check_quota(const struct session *session)
{
    AUTO_FREE char *flag = session_flag(session);

    if (!history_is_too_large(session))
        return 0;
    return fail(-EDQUOT,
                "opencode cannot go on in this session, because its history has grown past %s. "
                "Nothing was deleted. To continue, raise the limit: gym limit %s --max-disk SIZE",
                size_format(present_limit(session)).text, flag);
}
