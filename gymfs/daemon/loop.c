/* The daemon's main loop: it reads the kernel's requests, and polls for all other events. */
#include "daemon/operations.h"
#include "daemon/project_watch.h"
#include "daemon/reply.h"
#include "daemon/watchdog.h"
#include "lib/clock.h"
#include "lib/log.h"
#include "lib/signals.h"
#include "overlay/history/overlay_history.h"
#include "session/control_client.h"

#include <fcntl.h>
#include <linux/fuse.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <sys/signalfd.h>

/*
 * A program that works through files sends its next request within microseconds, sooner than we
 * could fall asleep and be woken. So while requests come that fast we poll for the next one.
 */
#define SPIN (50 * MICROSECOND)
/* How long a stream of requests may keep us from everything else. */
#define BURST (250 * MICROSECOND)
/* Writes that have paused for this long get a checkpoint. */
#define QUIET (2 * SECOND)

enum event_source {
    FROM_KERNEL,
    FROM_INOTIFY,
    FROM_WORKERS,
    FROM_NOTIFIER,
    FROM_RAISERS,
    FROM_CLIENTS,
    FROM_SIGNALS,
    SOURCE_COUNT,
};

struct daemon_loop {
    struct daemon *daemon;
    struct pollfd polled[SOURCE_COUNT];
    struct watchdog watchdog;
    struct fuse_buf request;
    int64_t last_reply;
    int64_t next_project_check;
    uint64_t activity; /* the history's, when it was last looked at */
    int64_t quiet_at;  /* 0 if nothing is waiting for a checkpoint */
    bool may_spin;
    bool requests_are_frequent;
    bool is_stopping;
    struct work_item flush;
};

/* Returns whether requests were still coming, or an error. */
static int serve_burst(struct daemon_loop *loop)
{
    struct daemon *daemon = loop->daemon;
    int64_t now = monotonic_ns();

    for (int64_t end = now + BURST; now < end; now = monotonic_ns()) {
        int size = fuse_session_receive_buf(daemon->fuse, &loop->request);
        const struct fuse_in_header *header = loop->request.mem;
        if (size <= 0 || header->opcode != FUSE_GETATTR)
            attr_batch_send(daemon);
        if (size > 0) {
            *loop->watchdog.latest = header->unique;
            loop->requests_are_frequent = now - loop->last_reply < 2 * SPIN;
            request_serve(daemon, loop->request.mem, (size_t)size);
            loop->last_reply = monotonic_ns();
        } else if (size != -EAGAIN && size != -EINTR) {
            return size;
        }
        unpark_after_forgets(daemon, size == -EAGAIN);
        bool has_jobs = daemon->workers.unfinished > 0;
        if (size < 0 && (!loop->may_spin || !loop->requests_are_frequent || has_jobs ||
                         now - loop->last_reply > SPIN))
            return 0;
    }
    return 1;
}

static void flush_mapped_pages(struct work_item *job)
{
    const char *mountpoint =
        CONTAINER_OF(job, struct daemon_loop, flush)->daemon->options.mountpoint;
    AUTO_CLOSE int fd = mountpoint ? open(mountpoint, O_RDONLY | O_CLOEXEC) : -1;

    if (fd >= 0)
        syncfs(fd);
}

static bool is_done(const struct daemon_loop *loop)
{
    const struct daemon *daemon = loop->daemon;

    return fuse_session_exited(daemon->fuse) ||
           (loop->is_stopping && daemon->workers.unfinished + daemon->notifier.unfinished == 0);
}

/* For timeouts, where -1 is none. */
static int sooner(int a_ms, int b_ms)
{
    return a_ms < 0 || (b_ms >= 0 && b_ms < a_ms) ? b_ms : a_ms;
}

static int advance_events(struct daemon *daemon)
{
    int project_ms = project_events_advance(daemon);

    return sooner(project_ms, view_events_advance(daemon));
}

/* Returns the time until a checkpoint is due, or -1. */
static int advance_history(struct daemon_loop *loop, int64_t now)
{
    struct overlay *overlay = loop->daemon->overlay;

    if (history_activity(overlay) != loop->activity) {
        loop->quiet_at = now + QUIET;
    } else if (loop->quiet_at && now >= loop->quiet_at) {
        loop->quiet_at = 0;
        history_take(overlay);
    }
    history_maybe_expire(overlay);
    loop->activity = history_activity(overlay);
    return loop->quiet_at ? (int)((loop->quiet_at - now) / MILLISECOND) + 1 : -1;
}

