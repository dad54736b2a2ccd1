/*
 * The history is an SQLite database that the sandbox wrote, so it is not parsed on the host. An id
 * stands in it as plain text, and looking for that is enough.
 */
#include "run/agent/opencode/conversation.h"

#include "lib/alloc.h"
#include "lib/file.h"
#include "lib/log.h"

#include <string.h>
#include <sys/stat.h>

#define DATABASE OPENCODE_STATE_DIR "/opencode.db"
#define DATABASE_JOURNAL DATABASE "-wal"
#define ID_PREFIX "ses_"

enum {
    CHUNK = 64 * 1024,
    LONGEST_ID = 256,
    MAX_TO_SEARCH = 1 << 30,
};

static bool may_contain(int dir_fd, const char *path, const char *text)
{
    AUTO_CLOSE int fd = open_regular(dir_fd, path);
    char chunk[CHUNK + LONGEST_ID];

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

bool conversation_is_in(const struct session *session, const char *id)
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

static double last_used(const struct session *session)
{
    double database = written_at(session, DATABASE);
    double journal = written_at(session, DATABASE_JOURNAL);

    return database > journal ? database : journal;
}

int conversation_find(const char *project, const char *id, char **session_dir)
{
    AUTO_OWNED struct strvec dirs = {0};
    AUTO_SESSION struct session *newest = NULL;
    int r = sessions_list(&dirs);

    if (r < 0)
        return r;
    VEC_EACH (const char *, dir, &dirs) {
        AUTO_SESSION struct session *session = NULL;
        if (session_open_listed(dir, &session) < 0 || strcmp(session->project, project) != 0)
            continue;
        if ((!newest || last_used(session) > last_used(newest)) &&
            conversation_is_in(session, id)) {
            session_release(&newest);
            newest = TAKE_PTR(session);
        }
    }
    if (!newest && id)
        return fail(-ENOENT,
                    "no session of %s holds the conversation %s; -c continues the last one",
                    project, id);
    if (!newest)
        return fail(-ENOENT,
                    "no session of %s has a conversation to continue; `gym` starts a new one",
                    project);
    *session_dir = xstrdup(newest->dir);
    return 0;
}
