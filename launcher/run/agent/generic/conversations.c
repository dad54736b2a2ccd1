/*
 * An agent's conversations are files in the session of HOME. The sandbox wrote them, so the host
 * looks only at their names and times.
 */
#include "lib/alloc.h"
#include "lib/dir.h"
#include "lib/file.h"
#include "lib/path.h"
#include "lib/str.h"
#include "run/agent/generic/generic.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <sys/param.h>
#include <sys/stat.h>

/* A command that could not share HOME has home-2 or the like. */
#define HOME_FILES "kept/home*/upper"

/* When a file that matches `pattern` beneath the directory was last written; 0 if there is none. */
static double newest_match(int dir_fd, const char *pattern)
{
    AUTO_FREE char *first = xstrndup(pattern, strcspn(pattern, "/"));
    const char *rest = pattern + strlen(first);
    AUTO_OWNED struct strvec names = {0};
    double newest = 0;

    list_dir(dir_fd, "", &names);
    VEC_EACH (const char *, name, &names) {
        struct stat st;
        if (fnmatch(first, name, 0) != 0 || fstatat(dir_fd, name, &st, AT_SYMLINK_NOFOLLOW) < 0)
            continue;
        double time = (double)st.st_mtim.tv_sec + (double)st.st_mtim.tv_nsec / 1e9;
        if (*rest) {
            AUTO_CLOSE int fd = open_beneath(dir_fd, name, O_PATH | O_DIRECTORY, 0);
            time = fd < 0 ? 0 : newest_match(fd, rest + 1);
        }
        newest = MAX(newest, time);
    }
    return newest;
}

/* `id_start` is a part of the file's name, in place of the last "*" of its pattern. */
static double newest_conversation(const struct agent *agent, const struct session *session,
                                  const char *id_start)
{
    const char *dir = definition_value(&agent->definition, "files", "dir") ?: "~/.";
    AUTO_OWNED struct strvec words = {0};
    double newest = 0;

    definition_words(&agent->definition, "files", "conversations", &words);
    VEC_EACH (const char *, word, &words) {
        const char *star = strrchr(word, '*');
        AUTO_FREE char *named =
            star ? xasprintf("%.*s*%s%s", (int)(star - word), word, id_start, star) : xstrdup(word);
        AUTO_FREE char *path = *word == '~' ? xstrdup(named) : path_join(dir, named);
        AUTO_FREE char *pattern = path_normalize("/" HOME_FILES, path + strspn(path, "~/"));
        double time = newest_match(session->dir_fd, pattern + 1);
        newest = MAX(newest, time);
    }
    return newest;
}

double conversation_last_used(const struct agent *agent, const struct session *session)
{
    return newest_conversation(agent, session, "");
}

/* Agents also know a conversation by a title or a number, which no file's name has. */
bool conversation_exists(const struct agent *agent, const struct session *session, const char *id)
{
    bool is_uuid = id && fnmatch("+([0-9a-f])-*-*-*-+([0-9a-f])", id, FNM_EXTMATCH) == 0;
    AUTO_FREE char *id_start = xstrndup(id ?: "", is_uuid ? strcspn(id, "-") : 0);

    return newest_conversation(agent, session, id_start) > 0;
}
