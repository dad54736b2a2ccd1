/*
 * `gym try`: several runs of one task, side by side. Each *attempt* is an ordinary `gym run` in a
 * session of its own. All sessions are made first, with one pin, so that an attempt that has to
 * wait for its turn still starts from the same files.
 *
 * The *check* runs in a fork of the attempt, which is then removed. So nothing that it writes is
 * the attempt's work.
 */
#pragma once

#include "review/ui/diff_print.h"
#include "run/lifecycle/lifecycle.h"

enum attempt_state {
    ATTEMPT_WAITING,
    ATTEMPT_RUNNING,
    ATTEMPT_CHECKING,
    ATTEMPT_ENDED,
};

enum {
    NO_STATUS = -1,
    MAX_LAST_LINE = 200,
};

/* The attempt's run, or its check. */
struct attempt_step {
    int status; /* NO_STATUS until it has ended */
    bool was_stopped;
    int64_t began_ms; /* 0 if it has not begun */
    int64_t ended_ms;
};

/* An attempt's worker writes this, in memory that it shares with `gym try`. */
struct attempt_progress {
    enum attempt_state state;
    struct attempt_step run;
    struct attempt_step check;
    char last_line[MAX_LAST_LINE + 1]; /* of its output */
    bool is_counted;
    struct diff_totals totals;
};

struct attempt {
    unsigned number;   /* from 1 */
    const char *agent; /* either is NULL unless it was chosen */
    const char *model;
    struct strvec words; /* for `gym run`, less the session's name; they are its own */

    /* From attempts_create(). */
    struct session *session; /* not locked */

    /* While attempts_run() runs. */
    struct attempt_progress *progress;
    pid_t worker;
    enum attempt_state told; /* the state that was last printed */
};

DEFINE_VEC(attempt_vec, struct attempt);

struct attempts {
    const char *name; /* that the sessions' names begin with, or NULL to make one up */
    const char *check;
    struct strvec settings; /* the words of the options that the check gets too; not its own */
    size_t jobs;
    bool quiet;
    struct attempt_vec all;
    int stop_signal;    /* that has ended them early, or 0 */
    size_t lines_shown; /* on the terminal, by attempts_show_progress() */
};

#define AUTO_ATTEMPTS AUTO(attempts_clear)

/*
 * Makes all the sessions, or none. `first` is the prepared run of the first attempt. `from` is the
 * session to start from, or NULL for the project. Logs its failures.
 */
int attempts_create(struct attempts *attempts, const struct run *first, struct session *from);
/* Runs the attempts to their end, or until a signal stops them all. Logs its failures. */
int attempts_run(struct attempts *attempts);
void attempts_clear(struct attempts *attempts);
/* Whether its run, and its check if there is one, have ended with 0. */
bool attempt_has_passed(const struct attempts *attempts, const struct attempt *attempt);

/* attempt_worker.c: the whole life of the process that carries one attempt out. SIGTERM stops it.
 */
_Noreturn void attempt_work(const struct attempts *attempts, const struct attempt *attempt);

/* attempts_report.c */

/* On standard error: a block that is drawn anew on a terminal, and else a line for each change. */
void attempts_show_progress(struct attempts *attempts);
void attempts_erase_progress(struct attempts *attempts);
void attempts_print_table(const struct attempts *attempts);
void attempts_print_json(const struct attempts *attempts);
