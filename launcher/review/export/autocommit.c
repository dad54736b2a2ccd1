#include "review/export/autocommit.h"

#include "lib/alloc.h"
#include "lib/log.h"
#include "lib/process.h"
#include "lib/signals.h"
#include "lib/str.h"
#include "review/changes/review.h"
#include "review/changes/vcs/unsaved_work.h"
#include "review/export/export.h"
#include "session/control_client.h"
#include "session/event_log.h"

#include <signal.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/wait.h>

/* In ticks of a second. */
enum {
    QUIET_TICKS = 2,
    LONGEST_WAIT = 60, /* for quiet: a server's log may never stop growing */
    FIRST_RETRY = 4,
    LONGEST_RETRY = 300,
};

static const char *const WRITING_REQUESTS[] = {
    "setattr", "symlink", "mknod",  "mkdir",     "unlink",  "rmdir",           "rename",
    "link",    "write",   "create", "fallocate", "rename2", "copy_file_range",
};

struct watcher {
    struct session *session;
    struct session *outer;
    bool unconfined;
    uint64_t activity;
    unsigned quiet;   /* ticks since the last write */
    unsigned waited;  /* ticks since an autocommit fell due; 0 if none is */
    unsigned backoff; /* ticks to wait after a failure */
    char *complaint;  /* the last that was logged */
};

static char *without_program_name(const char *text)
{
    AUTO_FREE char *prefix = xasprintf("%s: ", program_invocation_short_name);

    text += starts_with(text, prefix) ? strlen(prefix) : 0;
    return xstrndup(text, strlen(text) - ends_with(text, "\n"));
}

/* Sets `complaint` to what would have gone to standard error. */
static int bring_silently(struct session *session, const struct export_request *request,
                          struct branch_summary *report, char **complaint)
{
    struct log_capture capture;

    log_capture_begin(&capture);
    int r = export_branches(session, request, report);
    AUTO_FREE char *messages = log_capture_end(&capture);
    *complaint = without_program_name(messages);
    return r;
}

static void log_failure(const struct session *session, const char *complaint)
{
    AUTO_JSON json_t *fields = allocated(json_object());

    json_set_text(fields, "reason", complaint);
    event_log_add(session, "sync_failed", fields);
}

static void take_autocommit(struct watcher *watcher)
{
    const struct export_request request = {EXPORT_AUTOCOMMIT, .unconfined = watcher->unconfined};
    AUTO_BRANCH_SUMMARY struct branch_summary report = {0};
    AUTO_FREE char *complaint = NULL;
    bool failed = bring_silently(watcher->session, &request, &report, &complaint) < 0;

    watcher->waited = failed;
    watcher->backoff = failed ? MIN(MAX(2 * watcher->backoff, FIRST_RETRY), LONGEST_RETRY) : 0;
    if (failed && !(watcher->complaint && strcmp(watcher->complaint, complaint) == 0))
        log_failure(watcher->session, complaint);
    free(watcher->complaint);
    watcher->complaint = failed ? TAKE_PTR(complaint) : NULL;
}

/* A number that changes with every write. The daemon counts them anyway. */
static uint64_t activity_of(const struct session *session)
{
    AUTO_JSON json_t *request = allocated(json_pack("{ss}", "op", "status"));
    AUTO_JSON json_t *reply = NULL;
    uint64_t count = 0;

    if (!session || control_call(session, request, &reply) < 0)
        return 0;
    for (size_t i = 0; i < LENGTH(WRITING_REQUESTS); i++)
        count += json_get_count(json_object_get(reply, "requests"), WRITING_REQUESTS[i]);
    return count;
}

static void tick(struct watcher *watcher)
{
    if (!watcher->outer)
        gitdir_session_open(watcher->session, &watcher->outer);
    uint64_t activity = activity_of(watcher->session) + activity_of(watcher->outer);
    bool was_written = activity != watcher->activity;

    watcher->activity = activity;
    watcher->quiet = was_written ? 0 : watcher->quiet + 1;
    if (was_written)
        watcher->backoff = MIN(watcher->backoff, FIRST_RETRY);
    if (was_written || watcher->waited > 0)
        watcher->waited++;
    if (watcher->waited > watcher->backoff &&
        (watcher->quiet >= QUIET_TICKS || watcher->waited > LONGEST_WAIT))
        take_autocommit(watcher);
}

