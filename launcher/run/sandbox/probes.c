#include "run/sandbox/probes.h"

#include "lib/dir.h"
#include "lib/env.h"
#include "lib/file.h"
#include "lib/path.h"
#include "lib/process.h"
#include "session/remembered.h"
#include "session/remote_record.h"

#include <fcntl.h>
#include <sched.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/wait.h>

enum {
    MAX_MESSAGES_SIZE = 1 << 16
};

/* Bytes that a terminal or a careless relay would change. */
static const char SAMPLE[] = "\0\1\2\3\4\r\n\x1e\x7f\xff";
static const char REMOTE_TRIAL[] =
    "for tool in awk find grep gzip head sed sort stat tail tar tee tr xargs; do command -v $tool "
    ">/dev/null || { echo \"The image lacks $tool.\" >&2; exit 1; }; done; cat up >back";

/* AppArmor lets the namespaces be made, and denies what is done in them. */
int probe_namespaces(void)
{
    pid_t child = fork();

    if (child == 0) {
        bool works = unshare(CLONE_NEWUSER | CLONE_NEWNS) == 0 &&
                     mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) == 0;
        _exit(works ? 0 : errno);
    }
    int status = child < 0 ? negative_errno() : process_wait(child);
    return status > 0 ? -status : status;
}

int probe_fuse(void)
{
    AUTO_CLOSE int fd = checked(open("/dev/fuse", O_RDWR | O_CLOEXEC));

    return fd < 0 ? fd : 0;
}

/* Returns gym's exit status, or a negative errno. */
static int run_in(const char *dir, int dir_fd, char *const *options, bool is_remote)
{
    /* The trial is of the machine, so the user's rules must not make it fail. */
    static const char settings[] = "[sandbox]\npersist = false\n[bash]\nenabled = true\n";
    AUTO_CLOSE int log = openat(dir_fd, "log", O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    AUTO_OWNED struct strvec argv = {0};
    AUTO_FREE char *gym = NULL;

    if (log < 0 || mkdirat(dir_fd, "project", 0700) < 0)
        return negative_errno();
    int r = replace_file(dir_fd, "gym.ini", settings, strlen(settings), false)
                ?: replace_file(dir_fd, "project/up", SAMPLE, sizeof SAMPLE, false);
    if (r < 0)
        return r;
    r = program_own(&gym);
    if (r < 0)
        return r;
    argv_add(&argv, WORDS(gym, "run", "-q", "--only-dir", "-C", "project", "--session-dir",
                          "session", "--config", "gym.ini"));
    argv_add(&argv, (const char *const *)options);
    argv_add(&argv, WORDS("--", "/bin/sh", "-c", is_remote ? REMOTE_TRIAL : ":"));
    return process_call(
        &(struct spawn_options){.argv = WORDS_OF(&argv), .dir = dir, .fds = {-1, -1, log}});
}

static int check_return(int dir_fd, struct buf *messages)
{
    AUTO_BUF struct buf copy = {0};

    if (read_file(dir_fd, "session/upper/back", sizeof SAMPLE, &copy) == 0 &&
        copy.length == sizeof SAMPLE && memcmp(copy.data, SAMPLE, sizeof SAMPLE) == 0)
        return 0;
    buf_add_line(messages, "A file that was sent to the cloud has not come back as it was.");
    return -EIO;
}

/* The trial runs beside the sessions, so that it tries their disk too. */
int probe_run(char *const *options, bool is_remote, struct buf *messages)
{
    AUTO_FREE char *state = user_path(USER_STATE, "");
    AUTO_FREE char *dir = state ? path_join(state, "gym-doctor-XXXXXX") : NULL;
    int r = dir ? make_dirs(state, 0700) : -ENOENT;

    if (r == 0 && !mkdtemp(dir))
        r = negative_errno();
    if (r < 0) {
        buf_printf(messages, "cannot keep sessions in %s (XDG_STATE_HOME moves them): %s",
                   state ? state : "~/.local/state", strerror(-r));
        return r;
    }
    AUTO_CLOSE int dir_fd = checked(open(dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    r = dir_fd < 0 ? dir_fd : run_in(dir, dir_fd, options, is_remote);
    if (r == 0 && is_remote)
        r = check_return(dir_fd, messages);
    read_file(dir_fd, "log", MAX_MESSAGES_SIZE, messages);
    AUTO_FREE char *session_dir = path_join(dir, "session");
    AUTO_SESSION struct session *session = session_open_quietly(session_dir);
    if (session) {
        remembered_remove(session);
        remote_record_abandon(session);
    }
    empty_dir(dir_fd);
    rmdir(dir);
    return r;
}
