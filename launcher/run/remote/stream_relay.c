/* One thread passes input and signals on, so that a reader who is slow cannot hold up Ctrl-C. */
#include "run/remote/stream_relay.h"

#include "lib/alloc.h"
#include "lib/file.h"
#include "lib/log.h"
#include "lib/signals.h"
#include "run/remote/transfer_client.h"

#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <sys/signalfd.h>
#include <termios.h>

struct stream_relay {
    struct remote_script *script;
    const struct script_request *request;
    int transfer;
    int signals;
    int wake_up; /* for the thread, after each of these has been set */
    atomic_bool may_send;
    atomic_bool is_over;
    atomic_bool must_close[2]; /* standard output, and standard error */
};

static void wake(const struct stream_relay *relay)
{
    eventfd_write(relay->wake_up, 1);
}

/* A descriptor that the caller has made non-blocking is waited for. */
static int write_waiting(int fd, const char *bytes, size_t length)
{
    while (length > 0) {
        ssize_t written = write(fd, bytes, length);
        if (written < 0 && errno != EAGAIN && errno != EINTR)
            return negative_errno();
        if (written < 0)
            poll(&(struct pollfd){fd, POLLOUT, 0}, 1, -1);
        bytes += written < 0 ? 0 : written;
        length -= written < 0 ? 0 : (size_t)written;
    }
    return 0;
}

/* In raw mode a line feed does not return the cursor. */
static void show_notices(const struct stream_relay *relay, const char *text)
{
    AUTO_BUF struct buf shown = {0};

    for (; *text; text++) {
        if (*text == '\n' && relay->request->terminal)
            buf_add_char(&shown, '\r');
        buf_add_char(&shown, *text);
    }
    write_waiting(STDERR_FILENO, shown.data, shown.length);
}

static void upload_before_line(const struct stream_relay *relay)
{
    struct log_capture capture;

    log_capture_begin(&capture);
    transfer_upload(relay->transfer,
                    &(struct upload_request){.is_typed = true, .only_if_made = true}, NULL);
    AUTO_FREE char *messages = log_capture_end(&capture);
    show_notices(relay, messages);
}

/* Returns whether there may be more. */
static bool pass_input(struct stream_relay *relay, char *bytes)
{
    ssize_t length = read(STDIN_FILENO, bytes, MAX_INPUT_LENGTH);

    if (length < 0 && (errno == EAGAIN || errno == EINTR))
        return true;
    if (length <= 0) {
        remote_msg_send(relay->script->fd, MSG_END_INPUT, NULL, 0);
        return false;
    }
    if (relay->transfer >= 0 &&
        (memchr(bytes, '\r', (size_t)length) || memchr(bytes, '\n', (size_t)length)))
        upload_before_line(relay);
    relay->may_send = false;
    return remote_msg_send(relay->script->fd, MSG_INPUT, bytes, (size_t)length) == 0;
}

static void pass_signal(const struct stream_relay *relay)
{
    struct signalfd_siginfo info;
    struct winsize size;

    if (read(relay->signals, &info, sizeof info) != sizeof info)
        return;
    if (info.ssi_signo != SIGWINCH)
        remote_msg_send(relay->script->fd, MSG_SIGNAL, &(char){(char)info.ssi_signo}, 1);
    else if (relay->request->terminal && ioctl(STDIN_FILENO, TIOCGWINSZ, &size) == 0)
        remote_msg_send(relay->script->fd, MSG_RESIZE, &size, sizeof size);
}

static void take_wake_up(struct stream_relay *relay)
{
    eventfd_read(relay->wake_up, &(eventfd_t){0});
    for (size_t i = 0; i < LENGTH(relay->must_close); i++) {
        if (atomic_exchange(&relay->must_close[i], false))
            remote_msg_send(relay->script->fd, MSG_CLOSE_OUTPUT, &(char){(char)i}, 1);
    }
}

