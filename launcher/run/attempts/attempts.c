/* Running the attempts: a worker process for each, and only so many at once. */
#include "run/attempts/attempts.h"

#include "lib/clock.h"
#include "lib/log.h"
#include "lib/process.h"
#include "lib/signals.h"

#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

enum {
    REDRAW_MS = 200
};

static int share_progress(struct attempt *attempt)
{
    struct attempt_progress *progress =
        mmap(NULL, sizeof *progress, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

    if (progress == MAP_FAILED)
        return fail_errno(negative_errno(), "cannot start the attempts");
    progress->run.status = progress->check.status = NO_STATUS;
    attempt->progress = progress;
    return 0;
}

/* A worker leaves the terminal's session, so that Ctrl-C reaches it once, through us. */
static void start_worker(const struct attempts *attempts, struct attempt *attempt)
{
    pid_t parent = getpid();

    attempt->progress->state = ATTEMPT_RUNNING;
    attempt->progress->run.began_ms = monotonic_ms();
    fflush(NULL);
    attempt->worker = fork();
    if (attempt->worker == 0) {
        process_detach_helper("gym-attempt");
        if (prctl(PR_SET_PDEATHSIG, SIGTERM) < 0 || getppid() != parent)
            _exit(STATUS_FAILED);
        attempt_work(attempts, attempt);
    }
    if (attempt->worker < 0)
        log_with_cause(negative_errno(), "cannot start %s", attempt->session->name);
}

/* A worker that was killed, or never started, has left its step unfinished. */
static void note_end(struct attempt *attempt)
{
    struct attempt_progress *progress = attempt->progress;
    struct attempt_step *step =
        progress->state == ATTEMPT_CHECKING ? &progress->check : &progress->run;

    if (step->status == NO_STATUS) {
        step->status = STATUS_FAILED;
        step->ended_ms = monotonic_ms();
    }
    progress->state = ATTEMPT_ENDED;
    attempt->worker = 0;
}

/* Returns how many are still at work. */
static size_t reap_workers(const struct attempts *attempts)
{
    size_t working = 0;

    VEC_EACH (struct attempt *, attempt, &attempts->all) {
        if (attempt->worker < 0 ||
            (attempt->worker && waitpid(attempt->worker, NULL, WNOHANG) != 0))
            note_end(attempt);
        working += attempt->worker != 0;
    }
    return working;
}

static void stop_workers(struct attempts *attempts, int signal)
{
    attempts->stop_signal = signal;
    VEC_EACH (const struct attempt *, attempt, &attempts->all) {
        if (attempt->worker > 0)
            kill(attempt->worker, SIGTERM);
    }
}

/* Blocks and returns the signals that attempts_run() waits for. */
static sigset_t block_signals(void)
{
    static const int stops[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT};
    sigset_t signals = SIGNAL_SET(SIGCHLD, SIGPIPE);

    for (size_t i = 0; i < LENGTH(stops); i++) {
        if (!signal_is_ignored(stops[i]))
            sigaddset(&signals, stops[i]);
    }
    sigprocmask(SIG_BLOCK, &signals, NULL);
    return signals;
}

int attempts_run(struct attempts *attempts)
{
    const sigset_t signals = block_signals();
    struct timespec patience = {0};
    size_t started = 0;

    VEC_EACH (struct attempt *, attempt, &attempts->all) {
        int r = share_progress(attempt);
        if (r < 0)
            return r;
    }
    for (size_t working = 1; working > 0; patience.tv_nsec = REDRAW_MS * MILLISECOND) {
        int signal = sigtimedwait(&signals, NULL, &patience);
        if (signal > 0 && signal != SIGCHLD && signal != SIGPIPE)
            stop_workers(attempts, signal);
        working = reap_workers(attempts);
        for (; !attempts->stop_signal && working < attempts->jobs && started < attempts->all.count;
             working++)
            start_worker(attempts, attempts->all.items[started++]);
        attempts_show_progress(attempts);
    }
    attempts_erase_progress(attempts);
    return 0;
}

bool attempt_has_passed(const struct attempts *attempts, const struct attempt *attempt)
{
    const struct attempt_progress *progress = attempt->progress;

    return progress->run.status == 0 && !progress->run.was_stopped &&
           (!attempts->check || (progress->check.status == 0 && !progress->check.was_stopped));
}

void attempts_clear(struct attempts *attempts)
{
    VEC_EACH (struct attempt *, attempt, &attempts->all) {
        vec_free_items(&attempt->words);
        session_release(&attempt->session);
        if (attempt->progress)
            munmap(attempt->progress, sizeof *attempt->progress);
    }
    vec_free_items(&attempts->all);
    vec_clear(&attempts->settings);
}
