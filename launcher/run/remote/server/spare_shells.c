#include "run/remote/server/spare_shells.h"

#include "lib/alloc.h"
#include "lib/clock.h"
#include "lib/log.h"
#include "run/remote/clouds/api.h"
#include "run/remote/server/script_wrapper.h"
#include "run/remote/server/threads.h"

enum {
    SPARES = 3, /* an upload, a command and a fetch */
    MAX_AGE_S = SPARES_REFRESH_S * 3 / 2,
    OPEN_ATTEMPTS = 5,
    OPEN_RETRY_MS = 10 * 1000,
};

struct spare {
    struct cloud_shell *shell;
    time_t opened;
};

DEFINE_VEC(spare_vec, struct spare);

static struct {
    pthread_mutex_t lock;
    struct spare_vec ready; /* the oldest first */
    size_t opening;
} spares = {.lock = PTHREAD_MUTEX_INITIALIZER};

/* This clock also runs while the machine is suspended. */
static time_t seconds_since_boot(void)
{
    struct timespec now;

    clock_gettime(CLOCK_BOOTTIME, &now);
    return now.tv_sec;
}

static void *close_spare(void *argument)
{
    struct cloud_shell *shell = argument;
    const struct cloud *cloud = shell->sandbox->cloud;

    if (!CONTAINER_OF(shell->sandbox, struct remote_sandbox, handle)->is_gone)
        cloud->end_input(shell);
    cloud->close(shell);
    return NULL;
}

static void drop_older_than(time_t age, const struct remote_sandbox *wanted)
{
    time_t now = seconds_since_boot();

    for (size_t i = spares.ready.count; i-- > 0;) {
        struct spare *spare = spares.ready.items[i];
        if (now - spare->opened <= age && wanted && spare->shell->sandbox == &wanted->handle)
            continue;
        vec_remove(&spares.ready, spare);
        thread_start_detached(close_spare, spare->shell);
        free(spare);
    }
}

static void *open_spare(void *argument)
{
    struct cloud_sandbox *handle = argument;
    struct cloud_shell *shell;
    int r = handle->cloud->open(handle, SPARE_COMMAND, NULL, &shell);

    HOLD(&spares.lock);
    spares.opening--;
    if (r == 0)
        vec_push(&spares.ready, NEW(struct spare, shell, seconds_since_boot()));
    return NULL;
}

static void fill(struct remote_sandbox *sandbox)
{
    while (sandbox && spares.ready.count + spares.opening < SPARES &&
           thread_start_detached(open_spare, &sandbox->handle))
        spares.opening++;
}

static struct cloud_shell *take_ready(struct remote_sandbox *sandbox)
{
    HOLD(&spares.lock);
    drop_older_than(MAX_AGE_S, sandbox);
    AUTO_FREE struct spare *spare = vec_at(&spares.ready, 0);

    vec_remove(&spares.ready, spare);
    fill(sandbox);
    return spare ? spare->shell : NULL;
}

/*
 * No shell can run a script twice, so any failure may be tried again. The check also wakes a
 * sandbox that was put to sleep while this machine was.
 */
static int open_shell(struct remote_sandbox *sandbox, const char *command,
                      const struct terminal_size *terminal, struct cloud_shell **shell)
{
    const struct cloud *cloud = sandbox->handle.cloud;
    int64_t deadline = monotonic_ms() + OPEN_RETRY_MS;

    for (int count = 0;; count++) {
        bool is_last = count + 1 == OPEN_ATTEMPTS || (count > 0 && monotonic_ms() > deadline);
        struct log_capture capture;
        log_capture_begin(&capture);
        int r = cloud->open(&sandbox->handle, command, terminal, shell);
        AUTO_FREE char *messages = log_capture_end(&capture);
        if (r == -ENOENT && is_last)
            return fail(-EIO, "the sandbox at %s does not answer; try again", cloud->title);
        if (r < 0 && is_last)
            log_forward(messages);
        if (r == 0 || is_last || (r = remote_sandbox_check(sandbox)) < 0)
            return r;
        if (count > 0)
            cancellation_wait(NULL, backoff_ms(count));
    }
}

int spares_take(struct remote_sandbox *sandbox, struct cloud_shell **shell)
{
    if (sandbox->is_gone)
        return -ESTALE;
    *shell = take_ready(sandbox);
    return *shell ? 0 : open_shell(sandbox, SPARE_COMMAND, NULL, shell);
}

int shell_open_terminal(struct remote_sandbox *sandbox, const char *command,
                        struct terminal_size size, struct cloud_shell **shell)
{
    return open_shell(sandbox, command, &size, shell);
}

void spares_drop(void)
{
    HOLD(&spares.lock);
    drop_older_than(0, NULL);
}

void spares_refresh(void)
{
    struct remote_sandbox *sandbox = remote_sandbox_current();

    HOLD(&spares.lock);
    drop_older_than(MAX_AGE_S - SPARES_REFRESH_S, sandbox);
    fill(sandbox);
}
