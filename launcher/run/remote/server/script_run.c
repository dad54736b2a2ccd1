#include "run/remote/server/script_run.h"

#include "lib/alloc.h"
#include "lib/clock.h"
#include "lib/log.h"
#include "lib/units.h"
#include "run/remote/server/shared_shell.h"
#include "run/remote/server/spare_shells.h"
#include "run/remote/server/threads.h"

#include <signal.h>

enum {
    ATTEMPTS = 3,
    RECOVERY_PAUSE_MS = 250,
    MAX_OUTAGE_MS = 60 * 1000,
    /* Of a script of gym's own. A spool is smaller. */
    MAX_COLLECTED = 128 << 20,
};

/* The tokens of commands whose files the next command removes. */
static struct {
    pthread_mutex_t lock;
    struct buf tokens;
} finished = {.lock = PTHREAD_MUTEX_INITIALIZER};

static const char *title(const struct script_run *run)
{
    return run->sandbox->handle.cloud->title;
}

void script_run_init(struct script_run *run)
{
    pthread_mutex_init(&run->lock, NULL);
    pthread_cond_init(&run->changed, NULL);
    wrapper_init(&run->wrapper);
}

void script_run_clear(struct script_run *run)
{
    shared_shell_release(&run->shell);
    wrapper_clear(&run->wrapper);
    pthread_cond_destroy(&run->changed);
    pthread_mutex_destroy(&run->lock);
}

static bool has_all_output(const struct script_run *run)
{
    const struct stream_state *streams = run->wrapper.streams;

    return (streams[0].has_ended || run->is_closed[0]) &&
           (streams[1].has_ended || run->is_closed[1] || run->kind == WRAPPER_TERMINAL);
}

static void take_output(struct script_run *run, size_t stream, const char *bytes, size_t length)
{
    AUTO_BUF struct buf own = {0};

    pthread_mutex_lock(&run->lock);
    wrapper_read(&run->wrapper, stream, bytes, length, &own);
    run->has_begun = run->wrapper.streams[0].has_begun;
    pthread_cond_broadcast(&run->changed);
    pthread_mutex_unlock(&run->lock);
    if (own.length > 0)
        run->on_output(run->context, stream, &own);
}

static void set_shell(struct script_run *run, struct shared_shell *shell)
{
    HOLD(&run->lock);
    shared_shell_release(&run->shell);
    run->shell = shared_shell_share(shell);
    pthread_cond_broadcast(&run->changed);
}

/* Returns 0 once all output has come. Short of that, -ESRCH if the shell has ended. */
static int read_output(struct script_run *run, struct cloud_shell *shell)
{
    while (!has_all_output(run)) {
        struct shell_event event;
        int r = shell->sandbox->cloud->read(shell, &event);
        if (r == -ECANCELED)
            return r;
        if (r < 0 || event.kind == SHELL_ENDED)
            return r < 0 ? -ECONNRESET : -ESRCH;
        take_output(run, event.kind, event.bytes, event.length);
    }
    return 0;
}

static char *take_finished(const struct script_run *run)
{
    HOLD(&finished.lock);
    return run->kind == WRAPPER_COMMAND ? buf_take(&finished.tokens) : xstrdup("");
}

/* What goes wrong on the way is told only if it cannot be made up for. */
static int send_and_read(struct script_run *run, struct shared_shell *shell)
{
    AUTO_FREE char *old = take_finished(run);
    AUTO_FREE char *text = wrapper_text(&run->wrapper, run->kind, run->text, run->has_input, old);
    struct log_capture capture;

    log_capture_begin(&capture);
    int r = run->sandbox->handle.cloud->write(shell->shell, text, strlen(text));
    set_shell(run, shell);
    r = r < 0 ? -ECONNRESET : read_output(run, shell->shell);
    r = r == -ESRCH ? -ECONNRESET : r;
    free(log_capture_end(&capture));
    if (r == -ECONNRESET)
        spares_drop();
    shared_shell_drain(shell, r == -ECONNRESET && run->kind == WRAPPER_COMMAND);
    return r;
}

static int send_to_spare(struct script_run *run)
{
    struct cloud_shell *spare;
    int r = spares_take(run->sandbox, &spare);

    if (r < 0)
        return r;
    AUTO(shared_shell_release) struct shared_shell *shell = shared_shell_new(spare);
    return send_and_read(run, shell);
}

static void collect(void *context, size_t stream, const struct buf *bytes)
{
    struct buf *output = context;

    if (output && output[stream].length < MAX_COLLECTED)
        buf_add(&output[stream], bytes->data, bytes->length);
}

