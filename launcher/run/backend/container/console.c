#include "run/backend/container/console.h"

#include "lib/cleanup.h"

#include <string.h>
#include <sys/ioctl.h>

enum {
    CHUNK = 16384,
    /* More than a terminal holds, so that only a writer that goes on and on is cut short. */
    MAX_CHUNKS_PENDING = 64,
    /* No signal tells a running job that `fg` has given it the terminal. */
    BACKGROUND_POLL_MS = 100,
};

/* A terminal that is not the controlling one knows no background. */
static bool is_in_foreground(void)
{
    pid_t group = tcgetpgrp(STDIN_FILENO);

    return group < 0 || group == getpgrp();
}

void console_resize(const struct console *console)
{
    struct winsize size;

    if (console->master >= 0 && ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0)
        ioctl(console->master, TIOCSWINSZ, &size);
}

static void make_raw(struct console *console)
{
    tcgetattr(STDIN_FILENO, &console->modes);
    struct termios raw = console->modes;
    cfmakeraw(&raw);
    tcsetattr(STDIN_FILENO, TCSANOW, &raw);
    console->is_raw = true;
    console_resize(console);
}

int console_prepare(struct console *console, struct pollfd slots[CONSOLE_SLOTS])
{
    bool has_terminal = console->master >= 0 && !console->suspended && is_in_foreground();
    bool is_waiting = console->typed_length > 0;

    if (has_terminal && !console->is_raw)
        make_raw(console);
    console->is_raw = has_terminal;
    slots[0] = (struct pollfd){has_terminal && !is_waiting ? STDIN_FILENO : -1, POLLIN, 0};
    slots[1] = (struct pollfd){console->master, is_waiting ? POLLIN | POLLOUT : POLLIN, 0};
    return console->master < 0 || console->suspended || has_terminal ? -1 : BACKGROUND_POLL_MS;
}

/* Another program on the terminal may have made it non-blocking. */
static void write_output(const char *bytes, size_t length)
{
    while (length > 0) {
        ssize_t written = write(STDOUT_FILENO, bytes, length);
        if (written < 0 && errno != EAGAIN)
            return;
        if (written < 0) {
            poll(&(struct pollfd){STDOUT_FILENO, POLLOUT, 0}, 1, -1);
            continue;
        }
        bytes += written;
        length -= (size_t)written;
    }
}

/* Returns the count, or a negative errno. */
static int pass_output(const struct console *console)
{
    char bytes[CHUNK];
    int length = checked((int)read(console->master, bytes, sizeof bytes));

    if (length > 0)
        write_output(bytes, (size_t)length);
    return length;
}

static void restore_modes(struct console *console)
{
    if (console->is_raw && is_in_foreground())
        tcsetattr(STDIN_FILENO, TCSANOW, &console->modes);
    console->is_raw = false;
}

/* When either terminal is gone, closing the master hangs the container's up. */
static void hang_up(struct console *console)
{
    restore_modes(console);
    close_fd(&console->master);
    console->typed_length = 0;
}

void console_serve(struct console *console, const struct pollfd slots[CONSOLE_SLOTS])
{
    if (slots[1].revents & ~POLLOUT) {
        int length = pass_output(console);
        if (length <= 0 && length != -EAGAIN)
            hang_up(console);
    }
    if (slots[0].revents && console->master >= 0) {
        int length = checked((int)read(STDIN_FILENO, console->typed, sizeof console->typed));
        if (length > 0)
            console->typed_length = (size_t)length;
        else if (length != -EAGAIN && is_in_foreground())
            hang_up(console);
    }
    ssize_t written = console->typed_length > 0
                          ? write(console->master, console->typed, console->typed_length)
                          : 0;
    if (written > 0) {
        console->typed_length -= (size_t)written;
        memmove(console->typed, console->typed + written, console->typed_length);
    }
}

void console_release(struct console *console)
{
    for (int i = 0; i < MAX_CHUNKS_PENDING && pass_output(console) > 0; i++)
        continue;
    restore_modes(console);
}
