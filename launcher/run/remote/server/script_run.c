#include "run/remote/server/script_run_internal.h"

#include "lib/alloc.h"
#include "lib/log.h"
#include "run/remote/server/shared_shell.h"
#include "run/remote/server/spare_shells.h"
#include "run/remote/server/threads.h"

#include <signal.h>

enum {
    /* Of a script of gym's own. A spool is smaller. */
    MAX_COLLECTED = 128 << 20,
};

/* The tokens of commands whose files the next command removes. */
static struct {
    pthread_mutex_t lock;
    struct buf tokens;
} finished = {.lock = PTHREAD_MUTEX_INITIALIZER};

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

bool script_has_all_output(const struct script_run *run)
{
    const struct stream_state *streams = run->wrapper.streams;

    return (streams[0].has_ended || run->is_closed[0]) &&
           (streams[1].has_ended || run->is_closed[1] || run->kind == WRAPPER_TERMINAL);
}

void script_take_output(struct script_run *run, size_t stream, const char *bytes, size_t length)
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

void script_set_shell(struct script_run *run, struct shared_shell *shell)
{
    HOLD(&run->lock);
    shared_shell_release(&run->shell);
    run->shell = shared_shell_share(shell);
    pthread_cond_broadcast(&run->changed);
}

int script_read_output(struct script_run *run, struct cloud_shell *shell)
{
    while (!script_has_all_output(run)) {
        struct shell_event event;
        int r = shell->sandbox->cloud->read(shell, &event);
        if (r == -ECANCELED)
            return r;
        if (r < 0 || event.kind == SHELL_ENDED)
            return r < 0 ? -ECONNRESET : -ESRCH;
        script_take_output(run, event.kind, event.bytes, event.length);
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
    script_set_shell(run, shell);
    r = r < 0 ? -ECONNRESET : script_read_output(run, shell->shell);
    r = r == -ESRCH ? -ECONNRESET : r;
    free(log_capture_end(&capture));
    if (r == -ECONNRESET)
        spares_drop();
    shared_shell_drain(shell, r == -ECONNRESET && run->kind == WRAPPER_COMMAND);
    return r;
}

int script_send_to_spare(struct script_run *run)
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

void script_streams_clear(struct buf (*output)[STREAMS])
{
    for (size_t i = 0; i < STREAMS; i++)
        buf_clear(&(*output)[i]);
}

int script_call(struct remote_sandbox *sandbox, const char *text, struct buf (*output)[STREAMS])
{
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
        AUTO_SCRIPT_RUN struct script_run run = {sandbox, text, .on_output = collect,
                                                 .context = output};
        script_run_init(&run);
        if (output)
            script_streams_clear(output);
        int r = script_send_to_spare(&run);
        if (r != -ECONNRESET)
            return r ?: run.wrapper.status;
    }
    return fail(-EIO, "the connection to %s keeps breaking; check the network",
                sandbox->handle.cloud->title);
}

void script_finish(struct script_run *run)
{
    pthread_mutex_lock(&run->lock);
    run->has_ended = true;
    pthread_cond_broadcast(&run->changed);
    pthread_mutex_unlock(&run->lock);
    HOLD(&finished.lock);
    if (run->kind != WRAPPER_REPEATABLE && script_has_all_output(run))
        buf_printf(&finished.tokens, " %s", run->wrapper.token);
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
                                    .pid = script_has_all_output(run) ? 0 : run->wrapper.pid};
    return wrapper_signal_script(&target, signal);
}

int script_run_signal(struct script_run *run, int signal)
{
    AUTO_FREE char *text = signal_script(run, signal);
    int r = script_call(run->sandbox, text, NULL);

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
        script_call(run->sandbox, text, NULL);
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

    script_call(sandbox, text, NULL);
}
