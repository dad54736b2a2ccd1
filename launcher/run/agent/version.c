#include "run/agent/version.h"

#include "lib/alloc.h"
#include "lib/dir.h"
#include "lib/env.h"
#include "lib/file.h"
#include "lib/hash.h"
#include "lib/json.h"
#include "lib/path.h"
#include "lib/process.h"
#include "lib/str.h"
#include "lib/tmpdir.h"
#include "session/session.h"

#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <sys/syscall.h>

#define DIGITS "0123456789"

enum {
    TIMEOUT_MS = 30 * 1000,
    MAX_VERSION_LENGTH = 64,
    MAX_CACHE_SIZE = 256,
    MAX_SCRIPT_SIZE = 64 << 10,
};

static char *find_version(const char *text)
{
    for (; (text = strpbrk(text, DIGITS)); text += strspn(text, DIGITS)) {
        const char *dot = text + strspn(text, DIGITS);
        size_t length = strspn(text, DIGITS ".-+abcdefghijklmnopqrstuvwxyz");
        if (*dot == '.' && strspn(dot + 1, DIGITS) > 0 && length <= MAX_VERSION_LENGTH)
            return xstrndup(text, length);
    }
    return NULL;
}

static char *package_version(const char *program)
{
    AUTO_FREE char *bin = path_dirname(program);
    AUTO_FREE char *path = path_join(bin, "../package.json");
    AUTO_BUF struct buf text = {0};
    AUTO_JSON json_t *package =
        read_path(path, 1 << 20, &text) == 0 ? json_loadb(text.data, text.length, 0, NULL) : NULL;

    return find_version(json_string_at(package, "version") ?: "");
}

static void await_or_kill(pid_t child)
{
    AUTO_CLOSE int fd = (int)syscall(SYS_pidfd_open, child, 0);
    struct pollfd ended = {.fd = fd, .events = POLLIN};

    if (fd >= 0 && poll(&ended, 1, TIMEOUT_MS) == 0)
        kill(-child, SIGKILL);
    process_wait(child);
}

/* Such a script could not answer, but would do all of its work, and outside the sandbox. */
static bool is_script_without_arguments(const char *program)
{
    AUTO_CLOSE int fd = open(program, O_RDONLY | O_CLOEXEC);
    AUTO_FREE char *text = xzalloc(MAX_SCRIPT_SIZE + 1);

    if (fd < 0 || pread_full(fd, text, MAX_SCRIPT_SIZE, 0) < 0 || !starts_with(text, "#!"))
        return false;
    AUTO_FREE char *first_line = xstrndup(text, strcspn(text, "\n"));
    return (ends_with(first_line, "sh") || strstr(first_line, "sh -")) && !strstr(text, "$@") &&
           !strstr(text, "{@") && !strstr(text, "$*") && !strstr(text, "$argv") &&
           !strstr(text, "--version");
}

/* Even for --version, agents write logs and read the config of their working directory. */
static char *ask_program(const char *program)
{
    static const enum user_dir moved[] = {USER_CONFIG, USER_CACHE, USER_DATA, USER_STATE};
    AUTO_TMPDIR struct tmpdir scratch = {0};
    AUTO_CLOSE int output = memory_file(NULL, 0);
    AUTO_OWNED struct strvec env = {0};
    AUTO_BUF struct buf text = {0};

    if (is_script_without_arguments(program) || output < 0 || tmpdir_open(&scratch) < 0)
        return NULL;
    vec_push(&env, xasprintf("PATH=%s", env_get("PATH") ?: "/usr/bin:/bin"));
    vec_push(&env, xasprintf("HOME=%s", env_get("HOME") ?: scratch.dir));
    vec_push(&env, xasprintf("TMPDIR=%s", scratch.dir));
    for (size_t i = 0; i < LENGTH(moved); i++)
        vec_push(&env, xasprintf("%s=%s", user_dir_variable(moved[i]), scratch.dir));
    pid_t child = process_start(&(struct spawn_options){.argv = WORDS(program, "--version"),
                                                        .env = WORDS_OF(&env),
                                                        .dir = scratch.dir,
                                                        .fds = {-1, output, -1},
                                                        .detached = true});
    if (child < 0)
        return NULL;
    await_or_kill(child);
    read_back(output, &text);
    return find_version(text.data ?: "");
}

char *program_version_uncached(const char *program, const char *project)
{
    return project && path_is_within(program, project) ? package_version(program)
                                                       : ask_program(program);
}

static int open_cache(void)
{
    AUTO_FREE char *state = gym_state_dir();
    AUTO_FREE char *dir = state ? path_join(state, "versions") : NULL;

    return dir && make_dirs(dir, 0700) == 0 ? open(dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
}

/* The cache has a file for each program's path, with its stat data and then its version. */
char *program_version(const char *program, const char *project)
{
    AUTO_BUF struct buf cached = {0};
    struct stat st;

    if (project && path_is_within(program, project))
        return package_version(program);
    if (stat(program, &st) < 0)
        return NULL;
    AUTO_CLOSE int dir_fd = open_cache();
    AUTO_FREE char *name = xasprintf("%016" PRIx64, hash_string(program));
    AUTO_FREE char *stamp =
        xasprintf("%ju %jd %jd %ld ", (uintmax_t)st.st_ino, (intmax_t)st.st_size,
                  (intmax_t)st.st_ctim.tv_sec, st.st_ctim.tv_nsec);
    if (read_file(dir_fd, name, MAX_CACHE_SIZE, &cached) == 0 && cached.data &&
        starts_with(cached.data, stamp))
        return find_version(cached.data + strlen(stamp));
    char *version = ask_program(program);
    AUTO_FREE char *line = xasprintf("%s%s\n", stamp, version ?: "");
    if (version && dir_fd >= 0)
        replace_file(dir_fd, name, line, strlen(line), false);
    return version;
}

int version_major(const char *version)
{
    return version ? (int)(strtol(version, NULL, 10) % 1000) : -1;
}
