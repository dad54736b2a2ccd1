/* Follows each kind of script to its end, and makes up for a connection that breaks on the way. */
#include "lib/alloc.h"
#include "lib/clock.h"
#include "lib/log.h"
#include "run/remote/server/script_run_internal.h"
#include "run/remote/server/spare_shells.h"
#include "run/remote/server/threads.h"

#include <signal.h>

enum {
    RECOVERY_PAUSE_MS = 250,
    MAX_OUTAGE_MS = 60 * 1000,
};

static const char *title(const struct script_run *run)
{
    return run->sandbox->handle.cloud->title;
}

static int fail_for_lost_end(struct script_run *run)
{
    AUTO(script_streams_clear) struct buf output[STREAMS] = {0};
    AUTO_FREE char *text = wrapper_status_script(&run->wrapper);
    int r = script_call(run->sandbox, text, &output);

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
    int r = script_call(run->sandbox, text, NULL);

    return r < 0 ? r : 0;
}

/* A command may have run for long, so it is not given up over a short outage. */
static int read_spools(struct script_run *run, struct buf (*output)[STREAMS])
{
    AUTO_FREE char *text = wrapper_recovery_script(&run->wrapper);

    for (int64_t deadline = monotonic_ms() + MAX_OUTAGE_MS;; sleep(1)) {
        struct log_capture capture;
        log_capture_begin(&capture);
        int r = script_call(run->sandbox, text, output);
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
        AUTO(script_streams_clear) struct buf output[STREAMS] = {0};
        int r = read_spools(run, &output);
        if (r < 0)
            return r;
        /* The command itself may have removed its files. */
        if (r == RECOVERY_NEVER_RAN && !run->has_begun)
            return -EAGAIN;
        for (size_t i = 0; i < STREAMS; i++)
            script_take_output(run, i, output[i].data, output[i].length);
        if (script_has_all_output(run))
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
        int r = script_send_to_spare(run);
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

    while ((r = script_read_output(run, shell)) == -ECONNRESET || r == -ESRCH) {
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
    int r = script_call(run->sandbox, store, NULL);

    if (r > 0)
        return fail(-ENOSPC,
                    "the disk of the sandbox at %s is too full to open a terminal; make "
                    "room with `gym run -- COMMAND </dev/null`",
                    title(run));
    r = r ?: shell_open_terminal(run->sandbox, command, run->size, &terminal);
    if (r < 0)
        return r;
    AUTO(shared_shell_release) struct shared_shell *shell = shared_shell_new(terminal);
    script_set_shell(run, shell);
    r = read_terminal(run, terminal);
    shared_shell_drain(shell, false);
    return r;
}

static int follow_repeatable(struct script_run *run)
{
    int r = script_send_to_spare(run);

    return r == -ECONNRESET ? kill_script(run) ?: -EAGAIN : r ?: run->wrapper.status;
}

int script_run_follow(struct script_run *run)
{
    int r = run->kind == WRAPPER_REPEATABLE ? follow_repeatable(run)
            : run->kind == WRAPPER_COMMAND  ? follow_command(run)
                                            : follow_terminal(run);

    script_finish(run);
    if (r == -ESTALE && run->has_begun && run->kind != WRAPPER_REPEATABLE)
        return fail(-EIO,
                    "the sandbox at %s has expired while the command ran. The command is not run "
                    "again, and the next one gets a new sandbox",
                    title(run));
    return r;
}
