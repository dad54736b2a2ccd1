/* One attempt: its run, its check, and counting its changes. */
#include "lib/alloc.h"
#include "lib/clock.h"
#include "lib/dir.h"
#include "lib/env.h"
#include "lib/file.h"
#include "lib/log.h"
#include "lib/path.h"
#include "lib/process.h"
#include "lib/signals.h"
#include "review/changes/select.h"
#include "review/history/history.h"
#include "run/attempts/attempts.h"
#include "run/sandbox/running_commands.h"
#include "session/attempt.h"

#include <ctype.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

enum {
    /* No quota bounds what a command prints, so its file starts anew at this size. */
    MAX_OUTPUT_SIZE = 16 << 20,
    CHUNK_SIZE = 64 << 10,
};

struct attempt_worker {
    const struct attempt *attempt;
    int signals;
    int output; /* the file of the present step; it is standard error too */
    bool is_stopped;
    struct buf line; /* the start of the line that is being printed */
};

static void note_last_line(struct attempt_worker *worker, const char *bytes, size_t length)
{
    struct buf *line = &worker->line;

    for (size_t i = 0; i < length; i++) {
        if (bytes[i] != '\n' && bytes[i] != '\r') {
            if (line->length < MAX_LAST_LINE &&
                (line->length > 0 || !isspace((unsigned char)bytes[i])))
                buf_add_char(line, bytes[i]);
        } else if (line->length > 0) {
            memcpy(worker->attempt->progress->last_line, line->data, line->length + 1);
            line->length = 0;
        }
    }
}

/* Returns whether it has read anything. */
static bool copy_output(struct attempt_worker *worker, int from)
{
    char chunk[CHUNK_SIZE];
    ssize_t length = read(from, chunk, sizeof chunk);

    if (length <= 0)
        return false;
    if (lseek(worker->output, 0, SEEK_END) >= MAX_OUTPUT_SIZE && ftruncate(worker->output, 0) == 0)
        dprintf(worker->output, "[gym has dropped the output before this]\n");
    write_all(worker->output, chunk, (size_t)length);
    note_last_line(worker, chunk, (size_t)length);
    return true;
}

/* Returns whether a stop is asked for now. */
static bool read_signals(struct attempt_worker *worker)
{
    struct signalfd_siginfo info;
    bool is_asked = false;

    while (read(worker->signals, &info, sizeof info) == sizeof info)
        is_asked |= info.ssi_signo == SIGTERM;
    worker->is_stopped |= is_asked;
    return is_asked;
}

/* A daemon that serves on for a command that has joined keeps the pipe open, so gym is waited for.
 */
static int follow(struct attempt_worker *worker, pid_t gym, int pipe_fd)
{
    struct pollfd polled[] = {{worker->signals, POLLIN, 0}, {pipe_fd, POLLIN, 0}};
    int status = 0;

    while (waitpid(gym, &status, WNOHANG) == 0) {
        if (poll(polled, LENGTH(polled), -1) < 0)
            continue;
        if (polled[1].revents && !copy_output(worker, pipe_fd))
            polled[1].fd = -1;
        if (polled[0].revents && read_signals(worker))
            kill(gym, STOP_SIGNAL);
    }
    fcntl(pipe_fd, F_SETFL, O_NONBLOCK);
    while (copy_output(worker, pipe_fd))
        continue;
    return shell_status(status);
}

/* Runs `gym run` in the session, and returns its exit status. */
static int run_gym(struct attempt_worker *worker, const struct session *session,
                   const struct strvec *words)
{
    AUTO_OWNED struct strvec argv = {0};
    AUTO_FREE char *program = NULL;
    int ends[2];

    if (program_own(&program) < 0)
        return STATUS_FAILED;
    if (pipe2(ends, O_CLOEXEC) < 0)
        return fail_status(STATUS_FAILED, negative_errno(), "cannot start %s", program);
    AUTO_CLOSE int from = ends[0];
    AUTO_CLOSE int to = ends[1];
    argv_add(&argv, WORDS(program, "run", "-q", "--existing", "--session-dir", session->dir));
    strvec_push_copies(&argv, words);
    pid_t gym = process_start(&(struct spawn_options){WORDS_OF(&argv), .fds = {-1, to, to}});
    close_fd(&to);
    return gym < 0 ? fail_status(STATUS_FAILED, gym, "cannot start %s", program)
                   : follow(worker, gym, from);
}

