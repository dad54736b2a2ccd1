/*
 * An agent's conversations are files in the session of HOME. The sandbox wrote them, so the host
 * follows no symlink among them, and reads only what it needs for a title.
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

enum {
    TAIL_SIZE = 1 << 20, /* agents add a title to the end of a file */
    MAX_TITLE_LINE = 64 << 10,
};

/* The file that was written last, of those that match. */
struct newest_file {
    double time; /* 0 if there is none */
    char *path;  /* in the session */
};

static void newest_file_clear(struct newest_file *newest)
{
    free(newest->path);
}

static void find_newest(int session_fd, const char *dir, const char *pattern,
                        struct newest_file *newest)
{
    AUTO_CLOSE int fd = open_beneath(session_fd, dir, O_PATH | O_DIRECTORY, 0);
    AUTO_FREE char *first = xstrndup(pattern, strcspn(pattern, "/"));
    const char *rest = pattern + strlen(first);
    AUTO_OWNED struct strvec names = {0};

    if (fd >= 0)
        list_dir(fd, "", &names);
    VEC_EACH (const char *, name, &names) {
        struct stat st;
        if (fnmatch(first, name, 0) != 0 || fstatat(fd, name, &st, AT_SYMLINK_NOFOLLOW) < 0)
            continue;
        AUTO_FREE char *path = path_join(dir, name);
        double time = (double)st.st_mtim.tv_sec + (double)st.st_mtim.tv_nsec / 1e9;
        if (*rest) {
            find_newest(session_fd, path, rest + 1, newest);
        } else if (time > newest->time) {
            free(newest->path);
            *newest = (struct newest_file){time, TAKE_PTR(path)};
        }
    }
}

/* `word` is a pattern of files, as a definition has it. */
static void find_in_home(const struct agent *agent, const struct session *session, const char *word,
                         struct newest_file *newest)
{
    const char *dir = definition_value(&agent->definition, "files", "dir") ?: "~/.";
    AUTO_FREE char *path = *word == '~' ? xstrdup(word) : path_join(dir, word);
    AUTO_FREE char *pattern = path_normalize("/" HOME_FILES, path + strspn(path, "~/"));

    find_newest(session->dir_fd, "", pattern + 1, newest);
}

/* `id_start` is a part of the file's name, in place of the last "*" of its pattern. */
static double newest_conversation(const struct agent *agent, const struct session *session,
                                  const char *id_start)
{
    AUTO(newest_file_clear) struct newest_file newest = {0};
    AUTO_OWNED struct strvec words = {0};

    definition_words(&agent->definition, "files", "conversations", &words);
    VEC_EACH (const char *, word, &words) {
        const char *star = strrchr(word, '*');
        AUTO_FREE char *named =
            star ? xasprintf("%.*s*%s%s", (int)(star - word), word, id_start, star) : xstrdup(word);
        find_in_home(agent, session, named, &newest);
    }
    return newest.time;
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

/* `members` is "NAME" or "NAME/NAME". Returns NULL unless the line has a text there. */
static char *text_in_line(const char *line, size_t length, const char *members)
{
    const char *last = path_basename(members);
    AUTO_OWNED struct strvec names = {0};

    if (length > MAX_TITLE_LINE || !memmem(line, length, last, strlen(last)))
        return NULL;
    AUTO_JSON json_t *record = json_loadb(line, length, 0, NULL);
    const json_t *value = record;
    path_split(members, &names);
    VEC_EACH (const char *, name, &names)
        value = json_object_get(value, name);
    return json_string_length(value) > 0 ? xstrdup(json_string_value(value)) : NULL;
}

static char *last_text_in(const struct session *session, const char *path, const char *members)
{
    AUTO_CLOSE int fd = open_regular(session->dir_fd, path);
    struct stat st;
    char *text = NULL;

    if (fd < 0 || fstat(fd, &st) < 0)
        return NULL;
    size_t size = (size_t)MIN(st.st_size, TAIL_SIZE);
    AUTO_FREE char *tail = xzalloc(size + 1);
    for (ssize_t end = pread_full(fd, tail, size, st.st_size - (off_t)size); end > 0 && !text;) {
        const char *newline = memrchr(tail, '\n', (size_t)end);
        ssize_t start = newline ? newline - tail + 1 : 0;
        text = text_in_line(tail + start, (size_t)(end - start), members);
        end = start - 1;
    }
    return text;
}

char *conversation_title(const struct agent *agent, const struct session *session)
{
    AUTO_OWNED struct strvec sources = {0};
    char *title = NULL;

    definition_words(&agent->definition, "files", "titles", &sources);
    for (size_t i = 0; i < sources.count && !title; i++) {
        AUTO(newest_file_clear) struct newest_file newest = {0};
        char *members = sources.items[i];
        find_in_home(agent, session, strsep(&members, ":"), &newest);
        title = newest.path && members ? last_text_in(session, newest.path, members) : NULL;
    }
    return title;
}
