#include "review/export/sync_autocommit.h"

#include "lib/alloc.h"
#include "lib/log.h"
#include "lib/process.h"
#include "lib/signals.h"
#include "lib/str.h"
#include "review/changes/vcs/unsaved_work.h"
#include "review/export/export.h"
#include "session/control_client.h"
#include "session/event_log.h"

#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/wait.h>

/* These are counted in ticks of a second. */
enum {
    QUIET_TICKS = 2,
    LONGEST_WAIT = 60, /* for quiet: a server's log may never stop growing */
    FIRST_RETRY = 4,
    LONGEST_RETRY = 300,
};

/* The state of the autocommit process. */
struct autocommit_loop {
    struct session *session;
    struct session *gitdir_session;
    bool unconfined;
    uint64_t writes;
    unsigned quiet;   /* ticks since the last write */
    unsigned waited;  /* ticks since an autocommit fell due; 0 if none is */
    unsigned backoff; /* ticks to wait after a failure */
    char *last_error;
};

/* Exports the session, and sets `error` to what would have been logged. */
static int export_silently(struct session *session, const struct export_request *request,
                           struct branch_summary *summary, char **error)
{
    AUTO_FREE char *prefix = xasprintf("%s: ", program_invocation_short_name);
    struct log_capture capture;

    log_capture_begin(&capture);
    int r = export_branches(session, request, summary);
    AUTO_FREE char *messages = log_capture_end(&capture);
    const char *text = messages + (starts_with(messages, prefix) ? strlen(prefix) : 0);
    *error = xstrndup(text, strlen(text) - ends_with(text, "\n"));
    return r;
}

static void log_failure(const struct session *session, const char *error)
{
    AUTO_JSON json_t *fields = allocated(json_object());

    json_set_text(fields, "reason", error);
    event_log_add(session, "sync_failed", fields);
}

static void commit_view(struct autocommit_loop *loop)
{
    const struct export_request request = {EXPORT_AUTOCOMMIT, .unconfined = loop->unconfined};
    AUTO_BRANCH_SUMMARY struct branch_summary summary = {0};
    AUTO_FREE char *error = NULL;
    bool failed = export_silently(loop->session, &request, &summary, &error) < 0;

    loop->waited = failed;
    loop->backoff = failed ? MIN(MAX(2 * loop->backoff, FIRST_RETRY), LONGEST_RETRY) : 0;
    if (failed && !(loop->last_error && strcmp(loop->last_error, error) == 0))
        log_failure(loop->session, error);
    free(loop->last_error);
    loop->last_error = failed ? TAKE_PTR(error) : NULL;
}

static void tick(struct autocommit_loop *loop)
{
    if (!loop->gitdir_session)
        gitdir_session_open(loop->session, &loop->gitdir_session);
    uint64_t writes =
        control_count_writes(loop->session) + control_count_writes(loop->gitdir_session);
    bool was_written = writes != loop->writes;

    loop->writes = writes;
    loop->quiet = was_written ? 0 : loop->quiet + 1;
    if (was_written)
        loop->backoff = MIN(loop->backoff, FIRST_RETRY);
    if (was_written || loop->waited > 0)
        loop->waited++;
    if (loop->waited > loop->backoff && (loop->quiet >= QUIET_TICKS || loop->waited > LONGEST_WAIT))
        commit_view(loop);
}

int autocommit_start(struct session *session, bool unconfined, struct autocommit *autocommit)
{
    pid_t gym = getpid();
    int r = export_check(session, unconfined);

    if (r < 0)
        return fail(r, "--sync cannot work until that is put right");
    pid_t pid = checked(fork());
    /* The process runs until SIGTERM comes, from autocommit_stop() or with gym's death. */
    if (pid == 0) {
        struct autocommit_loop loop = {.unconfined = unconfined};
        process_detach_helper("gym-sync");
        prctl(PR_SET_PDEATHSIG, (unsigned long)SIGTERM);
        process_release_streams();
        /* gym's descriptors would keep the session locked. */
        closefrom(STDERR_FILENO + 1);
        bool is_open = session_open(session->dir, &loop.session) == 0;
        while (is_open && sleep_unless_stopped(gym))
            tick(&loop);
        _exit(EXIT_SUCCESS);
    }
    if (pid < 0)
        return fail_errno(pid, "cannot start a process for --sync");
    *autocommit = (struct autocommit){session, pid, unconfined};
    return 0;
}

/* The process has left the terminal, so Ctrl-C is passed on, in case its git hangs. */
void autocommit_stop(const struct autocommit *autocommit)
{
    sigset_t signals = SIGNAL_SET(SIGCHLD, SIGINT);

    kill(autocommit->pid, SIGTERM);
    while (waitpid(autocommit->pid, NULL, WNOHANG) == 0) {
        if (sigwaitinfo(&signals, NULL) == SIGINT)
            kill(-autocommit->pid, SIGINT);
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

static int has_unexported_work(struct session *session, const struct branch_summary *summary)
{
    AUTO_REVIEW struct review review = {0};
    int r = review_quick(session, &review);

    if (r < 0)
        return r;
    for (size_t i = BRANCH_INSEPARABLE; i < BRANCH_LISTS; i++) {
        VEC_EACH (const char *, path, &summary->paths[i]) {
            if (i == BRANCH_BRANCHLESS || change_find(&review.changes, path))
                return 1;
        }
    }
    return review.pending_refs.count > 0;
}

int autocommit_finish(const struct autocommit *autocommit, bool quiet)
{
    struct session *session = autocommit->session;
    const struct export_request request = {EXPORT_LAST_AUTOCOMMIT,
                                           .unconfined = autocommit->unconfined};
    AUTO_BRANCH_SUMMARY struct branch_summary summary = {0};
    AUTO_FREE char *error = NULL;
    AUTO_FREE char *flag = session_flag(session);
    int r = export_silently(session, &request, &summary, &error);

    if (!quiet)
        branch_summary_print(stderr, &summary);
    if (r == 0) {
        warn_of_earlier_failures(session);
        return has_unexported_work(session, &summary);
    }
    log_failure(session, error);
    return fail(r, "--sync failed: %s\nThe session keeps its work, and `gym branch %s` tries again",
                error, flag);
}