static void streams_clear(struct buf (*output)[STREAMS])
{
    for (size_t i = 0; i < STREAMS; i++)
        buf_clear(&(*output)[i]);
}

/* Runs a repeatable script of gym's own. `output` may be NULL. */
static int call(struct remote_sandbox *sandbox, const char *text, struct buf (*output)[STREAMS])
{
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
        AUTO_SCRIPT_RUN struct script_run run = {sandbox, text, .on_output = collect,
                                                 .context = output};
        script_run_init(&run);
        if (output)
            streams_clear(output);
        int r = send_to_spare(&run);
        if (r != -ECONNRESET)
            return r ?: run.wrapper.status;
    }
    return fail(-EIO, "the connection to %s keeps breaking; check the network",
                sandbox->handle.cloud->title);
}

static int fail_for_lost_end(struct script_run *run)
{
    AUTO(streams_clear) struct buf output[STREAMS] = {0};
    AUTO_FREE char *text = wrapper_status_script(&run->wrapper);
    int r = call(run->sandbox, text, &output);

    if (r < 0)
        return r;
    if (output[0].length == 0)
        return fail(-EIO, "the command was cut off at %s, and is not run again", title(run));
    int status = (int)(strtoul(output[0].data, NULL, 10) & 0xff);
    if (run->kind == WRAPPER_TERMINAL)
        return status;
    return fail(-EIO,
                "the connection to %s broke, and the rest of the command's output is lost. The "
                "command ran to its end, with the status %d",
                title(run), status);
}

int script_run_fail_for_input(const struct script_run *run)
{
    return fail(-EIO, "some of the command's input may not have reached %s, so it was stopped",
                title(run));
}

static int kill_script(const struct script_run *run)
{
    AUTO_FREE char *text = wrapper_signal_script(&run->wrapper, SIGKILL);
    int r = call(run->sandbox, text, NULL);

    return r < 0 ? r : 0;
}

/* A command may have run for long, so it is not given up over a short outage. */
static int read_spools(struct script_run *run, struct buf (*output)[STREAMS])
{
    AUTO_FREE char *text = wrapper_recovery_script(&run->wrapper);

    for (int64_t deadline = monotonic_ms() + MAX_OUTAGE_MS;; sleep(1)) {
        struct log_capture capture;
        log_capture_begin(&capture);
        int r = call(run->sandbox, text, output);
        AUTO_FREE char *messages = log_capture_end(&capture);
        if (r >= 0 || r == -ESTALE)
            return r;
        if (monotonic_ms() > deadline || (r != -EIO && r != -ECONNRESET && r != -ETIMEDOUT)) {
            log_forward(messages);
            return fail(r, "the command may have run, or still be running at %s", title(run));
        }
    }
}

/* Follows the spools in place of the streams. -EAGAIN if the command has never begun. */
static int recover(struct script_run *run)
{
    for (;; usleep(RECOVERY_PAUSE_MS * 1000)) {
        AUTO(streams_clear) struct buf output[STREAMS] = {0};
        int r = read_spools(run, &output);
        if (r < 0)
            return r;
        /* The command itself may have removed its files. */
        if (r == RECOVERY_NEVER_RAN && !run->has_begun)
            return -EAGAIN;
        for (size_t i = 0; i < STREAMS; i++)
            take_output(run, i, output[i].data, output[i].length);
        if (has_all_output(run))
            return run->wrapper.status;
        if (r != RECOVERY_RUNS)
            return fail_for_lost_end(run);
        if (run->has_input && run->shell->has_lost_input)
            return kill_script(run) ?: script_run_fail_for_input(run);
    }
}

static int follow_command(struct script_run *run)
{
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
        int r = send_to_spare(run);
        r = r == -ECONNRESET ? recover(run) : r ?: run->wrapper.status;
        if (r != -EAGAIN)
            return r;
        HOLD(&run->lock);
        wrapper_clear(&run->wrapper);
        wrapper_init(&run->wrapper);
    }
    return fail(-EIO, "the connection to %s keeps breaking, so the command was not run",
                title(run));
}

static int read_terminal(struct script_run *run, struct cloud_shell *shell)
{
    int r;

    while ((r = read_output(run, shell)) == -ECONNRESET || r == -ESRCH) {
        if (r == -ESRCH || shell->sandbox->cloud->reattach(shell) < 0)
            return fail_for_lost_end(run);
    }
    return r ?: run->wrapper.status;
}