/* The check must not commit to a branch, nor take a port from the attempts that still run. */
static int pass_on_options(const struct session *from, const struct session *to)
{
    AUTO_REMEMBERED struct remembered_vec options = {0};
    int r = remembered_read(from, &options);

    for (size_t i = options.count; i-- > 0;) {
        if (remembered_is(options.items[i], "--sync") ||
            remembered_is(options.items[i], "--publish"))
            remembered_drop(&options, options.items[i]);
    }
    return r < 0 || options.count == 0 ? r : remembered_write(to, &options);
}

static int fork_for_check(const struct attempt *attempt, const char *dir, struct session **fork)
{
    AUTO_SESSION struct session *session = NULL;
    int r = session_open(attempt->session->dir, &session)
                ?: history_fork(session, CHECKPOINT_NOW, dir) ?: session_open(dir, fork);

    if (r != 0)
        return r;
    r = attempt_write(*fork, dir, attempt->number);
    return r < 0 ? fail_errno(r, "cannot write to %s", dir) : pass_on_options(session, *fork);
}

/* The fork lies in the attempt's directory, so that no command takes it for a session to review. */
static int run_check(struct attempt_worker *worker, const struct attempts *attempts)
{
    const struct session *session = worker->attempt->session;
    AUTO_FREE char *dir = xasprintf("%s/" CHECK_DIR "/fork", session->dir);
    AUTO_SESSION struct session *fork = NULL;
    AUTO_OWNED struct strvec words = {0};
    int r = fork_for_check(worker->attempt, dir, &fork);

    strvec_push_copies(&words, &attempts->settings);
    argv_add(&words, WORDS("--", "sh", "-c", attempts->check));
    read_signals(worker);
    int status = r != 0 || worker->is_stopped ? STATUS_FAILED : run_gym(worker, fork, &words);
    if (fork)
        remembered_remove(fork);
    remove_tree(session->dir_fd, CHECK_DIR);
    return status;
}

static void begin_step(struct attempt_worker *worker, struct attempt_step *step, const char *name)
{
    close_fd(&worker->output);
    worker->output = open_beneath(worker->attempt->session->dir_fd, name,
                                  O_WRONLY | O_CREAT | O_TRUNC | O_APPEND, 0600);
    if (worker->output >= 0)
        dup2(worker->output, STDERR_FILENO);
    worker->attempt->progress->last_line[0] = '\0';
    step->began_ms = monotonic_ms();
}

static void end_step(struct attempt_worker *worker, struct attempt_step *step, int status)
{
    note_last_line(worker, "\n", 1);
    step->ended_ms = monotonic_ms();
    step->was_stopped = worker->is_stopped;
    step->status = status;
    read_signals(worker);
}

/* Counts what `gym diff --stat` would. The run may have changed the session's settings. */
static void count_changes(const struct attempt *attempt)
{
    AUTO_SESSION struct session *session = NULL;
    AUTO_REVIEW struct review review = {0};

    if (session_open(attempt->session->dir, &session) < 0 || review_full(session, &review) < 0)
        return;
    select_for_diff(&review, &(struct change_filter){.sensitive = true});
    attempt->progress->is_counted = diff_count(&review, &attempt->progress->totals) == 0;
}

void attempt_work(const struct attempts *attempts, const struct attempt *attempt)
{
    const sigset_t signals = SIGNAL_SET(SIGTERM, SIGCHLD);
    struct attempt_progress *progress = attempt->progress;
    struct attempt_worker worker = {attempt, signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK),
                                    .output = -1};

    process_release_streams();
    if (worker.signals < 0)
        _exit(STATUS_FAILED);
    begin_step(&worker, &progress->run, ATTEMPT_OUTPUT_NAME);
    end_step(&worker, &progress->run, run_gym(&worker, attempt->session, &attempt->words));
    count_changes(attempt);
    read_signals(&worker);
    if (attempts->check && !worker.is_stopped) {
        begin_step(&worker, &progress->check, CHECK_OUTPUT_NAME);
        progress->state = ATTEMPT_CHECKING;
        end_step(&worker, &progress->check, run_check(&worker, attempts));
    }
    _exit(EXIT_SUCCESS);
}