/*
 * With gym's descriptors it would keep the session locked. SIGTERM comes from autocommit_stop(), or
 * with gym's death.
 */
static void leave_gym(void)
{
    process_detach_helper("gym-sync");
    prctl(PR_SET_PDEATHSIG, (unsigned long)SIGTERM);
    process_release_streams();
    closefrom(STDERR_FILENO + 1);
}

static void watch(const char *dir, bool unconfined, pid_t gym)
{
    struct watcher watcher = {.unconfined = unconfined};

    leave_gym();
    if (session_open(dir, &watcher.session) < 0)
        return;
    while (sleep_unless_stopped(gym))
        tick(&watcher);
}

int autocommit_start(struct session *session, bool unconfined, struct autocommit *sync)
{
    pid_t gym = getpid();
    int r = export_check(session, unconfined);

    if (r < 0)
        return fail(r, "--sync cannot work until that is put right");
    pid_t pid = checked(fork());
    if (pid == 0) {
        watch(session->dir, unconfined, gym);
        _exit(EXIT_SUCCESS);
    }
    if (pid < 0)
        return fail_errno(pid, "cannot start a process for --sync");
    *sync = (struct autocommit){session, pid, unconfined};
    return 0;
}

/* The watcher has left the terminal, so Ctrl-C would not reach a git of its that hangs. */
void autocommit_stop(const struct autocommit *sync)
{
    sigset_t news = SIGNAL_SET(SIGCHLD, SIGINT);

    kill(sync->watcher, SIGTERM);
    while (waitpid(sync->watcher, NULL, WNOHANG) == 0) {
        if (sigwaitinfo(&news, NULL) == SIGINT)
            kill(-sync->watcher, SIGINT);
    }
}

static void warn_of_earlier_failures(const struct session *session)
{
    AUTO_JSON json_t *events = event_log_read(session, NULL);
    AUTO_FREE char *reason = NULL;

    for (size_t i = json_array_size(events); !reason && i-- > 0;) {
        const json_t *event = json_array_get(events, i);
        if (event_is(event, "start"))
            return;
        reason = event_is(event, "sync_failed") ? json_get_text(event, "reason") : NULL;
    }
    if (reason)
        log_warning("--sync has caught up, but missed snapshots on the way: %s", reason);
}

static bool has_change(const struct review *review, const struct strvec *paths)
{
    VEC_EACH (const char *, path, paths) {
        if (change_find(&review->changes, path))
            return true;
    }
    return false;
}

static int has_left_work(struct session *session, const struct branch_summary *report)
{
    AUTO_REVIEW struct review review = {0};
    int r = review_quick(session, &review);

    if (r < 0)
        return r;
    return review.pending_refs.count > 0 || report->branchless.count > 0 ||
           has_change(&review, &report->mixed) || has_change(&review, &report->filtered) ||
           has_change(&review, &report->unreadable) || has_change(&review, &report->cut_short);
}

int autocommit_finish(const struct autocommit *sync, bool quiet)
{
    struct session *session = sync->session;
    const struct export_request request = {EXPORT_LAST_AUTOCOMMIT, .unconfined = sync->unconfined};
    AUTO_BRANCH_SUMMARY struct branch_summary report = {0};
    AUTO_FREE char *complaint = NULL;
    AUTO_FREE char *flag = session_flag(session);
    int r = bring_silently(session, &request, &report, &complaint);

    if (!quiet)
        branch_summary_print(stderr, &report);
    if (r == 0) {
        warn_of_earlier_failures(session);
        return has_left_work(session, &report);
    }
    log_failure(session, complaint);
    return fail(r, "--sync failed: %s\nThe session keeps its work, and `gym branch %s` tries again",
                complaint, flag);
}