static int follow_terminal(struct script_run *run)
{
    AUTO_FREE char *store = wrapper_store_script(&run->wrapper, run->text);
    AUTO_FREE char *command = wrapper_stored_command(&run->wrapper);
    struct cloud_shell *terminal;
    int r = call(run->sandbox, store, NULL);

    if (r > 0)
        return fail(-ENOSPC,
                    "the disk of the sandbox at %s is too full to open a terminal; make "
                    "room with `gym run -- COMMAND </dev/null`",
                    title(run));
    r = r ?: shell_open_terminal(run->sandbox, command, run->size, &terminal);
    if (r < 0)
        return r;
    AUTO(shared_shell_release) struct shared_shell *shell = shared_shell_new(terminal);
    set_shell(run, shell);
    r = read_terminal(run, terminal);
    shared_shell_drain(shell, false);
    return r;
}

static int follow_repeatable(struct script_run *run)
{
    int r = send_to_spare(run);

    return r == -ECONNRESET ? kill_script(run) ?: -EAGAIN : r ?: run->wrapper.status;
}

static void finish(struct script_run *run)
{
    pthread_mutex_lock(&run->lock);
    run->has_ended = true;
    pthread_cond_broadcast(&run->changed);
    pthread_mutex_unlock(&run->lock);
    HOLD(&finished.lock);
    if (run->kind != WRAPPER_REPEATABLE && has_all_output(run))
        buf_printf(&finished.tokens, " %s", run->wrapper.token);
}

int script_run_follow(struct script_run *run)
{
    int r = run->kind == WRAPPER_REPEATABLE ? follow_repeatable(run)
            : run->kind == WRAPPER_COMMAND  ? follow_command(run)
                                            : follow_terminal(run);

    finish(run);
    if (r == -ESTALE && run->has_begun && run->kind != WRAPPER_REPEATABLE)
        return fail(-EIO,
                    "the sandbox at %s has expired while the command ran. The command is not run "
                    "again, and the next one gets a new sandbox",
                    title(run));
    return r;
}

/* The input of a command waits for its marker, as until then it may have to be sent again. */
static struct shared_shell *await_shell(struct script_run *run)
{
    HOLD(&run->lock);
    while (!run->has_ended && !(run->kind == WRAPPER_REPEATABLE ? !!run->shell : run->has_begun))
        pthread_cond_wait(&run->changed, &run->lock);
    return run->has_ended ? NULL : shared_shell_share(run->shell);
}

int script_run_write(struct script_run *run, const struct buf *bytes)
{
    AUTO(shared_shell_release) struct shared_shell *shell = await_shell(run);

    return shell ? shared_shell_write(shell, bytes) : -EPIPE;
}

int script_run_end_input(struct script_run *run)
{
    AUTO(shared_shell_release) struct shared_shell *shell = await_shell(run);

    return shell ? shared_shell_end_input(shell) : -EPIPE;
}

int script_run_resize(struct script_run *run, struct terminal_size size)
{
    AUTO(shared_shell_release) struct shared_shell *shell = await_shell(run);

    return shell ? run->sandbox->handle.cloud->resize(shell->shell, size) : -EPIPE;
}

static char *signal_script(struct script_run *run, int signal)
{
    HOLD(&run->lock);
    while (!run->has_ended && !run->has_begun)
        pthread_cond_wait(&run->changed, &run->lock);
    /* The pid of a wrapper that has ended may be another's by now. */
    struct script_wrapper target = {run->wrapper.token,
                                    .pid = has_all_output(run) ? 0 : run->wrapper.pid};
    return wrapper_signal_script(&target, signal);
}

int script_run_signal(struct script_run *run, int signal)
{
    AUTO_FREE char *text = signal_script(run, signal);
    int r = call(run->sandbox, text, NULL);

    return r < 0 ? r : 0;
}

/* The status needs one stream that stays open, so a signal has to stand in for the last. */
static char *close_script(struct script_run *run, size_t stream)
{
    HOLD(&run->lock);
    const struct stream_state *streams = run->wrapper.streams;

    if (!streams[stream].has_begun || streams[0].has_ended || streams[1].has_ended)
        return NULL;
    if (run->kind != WRAPPER_COMMAND || run->is_closed[!stream])
        return wrapper_signal_script(&run->wrapper, SIGPIPE);
    run->is_closed[stream] = true;
    return wrapper_close_script(&run->wrapper, stream);
}

void script_run_close_output(struct script_run *run, size_t stream)
{
    AUTO_FREE char *text = close_script(run, stream);

    if (text)
        call(run->sandbox, text, NULL);
}

void script_run_cancel(struct script_run *run)
{
    HOLD(&run->lock);
    if (run->shell)
        run->sandbox->handle.cloud->cancel(run->shell->shell);
}

void scripts_kill_all(struct remote_sandbox *sandbox)
{
    AUTO_FREE char *text = wrapper_signal_script(NULL, SIGKILL);

    call(sandbox, text, NULL);
}
