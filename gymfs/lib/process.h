/* This process and its children. Results are a negative errno on failure. */
#pragma once

#include "lib/buf.h"
#include "lib/vec.h"

#include <stdbool.h>
#include <sys/types.h>

#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})
#define WORDS_OF(vec) ((const char *const *)(vec)->items)

enum {
    MAX_PASSED_FDS = 7
};

/* Exit statuses of a program that runs another, as timeout(1) and the shells have them. */
enum {
    STATUS_TIMED_OUT = 124,
    STATUS_FAILED = 125,
    STATUS_NOT_EXECUTABLE = 126,
    STATUS_NOT_FOUND = 127,
    STATUS_SIGNAL_BASE = 128,
};

/* A program to start. It gets no blocked signal, and no descriptor but these. */
struct spawn_options {
    const char *const *argv; /* the first is looked up on PATH */
    const char *const *env;  /* NULL for the caller's */
    const char *dir;         /* NULL for the caller's */
    int fds[MAX_PASSED_FDS]; /* what it has as 0, 1, 2 and so on; -1 gives /dev/null */
    int extra_fds;           /* how many of them follow the standard three */
    bool detached;           /* in a session of its own, where no signal of the terminal arrives */
};

/* Appends a copy of each word, up to a NULL. */
void argv_add(struct strvec *argv, const char *const *words);

pid_t process_start(const struct spawn_options *options);
/* The child's exit status; -EINTR if a signal has ended it. */
int process_wait(pid_t child);
/* Starts the program, and waits for it as process_wait() does. */
int process_call(const struct spawn_options *options);
/* A status from wait() as a shell has it, where a signal counts from STATUS_SIGNAL_BASE. */
int shell_status(int wait_status);
/* Appends the file /proc/PID/NAME. Returns whether it has read anything. */
bool process_read(pid_t pid, const char *name, struct buf *text);
/* Moves this process into the namespaces of `pid` that the CLONE_NEW* flags name. */
int process_enter(pid_t pid, int namespaces);

/*
 * The first thing for main() to do. It undoes two things that a caller can leave behind: a closed
 * standard stream, in whose place the next file to be opened would get every message; and an
 * ignored SIGCHLD, with which no child leaves a status. Logs its failures.
 */
int process_sanitize(void);
/* For a forked helper: blocks every signal, leaves the terminal's session, and shows as `name`. */
void process_detach_helper(const char *name);
/* Points the standard streams to /dev/null, since their reader waits for every writer to go. */
void process_release_streams(void);
/* Lets this process open as many descriptors as its hard limit allows. */
void process_raise_fd_limit(void);
/* Waits a second. False, at once, if SIGTERM is pending or `parent` is gone. */
bool sleep_unless_stopped(pid_t parent);

/* The number in /proc/sys/NAME, or -1 if this kernel has none. */
long sysctl_read(const char *name);