static void *pass_input_and_signals(void *argument)
{
    struct stream_relay *relay = argument;
    AUTO_FREE char *bytes = xzalloc(MAX_INPUT_LENGTH);

    for (bool has_input = relay->request->has_input; !relay->is_over;) {
        struct pollfd waiting[] = {{relay->wake_up, POLLIN, 0},
                                   {relay->signals, POLLIN, 0},
                                   {has_input && relay->may_send ? STDIN_FILENO : -1, POLLIN, 0}};
        poll(waiting, LENGTH(waiting), -1);
        if (waiting[0].revents)
            take_wake_up(relay);
        else if (waiting[1].revents)
            pass_signal(relay);
        else if (waiting[2].revents)
            has_input = pass_input(relay, bytes);
    }
    return NULL;
}

static int pass_output(struct stream_relay *relay)
{
    AUTO_REMOTE_MSG struct remote_msg msg = {0};
    int failures[LENGTH(relay->must_close)] = {0};

    while (remote_msg_receive(relay->script->fd, &msg) == 0 && msg.kind != MSG_RESULT) {
        size_t stream = msg.kind == MSG_STDERR;
        if (msg.kind == MSG_TAKEN) {
            relay->may_send = true;
            wake(relay);
        } else if (msg.kind == MSG_NOTICE) {
            show_notices(relay, msg.body.data);
        } else if (failures[stream] == 0) {
            failures[stream] = write_waiting(stream ? STDERR_FILENO : STDOUT_FILENO, msg.body.data,
                                             msg.body.length);
            if (failures[stream] < 0) {
                relay->must_close[stream] = true;
                wake(relay);
            }
        }
    }
    if (msg.kind != MSG_RESULT)
        return script_wait(relay->script);
    int status = script_take_result(relay->script, &msg);
    for (size_t i = 0; i < LENGTH(failures); i++) {
        if (failures[i] < 0 && failures[i] != -EPIPE)
            return fail_errno(failures[i], "cannot write the command's output");
    }
    return status;
}

static sigset_t passed_signals(void)
{
    static const int numbers[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
    sigset_t passed = SIGNAL_SET(SIGPIPE, SIGWINCH);

    for (size_t i = 0; i < LENGTH(numbers); i++) {
        if (!signal_is_ignored(numbers[i]))
            sigaddset(&passed, numbers[i]);
    }
    return passed;
}

/*
 * The signals stay blocked afterwards: Ctrl-C that comes just as the command ends must not cut off
 * the fetch of its changes. With SIGTTIN blocked, a command in the background gets no input.
 */
int stream_relay(struct remote_script *script, const struct script_request *request, int transfer)
{
    sigset_t blocked = passed_signals();
    AUTO_CLOSE int signals = checked(signalfd(-1, &blocked, SFD_CLOEXEC));
    AUTO_CLOSE int wake_up = signals < 0 ? signals : checked(eventfd(0, EFD_CLOEXEC));
    struct stream_relay relay = {script, request, transfer, signals, wake_up, .may_send = true};
    struct termios modes;
    pthread_t thread;

    sigaddset(&blocked, SIGTTIN);
    pthread_sigmask(SIG_BLOCK, &blocked, NULL);
    bool is_raw = request->terminal && tcgetattr(STDIN_FILENO, &modes) == 0;
    if (is_raw) {
        struct termios raw = modes;
        cfmakeraw(&raw);
        tcsetattr(STDIN_FILENO, TCSADRAIN, &raw);
    }
    int r = wake_up < 0 ? wake_up : -pthread_create(&thread, NULL, pass_input_and_signals, &relay);
    int status = r < 0 ? fail_errno(r, "cannot relay the command's streams") : pass_output(&relay);
    relay.is_over = true;
    wake(&relay);
    if (r == 0)
        pthread_join(thread, NULL);
    if (is_raw)
        tcsetattr(STDIN_FILENO, TCSADRAIN, &modes);
    return status;
}