static void poll_events(struct daemon_loop *loop, bool is_busy)
{
    struct daemon *daemon = loop->daemon;
    int check_ms = watch_needs_checks(daemon) ? PROJECT_CHECK_MS : -1;
    int idle_ms = daemon->parking.for_forgets.count > 0 ? 1 : check_ms;
    int64_t now = monotonic_ns();

    if (!loop->is_stopping && check_ms > 0 && now >= loop->next_project_check) {
        loop->next_project_check = now + PROJECT_CHECK_MS * MILLISECOND;
        watch_check_project(daemon);
    }
    if (!loop->is_stopping)
        idle_ms = sooner(idle_ms, advance_events(daemon));
    idle_ms = sooner(idle_ms, advance_history(loop, now));
    if (poll(loop->polled, SOURCE_COUNT, is_busy ? 0 : idle_ms) <= 0)
        return;
    if (loop->polled[FROM_INOTIFY].revents)
        watch_drain(daemon);
    if (loop->polled[FROM_WORKERS].revents)
        pool_finish(&daemon->workers);
    if (loop->polled[FROM_NOTIFIER].revents)
        pool_finish(&daemon->notifier);
    if (loop->polled[FROM_RAISERS].revents)
        view_events_receive(daemon);
    if (loop->polled[FROM_CLIENTS].revents)
        control_accept(daemon, loop->polled[FROM_CLIENTS].fd);
    if (loop->polled[FROM_SIGNALS].revents) {
        /* Jobs may wait for the kernel, and the kernel for us, so we serve until they end. */
        loop->is_stopping = true;
        loop->polled[FROM_INOTIFY].fd = -1;
        close_fd(&loop->polled[FROM_CLIENTS].fd);
        close_fd(&loop->polled[FROM_SIGNALS].fd);
        loop->flush = (struct work_item){.run = flush_mapped_pages};
        pool_submit(&daemon->workers, &loop->flush);
    }
}

static bool has_several_cpus(void)
{
    cpu_set_t cpus;

    return sched_getaffinity(0, sizeof cpus, &cpus) < 0 || CPU_COUNT(&cpus) > 1;
}

static int start(struct daemon_loop *loop)
{
    struct daemon *daemon = loop->daemon;
    /* Workers are unlimited: one that waits for the kernel may depend on one yet to start. */
    int workers = pool_start(&daemon->workers, SIZE_MAX);
    int notifier = pool_start(&daemon->notifier, 1);
    sigset_t stops = SIGNAL_SET(SIGTERM, SIGINT, SIGHUP);

    watch_start(daemon);
    history_take(daemon->overlay);
    history_set_cause(daemon->overlay, (struct cause){.command = daemon->options.command});
    sigprocmask(SIG_BLOCK, &stops, NULL);
    const int fds[SOURCE_COUNT] = {
        [FROM_KERNEL] = fuse_session_fd(daemon->fuse),
        [FROM_INOTIFY] = daemon->inotify_fd,
        [FROM_WORKERS] = workers < 0 ? workers : daemon->workers.done_fd,
        [FROM_NOTIFIER] = notifier < 0 ? notifier : daemon->notifier.done_fd,
        [FROM_RAISERS] = view_events_start(daemon),
        [FROM_CLIENTS] = control_listen(daemon->overlay->session),
        [FROM_SIGNALS] = checked(signalfd(-1, &stops, SFD_CLOEXEC)),
    };
    int r = checked(fcntl(fds[FROM_KERNEL], F_SETFL, O_NONBLOCK));
    if (r == 0)
        r = watchdog_start(&loop->watchdog, daemon->fuse);
    for (size_t i = 0; i < SOURCE_COUNT; i++) {
        loop->polled[i] = (struct pollfd){.fd = fds[i], .events = POLLIN};
        if (fds[i] < 0 && i != FROM_INOTIFY)
            r = fds[i];
    }
    return r;
}

static void stop(struct daemon_loop *loop)
{
    struct daemon *daemon = loop->daemon;

    history_take(daemon->overlay);
    unlinkat(daemon->overlay->session->dir_fd, CONTROL_NAME, 0);
    close_fd(&loop->polled[FROM_CLIENTS].fd);
    close_fd(&loop->polled[FROM_SIGNALS].fd);
    /* Nobody waits for the parked requests any more, and the kernel's references are void. */
    parking_clear(&daemon->parking);
    pool_stop(&daemon->workers);
    pool_stop(&daemon->notifier);
    view_events_stop(daemon);
    project_events_flush(daemon);
    watchdog_stop(&loop->watchdog);
    watch_stop(daemon);
    listings_drop(daemon, NULL);
    free(loop->request.mem);
}

int daemon_run(struct daemon *daemon)
{
    struct daemon_loop loop = {.daemon = daemon, .may_spin = has_several_cpus()};
    int r = start(&loop);

    while (r >= 0 && !is_done(&loop)) {
        r = serve_burst(&loop);
        attr_batch_send(daemon);
        overlay_maybe_compact(daemon->overlay);
        if (r >= 0 && !is_done(&loop))
            poll_events(&loop, r > 0);
    }
    stop(&loop);
    return r < 0 ? fail_errno(r, "cannot serve session %s", daemon->overlay->session->name) : 0;
}
